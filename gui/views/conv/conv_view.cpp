#include "gui/views/conv/conv_view.h"

#include <QFormLayout>

#include "assay/tuning/performance_hints.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

constexpr int kLongestEditedSide = 999;
constexpr double kLeastEditedRate = 0.1;
constexpr double kMostEditedRate = 99'999;

QString convInputOf(const ConvResult& result) {
  const std::vector<InputFile>& inputs = result.provenance.inputs;
  return inputs.empty() ? QString() : toText(inputs.front().path);
}

}  // namespace

/// The seven hints, with buttons that go back to the measured ones and to the fixed rule's.
class HintsEditor : public QWidget {
 public:
  explicit HintsEditor(const std::function<void()>& onChange) {
    Choices<ConvolutionAlgorithm> algorithms;
    for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
      algorithms.emplace_back(algorithm, toText(kConvolutionAlgorithmNames.name(algorithm)));
    }
    QWidget* tile = layOutRow(new QWidget,
                              {{named(newSide(hints_.tile_size.height), "Tile height"), 1},
                               new ThemedLabel("×"),
                               {named(newSide(hints_.tile_size.width), "Tile width"), 1}},
                              3);
    QPushButton* toFixed = newButton("Fixed rule", [this] { adopt({}); }, "The default hints");

    QFormLayout& form = *newSettingsForm(this);
    form.addRow(newHeading("Hints"));
    addSetting(form, "Small", fields_.choice(hints_.small_kernel_algorithm, algorithms),
               "small_kernel_algorithm: what the rule runs on a kernel that is not large");
    addSetting(form, "Large", fields_.choice(hints_.large_kernel_algorithm, algorithms),
               "large_kernel_algorithm: what the rule runs on a large kernel");
    addSetting(form, "Large is", newSide(hints_.fft_threshold, "from side "),
               "fft_threshold: a kernel with a side of this or more is large");
    addSetting(form, "Winograd", newSide(hints_.winograd_threshold, "up to side "),
               "winograd_threshold: above this side, Winograd gives way to direct");
    addSetting(form, "FFT tile", tile,
               "tile_size: the outputs of one tile. The nearest size that a layer has is used");
    addSetting(form, "Memory", newRate(hints_.memory_bandwidth, " GB/s"),
               "memory_bandwidth: moves the roof's slope, and the cost model's price of weights");
    addSetting(form, "Compute", newRate(hints_.compute_throughput, " GOPS"),
               "compute_throughput: moves the roof, and the cost model's price of arithmetic");
    form.addRow(layOutRow(new QWidget, {toMeasured_, toFixed}, kControlGap, {0, 2, 0, 2}));
    form.addRow(
        newNote("Edit them to see the regret that they cause. Nothing is timed again, or stored."));
    setMeasured({});
    connect(&fields_, &FieldBinder::edited, this, [this, onChange] {
      toMeasured_->setEnabled(edited());
      onChange();
    });
  }

  /// Shows them, and reports no change.
  void setMeasured(const ConvolutionPerformanceHints& hints) {
    hints_ = measured_ = hints;
    fields_.refresh();
    toMeasured_->setEnabled(false);
  }

  const ConvolutionPerformanceHints& hints() const { return hints_; }
  /// Whether they differ from the measured ones.
  bool edited() const { return hints_ != measured_; }

 private:
  QSpinBox* newSide(int64_t& hint, const QString& prefix = {}) {
    QSpinBox* field = fields_.count(hint, 1, kLongestEditedSide);
    field->setPrefix(prefix);
    return field;
  }

  QWidget* newRate(double& hint, const char* unit) {
    return fields_.amount(
        hint, {.least = kLeastEditedRate, .most = kMostEditedRate, .unit = unit, .decimals = 1});
  }

  void adopt(const ConvolutionPerformanceHints& hints) {
    hints_ = hints;
    fields_.refresh();
    fields_.edited();
  }

  ConvolutionPerformanceHints hints_;
  ConvolutionPerformanceHints measured_;
  FieldBinder fields_;
  QPushButton* toMeasured_ =
      newButton("Measured", [this] { adopt(measured_); }, "Back to the hints that were measured");
};

ConvView::ConvView(JobRunner& jobs)
    : StudyView(jobs, "The layers cannot be timed."),
      judging_(jobs),
      hints_(new HintsEditor([this] { applyHints(); })) {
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
  if (refusesSeveral(pathsOf(files), "Open one layer list, model or result at a time.")) return;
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
