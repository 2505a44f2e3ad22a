#include "gui/views/precision/precision_view.h"

#include <QAction>
#include <QBoxLayout>
#include <QFileInfo>
#include <QRegularExpression>
#include <nlohmann/json.hpp>

#include "experiments/studies/model/inspect_study.h"
#include "experiments/studies/precision/precision_file.h"
#include "experiments/studies/precision/precision_table.h"
#include "gui/figures/figure_text.h"
#include "gui/views/command_line.h"
#include "gui/views/dialogs.h"
#include "gui/views/precision/precision_board.h"
#include "gui/views/precision/precision_controls.h"
#include "gui/views/run_bar.h"
#include "gui/views/samples/samples_dialog.h"

namespace assay::gui {
namespace {

bool isModel(const OpenedFile& file) { return file.extension == ".onnx"; }

bool isSamples(const OpenedFile& file) {
  return file.folder || file.extension == ".npz" || file.extension == ".npy";
}

/// A saved result may have come from another machine.
QString existingInput(const PrecisionResult& result, std::string_view role) {
  const QString path = inputPath(result.provenance, role);
  return QFileInfo::exists(path) ? path : QString();
}

/// As --shape takes them, for the inputs whose shapes are known.
QString inputShapes(const GraphSummary& graph) {
  static const QRegularExpression known(R"( (\d+(x\d+)*)$)");
  QStringList shapes;
  for (const PortSummary& input : graph.inputs) {
    const QRegularExpressionMatch match = known.match(toText(input.type));
    if (match.hasMatch()) shapes << toText(input.name) + '=' + match.captured(1);
  }
  return shapes.join(' ');
}

StudyOutput outputOf(const std::shared_ptr<const PrecisionResult>& result) {
  const QString model = QFileInfo(inputPath(result->provenance, "model")).completeBaseName();
  return {model + "-precision", [result] { return to_json(*result); },
          [result] { return to_table(*result); }, commandLine("precision", result->provenance),
          [result] { return to_arrays(*result); }};
}

}  // namespace

PrecisionView::PrecisionView(JobRunner& jobs)
    : StudyView(jobs),
      loading_(jobs),
      analysis_(jobs),
      controls_(new PrecisionControls),
      runBar_(new RunBar(analysis_, "Analyse")),
      board_(new PrecisionBoard(jobs)) {
  auto* top = new QHBoxLayout;
  top->setSpacing(14);
  top->addWidget(controls_);
  top->addWidget(runBar_, 1);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(8, 6, 8, 8);
  layout->setSpacing(8);
  layout->addLayout(top);
  layout->addWidget(board_, 1);
  addActions({runBar_->runAction(), runBar_->cancelAction()});
  addActions(board_->actions());

  connect(controls_, &PrecisionControls::modelChosen, this,
          [this](const QString& path) { load({.model = path}); });
  connect(controls_, &PrecisionControls::samplesRequested, this, &PrecisionView::chooseSamples);
  connect(runBar_->runAction(), &QAction::triggered, this,
          [this] { confirmDiscard([this] { analyse(); }); });
  connect(board_->layerAction(), &QAction::triggered, this, &PrecisionView::requestLayer);

  watchLoading(loading_);
  connect(&analysis_, &JobSlot::busyChanged, controls_, &QWidget::setDisabled);
  connect(&analysis_, &JobSlot::cancelled, this, [this] { board_->setDocument(settled_); });
  connect(&analysis_, &JobSlot::failed, this, [this](const QString& cause) {
    board_->setDocument(settled_);
    showFailure(this, "The analysis failed.", cause);
  });
}

StudyInfo PrecisionView::info() const {
  return {"Precision",
          "Finds which nodes of a model should run in int8, by measuring what each one costs in "
          "accuracy and saves in time on this machine.",
          "a model (.onnx) and its samples (.npz, .npy or a folder)",
          {"*.onnx", "*.npz", "*.npy"},
          {"fashion_cnn/model.onnx", "fashion_cnn/samples.npz"}};
}

bool PrecisionView::canOpen(const OpenedFile& file) const {
  return isModel(file) || isSamples(file) || file.study == "precision";
}

void PrecisionView::open(const std::vector<OpenedFile>& files) {
  Paths paths;
  for (const OpenedFile& file : files) {
    QString& path = isModel(file) ? paths.model : isSamples(file) ? paths.samples : paths.result;
    if (!path.isEmpty()) {
      showFailure(this, "Open one model, one set of samples and one result at a time.",
                  path + '\n' + file.path);
      return;
    }
    path = file.path;
  }
  if (paths.model.isEmpty() && paths.result.isEmpty()) {
    controls_->setSamples({paths.samples});
    opened();
  } else {
    load(paths);
  }
}

void PrecisionView::load(const Paths& paths) {
  loading_.start(
      JobKind::Plain,
      [paths](JobLink& /*link*/) {
        return paths.result.isEmpty()
                   ? PrecisionDocument::ofModel(run_inspect({.model = toPath(paths.model)}).graph)
                   : PrecisionDocument::ofResult(load_precision_result(toPath(paths.result)));
      },
      [this, paths](const PrecisionDocument& document) {
        confirmDiscard([this, paths, document] { adopt(paths, document); });
      });
}

void PrecisionView::adopt(const Paths& paths, const PrecisionDocument& document) {
  analysis_.cancel();
  if (document.result) {
    controls_->setModel(existingInput(*document.result, "model"));
    controls_->setSamples({existingInput(*document.result, "samples")});
    controls_->setCriteria(document.result->criteria);
    controls_->setCost(document.result->cost);
  }
  if (!paths.model.isEmpty()) controls_->setModel(paths.model);
  if (!paths.samples.isEmpty()) controls_->setSamples({paths.samples});
  opened();
  settle(document, true);

  const bool runnable = document.graph->unsupported_ops.empty();
  runBar_->setReady(runnable && !controls_->options().model.empty());
  if (runnable && !document.result && !paths.samples.isEmpty()) analyse();
}

void PrecisionView::chooseSamples() {
  const QString model = toText(controls_->options().model.string());
  auto* dialog = new SamplesDialog(jobs(), model, controls_->samples(), this);
  connect(dialog, &SamplesDialog::chosen, this, [this](const SamplesChoice& choice) {
    controls_->setSamples(choice);
    if (settled_.result || choice.shapes.empty()) return;
    loading_.start(
        JobKind::Plain,
        [options = controls_->options()](JobLink& /*link*/) {
          return PrecisionDocument::ofModel(
              run_inspect({.model = options.model, .shapes = options.shapes}).graph);
        },
        [this](const PrecisionDocument& document) {
          if (!analysis_.busy() && !settled_.result) settle(document, true);
        });
  });
  dialog->open();
}

QList<QAction*> PrecisionView::editActions() const { return board_->editActions(); }

void PrecisionView::analyse() {
  const PrecisionOptions options = controls_->options();
  analysis_.start(
      options.cost == CostMeasure::Time ? JobKind::Timed : JobKind::Plain,
      [options, board = board_](JobLink& link) {
        PrecisionDocument growing;
        const auto onUpdate = [&](const PrecisionResult& result) {
          if (result.finished) return;
          if (!growing.diagram) growing = PrecisionDocument::ofResult(result);
          growing.result = std::make_shared<const PrecisionResult>(result);
          link.postLatest([board, growing] { board->setDocument(growing); });
        };
        return PrecisionDocument::ofResult(run_precision(options, link.monitor(), onUpdate));
      },
      [this](const PrecisionDocument& document) { settle(document, false); });
}

void PrecisionView::requestLayer() {
  const QString model = toText(controls_->options().model.string());
  if (model.isEmpty()) {
    return showFailure(this, "The layer cannot be timed without its model.",
                       "The model of this result is no longer where it was. Open it first.");
  }
  layerRequested({model, inputShapes(*board_->document().graph), *board_->selected()});
}

void PrecisionView::settle(const PrecisionDocument& document, bool saved) {
  settled_ = document;
  board_->setDocument(document);
  if (document.report()) {
    setOutput(outputOf(document.result), saved);
  } else {
    clearOutput();
  }
}

}  // namespace assay::gui
