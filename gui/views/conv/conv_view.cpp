#include "gui/views/conv/conv_view.h"

#include <QFormLayout>

#include "experiments/studies/conv/conv_study.h"
#include "gui/figures/figure_text.h"
#include "gui/views/conv/conv_board.h"
#include "gui/views/conv/hints_editor.h"
#include "gui/views/dialogs.h"
#include "gui/views/option_form.h"

namespace assay::gui {
namespace {

QString convInputOf(const ConvResult& result) {
  const std::vector<InputFile>& inputs = result.provenance.inputs;
  return inputs.empty() ? QString() : toText(inputs.front().path);
}

}  // namespace

ConvView::ConvView(JobRunner& jobs)
    : StudyView(jobs, "The layers cannot be timed."),
      judging_(jobs),
      input_(new FileButton("Choose…")),
      shapes_(OptionForm::of<ConvOptions>({{"shape", "Shapes"}})),
      settings_(OptionForm::of<ConvOptions>({{"precision"}, {"map"}, {"retune"}})),
      hints_(new HintsEditor),
      board_(new ConvBoard) {
  QFormLayout& form = *newSettingsForm(new QWidget);
  addSetting(form, "Layers", input_, "A layer list (.csv) or a model (.onnx)");
  form.addRow(shapes_);
  form.addRow(settings_);
  layOutWithSidebar({form.parentWidget(), hints_}, board_);
  settings_->setArguments({{"map", {std::string(kWinnerMapKindNames.entries.front().second)}}});
  setInput({}, {});
  present(nullptr);

  connect(input_, &QPushButton::clicked, this, [this] {
    askForFiles(this, "Open Layers", "Layer lists and models (*.csv *.tsv *.onnx);;All files (*)",
                [this](const QStringList& paths) { openInput(paths.front()); });
  });
  connect(hints_, &HintsEditor::changed, this, &ConvView::applyHints);
  connect(&judging_, &JobSlot::failed, this, [this](const QString& cause) {
    present(settled_);
    showFailure(this, "Other hints cannot be tried on this result.", cause);
  });
}

StudyInfo ConvView::info() const {
  return {"Convolution",
          "Times direct, im2col, Winograd and FFT convolution on each layer, and shows what a cost "
          "model and a fixed rule lose against the fastest.",
          "a layer list (.csv) or a model (.onnx)",
          {"*.csv", "*.tsv", "*.onnx"},
          {"layers/assorted.csv"}};
}

bool ConvView::canOpen(const OpenedFile& file) const {
  return file.layerList || file.extension == ".onnx" || file.study == "conv";
}

void ConvView::open(const std::vector<OpenedFile>& files) {
  if (refusesSeveral(files, "Open one layer list, model or result at a time.")) return;
  if (files.front().study.isEmpty()) return openInput(files.front().path);
  loadResult(files.front().path, [this](const Outcome& outcome) {
    const Result result = resultOf<ConvResult>(outcome);
    Arguments saved = resumed_arguments("conv", result->provenance);
    saved.erase("retune");
    settings_->setArguments(saved);
    setInput(ifItExists(toPath(convInputOf(*result))), saved["shape"]);
    settle(result, true);
  });
}

bool ConvView::openLayer(const ModelLayer& layer) {
  const ConvResult* shown = board_->result().get();
  if (shown != nullptr && convInputOf(*shown) == layer.model &&
      std::ranges::is_permutation(resumed_arguments("conv", shown->provenance)["shape"],
                                  layer.shapes)) {
    opened();
    board_->selectNode(layer.node);
  } else {
    openInput(layer.model, layer.shapes, layer.node);
  }
  return true;
}

void ConvView::run() {
  confirmDiscard([this] { timeLayers({}); });
}

void ConvView::setInput(const QString& path, const Words& shapes) {
  const bool isModel = path.endsWith(".onnx", Qt::CaseInsensitive);
  input_->setPath(path);
  shapes_->setArguments({{"shape", isModel ? shapes : Words()}});
  shapes_->setVisible(isModel);
  runBar_->setReady(!path.isEmpty());
}

void ConvView::openInput(const QString& path, const Words& shapes, std::optional<NodeId> node) {
  confirmDiscard([this, path, shapes, node] {
    loading_.cancel();
    setInput(path, shapes);
    opened({path});
    timeLayers(node);
  });
}

void ConvView::timeLayers(std::optional<NodeId> node) {
  judging_.cancel();
  wantedNode_ = node;
  Arguments arguments = settings_->arguments();
  arguments.merge(shapes_->arguments());
  const auto work = [arguments, input = toPath(input_->path())](const Monitor& monitor,
                                                                const auto& onUpdate) {
    auto options = options_from<ConvOptions>(arguments);
    options.input = input;
    return run_conv(options, monitor, onUpdate);
  };
  const auto grow = [this](const Result& result) {
    present(result);
    if (wantedNode_) board_->selectNode(*std::exchange(wantedNode_, std::nullopt));
  };
  study_.start(
      JobKind::Timed, [work, grow](JobLink& link) { return withSnapshots(link, work, grow); },
      [this](const Result& result) {
        Arguments kept = settings_->arguments();
        kept.erase("retune");  // It is a request for one run.
        settings_->setArguments(kept);
        settle(result, false);
      });
}

void ConvView::present(const Result& result) {
  judging_.cancel();
  hints_->setEnabled(result && result->finished);
  if (result && result->hints) hints_->setMeasured(*result->hints);
  board_->setResult(result);
}

void ConvView::settle(const Result& result, bool saved) {
  settled_ = result;
  present(result);
  setOutput(Outcome("conv", result), saved);
}

void ConvView::applyHints() {
  if (!hints_->edited()) {
    judging_.cancel();
    return board_->setResult(settled_);
  }
  judging_.start(
      [measured = settled_, hints = hints_->hints()] {
        return std::make_shared<const ConvResult>(with_hints(*measured, hints));
      },
      [this](const Result& result) { board_->setResult(result, true); });
}

}  // namespace assay::gui
