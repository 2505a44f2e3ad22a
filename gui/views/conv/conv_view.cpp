#include "gui/views/conv/conv_view.h"

#include <QAction>
#include <QFileInfo>
#include <nlohmann/json.hpp>

#include "experiments/studies/command_line.h"
#include "experiments/studies/conv/conv_file.h"
#include "experiments/studies/conv/conv_picks.h"
#include "experiments/studies/conv/conv_table.h"
#include "gui/figures/figure_text.h"
#include "gui/views/board_parts.h"
#include "gui/views/conv/conv_board.h"
#include "gui/views/conv/conv_controls.h"
#include "gui/views/conv/hints_editor.h"
#include "gui/views/dialogs.h"
#include "gui/views/run_bar.h"
#include "gui/views/settings_form.h"

namespace assay::gui {
namespace {

constexpr auto kNotTimed = "The layers cannot be timed.";

QStringList sortedWords(const QString& text) {
  QStringList words = text.split(' ');
  words.sort();
  return words;
}

QString convInputOf(const ConvResult& result) {
  const std::vector<InputFile>& inputs = result.provenance.inputs;
  return inputs.empty() ? QString() : toText(inputs.front().path);
}

}  // namespace

ConvView::ConvView(JobRunner& jobs)
    : StudyView(jobs),
      loading_(jobs),
      study_(jobs),
      judging_(jobs),
      controls_(new ConvControls),
      hints_(new HintsEditor),
      runBar_(new RunBar(study_, "Run")),
      board_(new ConvBoard) {
  layOutPlayedView(*this, {controls_, hints_}, runBar_, nullptr, board_);
  addActions({runBar_->runAction(), runBar_->cancelAction()});
  present(nullptr);

  connect(controls_, &ConvControls::inputChosen, this,
          [this](const QString& path) { openInput(path); });
  connect(runBar_->runAction(), &QAction::triggered, this,
          [this] { confirmDiscard([this] { run(); }); });
  connect(hints_, &HintsEditor::changed, this, &ConvView::applyHints);
  watchLoading(loading_);
  connect(&judging_, &JobSlot::failed, this, [this](const QString& cause) {
    present(settled_);
    showFailure(this, "Other hints cannot be tried on this result.", cause);
  });
  connect(&study_, &JobSlot::busyChanged, controls_, &QWidget::setDisabled);
  connect(&study_, &JobSlot::cancelled, this, [this] { present(settled_); });
  connect(&study_, &JobSlot::failed, this, [this](const QString& cause) {
    present(settled_);
    showFailure(this, kNotTimed, cause);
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
  if (files.size() > 1) {
    showFailure(this, "Open one layer list, model or result at a time.",
                files[0].path + '\n' + files[1].path);
  } else if (files.front().study.isEmpty()) {
    openInput(files.front().path);
  } else {
    openResult(files.front().path);
  }
}

bool ConvView::openLayer(const ModelLayer& layer) {
  const ConvResult* shown = board_->result().get();
  if (shown != nullptr && convInputOf(*shown) == layer.model &&
      sortedWords(savedFlag(shown->provenance.options, "shape")) == sortedWords(layer.shapes)) {
    opened();
    board_->selectNode(layer.node);
  } else {
    openInput(layer.model, layer.shapes, layer.node);
  }
  return true;
}

void ConvView::openInput(const QString& path, const QString& shapes, std::optional<NodeId> node) {
  confirmDiscard([this, path, shapes, node] {
    loading_.cancel();
    controls_->setInput(path, shapes);
    runBar_->setReady(true);
    opened({path});
    run(node);
  });
}

void ConvView::openResult(const QString& path) {
  loading_.start(
      JobKind::Plain,
      [path](JobLink& /*link*/) {
        return std::make_shared<const ConvResult>(load_conv_result(toPath(path)));
      },
      [this, path](const Result& result) {
        confirmDiscard([this, path, result] {
          study_.cancel();
          controls_->restore(*result);
          runBar_->setReady(!controls_->input().isEmpty());
          opened({path});
          settle(result, true);
        });
      });
}

void ConvView::run(std::optional<NodeId> node) {
  ConvOptions options;
  try {
    options = controls_->options();
  } catch (const InputError& error) {
    return showFailure(this, kNotTimed, toText(error.what()));
  }
  judging_.cancel();
  hints_->setEnabled(false);
  wantedNode_ = node;
  const auto grow = [this](const Result& result) {
    present(result);
    if (wantedNode_) board_->selectNode(*std::exchange(wantedNode_, std::nullopt));
  };
  study_.start(
      JobKind::Timed,
      [options, grow](JobLink& link) {
        const auto onUpdate = [&](const ConvResult& result) {
          if (result.finished) return;
          link.postLatest(
              [grow, copy = std::make_shared<const ConvResult>(result)] { grow(copy); });
        };
        return std::make_shared<const ConvResult>(run_conv(options, link.monitor(), onUpdate));
      },
      [this](const Result& result) {
        controls_->clearRetune();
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
  setOutput({QFileInfo(convInputOf(*result)).completeBaseName() + "-conv",
             [result] { return to_json(*result); }, [result] { return to_table(*result); },
             toText(command_line("conv", result->provenance))},
            saved);
}

void ConvView::applyHints() {
  if (!hints_->edited()) {
    judging_.cancel();
    return board_->setResult(settled_);
  }
  judging_.start(
      JobKind::Plain,
      [measured = settled_, hints = hints_->hints()](JobLink& /*link*/) {
        return std::make_shared<const ConvResult>(with_hints(*measured, hints));
      },
      [this](const Result& result) { board_->setResult(result, true); });
}

}  // namespace assay::gui
