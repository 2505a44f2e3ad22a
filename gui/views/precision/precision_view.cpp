#include "gui/views/precision/precision_view.h"

#include <QAction>
#include <QBoxLayout>
#include <QFileInfo>
#include <QPushButton>
#include <QRegularExpression>
#include <nlohmann/json.hpp>

#include "experiments/studies/command_line.h"
#include "experiments/studies/model/inspect_study.h"
#include "experiments/studies/precision/precision_file.h"
#include "experiments/studies/precision/precision_table.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/panel.h"
#include "gui/views/precision/default_runtime.h"
#include "gui/views/precision/plan_maker.h"
#include "gui/views/precision/precision_board.h"
#include "gui/views/precision/precision_controls.h"
#include "gui/views/precision/saved_options.h"
#include "gui/views/precision/strategy_dialog.h"
#include "gui/views/run_bar.h"
#include "gui/views/samples/samples_dialog.h"

namespace assay::gui {
namespace {

bool isModel(const OpenedFile& file) { return file.extension == ".onnx"; }

bool isSamples(const OpenedFile& file) {
  return file.isFolderOfInputs() || file.extension == ".npz" || file.extension == ".npy";
}

/// A saved result may have come from another machine.
QString ifItExists(const std::filesystem::path& path) {
  return QFileInfo::exists(toText(path.string())) ? toText(path.string()) : QString();
}

JobKind kindOf(const PrecisionOptions& options) {
  return options.cost == CostMeasure::Time ? JobKind::Timed : JobKind::Heavy;
}

PrecisionDocument readResult(const std::filesystem::path& path) {
  PrecisionResult result = load_precision_result(path);
  PrecisionOptions options = located_at(path.string(), [&] { return savedOptions(result); });
  return PrecisionDocument::ofResult(std::move(result), std::move(options));
}

std::vector<PrecisionDocument> readResults(const QStringList& paths) {
  std::vector<PrecisionDocument> documents;
  for (const QString& path : paths) {
    const PrecisionDocument& read = documents.emplace_back(readResult(toPath(path)));
    if (read.result->report.plan.model_hash != documents.front().result->report.plan.model_hash) {
      refuse("{} and {} are results of different models: open one at a time",
             paths.front().toStdString(), path.toStdString());
    }
  }
  return documents;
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
          [result] { return to_table(*result); },
          toText(command_line("precision", result->provenance)),
          [result] { return to_arrays(*result); }};
}

}  // namespace

PrecisionView::PrecisionView(JobRunner& jobs)
    : StudyView(jobs),
      loading_(jobs),
      analysis_(jobs),
      finding_(jobs),
      defaultRuntime_(std::make_shared<DefaultRuntime>()),
      controls_(new PrecisionControls),
      runBar_(new RunBar(analysis_, "Analyse")),
      board_(new PrecisionBoard(jobs)),
      export_(new QAction("Export the &Model…", this)),
      history_([this](const PrecisionDocument& document) {
        const PrecisionOptions options = withRules(controls_->options(), document.options);
        // A step to another runtime's plan changes what is measured, and not only the rules.
        const bool sameAnalysis = document.options.runtime == settled_.options.runtime &&
                                  document.options.cost == settled_.options.cost;
        controls_->setOptions(sameAnalysis ? options : document.options);
        settle(document);
      }),
      undo_(history_.createUndoAction(this, "&Undo")),
      redo_(history_.createRedoAction(this, "&Redo")) {
  auto* exportButton = new QPushButton("Export…");
  exportButton->setObjectName("Export");
  exportButton->setToolTip(
      "Write the quantised model as an ONNX file, and check it (Ctrl+Shift+E)");
  connect(exportButton, &QPushButton::clicked, export_, &QAction::trigger);
  connect(export_, &QAction::enabledChanged, exportButton, &QWidget::setEnabled);
  export_->setShortcut(Qt::CTRL | Qt::SHIFT | Qt::Key_E);
  export_->setEnabled(false);
  auto* top = new QHBoxLayout;
  top->setSpacing(14);
  top->addWidget(controls_);
  top->addWidget(runBar_, 1);
  top->addWidget(captioned("Quantised model", exportButton));
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(8, 6, 8, 8);
  layout->setSpacing(8);
  layout->addLayout(top);
  layout->addWidget(board_, 1);
  addActions({runBar_->runAction(), runBar_->cancelAction(), export_});
  addActions(board_->actions());

  connect(controls_, &PrecisionControls::modelChosen, this,
          [this](const QString& path) { load({.model = path}); });
  connect(controls_, &PrecisionControls::samplesRequested, this, &PrecisionView::chooseSamples);
  connect(runBar_->runAction(), &QAction::triggered, this,
          [this] { confirmDiscard([this] { analyse(); }); });
  connect(export_, &QAction::triggered, this, &PrecisionView::exportModel);
  connect(board_->layerAction(), &QAction::triggered, this, &PrecisionView::requestLayer);
  connect(this, &StudyView::outputChanged, this, [this] {
    if (hasOutput() && !hasUnsavedOutput()) onDisk_.insert(settled_.result);
  });
  watchLoading(loading_);
  connect(&analysis_, &JobSlot::busyChanged, this, [this](bool busy) {
    controls_->setDisabled(busy && !trying_);
    export_->setEnabled(!busy && settled_.report());
    undo_->setEnabled(!busy && history_.canUndo());
    redo_->setEnabled(!busy && history_.canRedo());
  });
  connect(&analysis_, &JobSlot::cancelled, this, &PrecisionView::dropAttempt);
  connect(&analysis_, &JobSlot::failed, this, [this](const QString& cause) {
    dropAttempt();
    showFailure(this, trying_ ? "The plan cannot be measured." : "The analysis failed.", cause);
  });
  connectEditing();
}

void PrecisionView::connectEditing() {
  undo_->setShortcuts(QKeySequence::Undo);
  redo_->setShortcuts(QKeySequence::Redo);
  const auto edit = [this](const QString& description, const auto& change) {
    PrecisionOptions options = controls_->options();
    change(options);
    controls_->setOptions(options);
    tryRules(description);
  };
  connect(controls_, &PrecisionControls::strategyRequested, this, &PrecisionView::editStrategy);
  connect(controls_, &PrecisionControls::criteriaEdited, this,
          [this] { tryRules("Change the Criteria"); });
  connect(board_, &PrecisionBoard::budgetChosen, this, [edit](double budget) {
    edit("Move the Budget",
         [&](PrecisionOptions& options) { options.criteria.max_accuracy_loss = budget; });
  });
  connect(board_, &PrecisionBoard::planRequested, this, [this](const PrecisionDocument& document) {
    analysis_.cancel();
    history_.add("Show the Plan for " + toText(runtime_title(document.report()->runtime)), settled_,
                 document);
  });
  connect(board_, &PrecisionBoard::unpinAllRequested, this,
          [edit] { edit("Unpin All", [](PrecisionOptions& options) { options.pins.clear(); }); });
  connect(board_, &PrecisionBoard::pinsChanged, this,
          [this, edit](const PinChanges& changes, const QString& description) {
            edit(description, [&](PrecisionOptions& options) {
              options.pins = withChanges(options.pins, changes, settled_);
            });
          });
}

StudyInfo PrecisionView::info() const {
  return {"Precision",
          "Finds which nodes of a model should be quantised, by measuring what each one costs in "
          "accuracy and saves in time in your runtime.",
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
    if (!isModel(file) && !isSamples(file)) {
      paths.results << file.path;
      continue;
    }
    QString& path = isModel(file) ? paths.model : paths.samples;
    if (!path.isEmpty()) {
      showFailure(this, "Open one model and one set of samples at a time.",
                  path + '\n' + file.path);
      return;
    }
    path = file.path;
  }
  if (paths.model.isEmpty() && paths.results.isEmpty()) {
    controls_->setSamples({paths.samples});
    opened({paths.samples});
  } else {
    load(paths);
  }
}

// Someone who only wants another study never has Python started for them.
void PrecisionView::showEvent(QShowEvent* /*event*/) { findRuntime(); }

void PrecisionView::findRuntime() {
  if (finding_.busy() || !controls_->options().runtime.name.empty()) return;
  finding_.start(
      JobKind::Plain,
      [usual = defaultRuntime_](JobLink& link) { return usual->find(link.monitor()); },
      [this](const std::string& name) { controls_->offerRuntime(name); });
}

void PrecisionView::load(const Paths& paths) {
  loading_.start(
      JobKind::Plain,
      [paths](JobLink& /*link*/) {
        if (!paths.results.isEmpty()) return readResults(paths.results);
        return std::vector{
            PrecisionDocument::ofModel(run_inspect({.model = toPath(paths.model)}).graph)};
      },
      [this, paths](const std::vector<PrecisionDocument>& documents) {
        confirmDiscard([this, paths, documents] { adopt(paths, documents); });
      });
}

void PrecisionView::adopt(const Paths& paths, std::vector<PrecisionDocument> documents) {
  analysis_.cancel();
  // Files that come with a result stand in for those that it names.
  for (PrecisionDocument& read : documents) {
    if (!read.result) continue;
    if (!paths.model.isEmpty()) read.options.model = toPath(paths.model);
    if (!paths.samples.isEmpty()) read.options.samples = toPath(paths.samples);
    onDisk_.insert(read.result);
  }
  const PrecisionDocument& document = documents.back();
  if (document.result) {
    const PrecisionOptions& saved = document.options;
    controls_->setModel(ifItExists(saved.model));
    controls_->setSamples(
        {.path = ifItExists(saved.samples), .shapes = saved.shapes, .images = saved.images});
    controls_->setOptions(saved);
  } else {
    controls_->setModel(paths.model);
    if (!paths.samples.isEmpty()) controls_->setSamples({paths.samples});
  }
  history_.clear();
  maker_ = std::make_shared<PlanMaker>();
  opened(paths.results + QStringList{paths.model, paths.samples});
  for (const PrecisionDocument& each : documents) settle(each);

  const bool runnable = document.graph->unsupported_ops.empty();
  runBar_->setReady(runnable && !controls_->options().model.empty());
  if (runnable && !document.result && !paths.samples.isEmpty()) analyse();
}

void PrecisionView::chooseSamples() {
  const QString model = toText(controls_->options().model.string());
  auto* dialog = new SamplesDialog(jobs(), model, controls_->samples(), this);
  connect(dialog, &SamplesDialog::chosen, this,
          [this](const SamplesChoice& choice, const std::map<std::string, Shape>& shapes) {
            controls_->setSamples(choice);
            if (settled_.result || shapes.empty()) return;
            loading_.start(
                JobKind::Plain,
                [model = controls_->options().model, shapes](JobLink& /*link*/) {
                  return PrecisionDocument::ofModel(
                      run_inspect({.model = model, .shapes = shapes}).graph);
                },
                [this](const PrecisionDocument& document) {
                  if (!analysis_.busy() && !settled_.result) settle(document);
                });
          });
  dialog->open();
}

QString PrecisionView::command() const {
  const PrecisionOptions options = controls_->options();
  if (hasOutput() || options.model.empty()) return StudyView::command();
  std::string line = "assay inspect " + shell_quoted(options.model.string());
  for (const auto& [input, shape] : options.shapes) {
    line += ' ' + shell_quoted("--shape=" + input + '=' + format_shape(shape));
  }
  return toText(line);
}

QList<QAction*> PrecisionView::editActions() const {
  return QList{undo_, redo_} + board_->editActions();
}

void PrecisionView::editStrategy() {
  if (!settled_.graph) return showFailure(this, "There is no model.", "Open one first.");
  auto* dialog = new StrategyDialog(controls_->options(), settled_, this);
  connect(dialog, &StrategyDialog::chosen, this, [this](const PrecisionOptions& options) {
    const PrecisionOptions before = controls_->options();
    controls_->setOptions(options);
    if (options.metric == before.metric && options.weight_bits == before.weight_bits &&
        (options.runtime == before.runtime || options.runtime.name.empty())) {
      tryRules("Change the Strategy");
    } else if (settled_.report()) {
      analysis_.cancel();
      controls_->setOptions(options);
      runBar_->runAction()->trigger();
    }
  });
  dialog->open();
}

void PrecisionView::analyse() {
  const PrecisionOptions options = controls_->options();
  const auto maker = std::make_shared<PlanMaker>();  // The files may have changed since the last.
  trying_ = false;
  analysis_.start(
      kindOf(options),
      [options, maker, usual = defaultRuntime_, board = board_](JobLink& link) {
        // A model from the command line gets here before the default runtime has been found.
        PrecisionOptions named = options;
        if (named.runtime.name.empty()) named.runtime.name = usual->find(link.monitor());
        return maker->plan(named, link.monitor(), [&](const PrecisionDocument& growing) {
          link.postLatest([board, growing] { board->setDocument(growing); });
        });
      },
      [this, maker](const PrecisionDocument& document) {
        maker_ = maker;
        history_.clear();
        settle(document);
      });
}

void PrecisionView::tryRules(const QString& description) {
  if (!board_->document().report()) return;
  const PrecisionOptions options = withRules(settled_.options, controls_->options());
  trying_ = true;
  analysis_.start(
      kindOf(options),
      [options, maker = maker_](JobLink& link) { return maker->plan(options, link.monitor(), {}); },
      [this, description](const PrecisionDocument& document) {
        history_.add(description, settled_, document);
      });
}

void PrecisionView::dropAttempt() {
  if (trying_) controls_->setOptions(withRules(controls_->options(), settled_.options));
  board_->setDocument(settled_);
}

void PrecisionView::exportModel() {
  const QString name = QFileInfo(toText(settled_.options.model.string())).completeBaseName();
  askWhereToSave(
      this, "Export the Model", "ONNX models (*.onnx)", name + "-quantised.onnx",
      [this, document = settled_](const QString& path) {
        const auto description = std::make_shared<std::string>();
        const FileWriter writer = [document, description](const std::filesystem::path& file,
                                                          const Monitor& monitor) {
          PrecisionOptions options = document.options;
          options.export_path = file;
          PrecisionResult result = *document.result;
          result.exported = export_result(result, options, monitor);
          *description = describe_export(result);
        };
        writeInJob(path, writer,
                   [this, description] { board_->announceExport(toText(*description)); });
      });
}

void PrecisionView::requestLayer() {
  const QString model = toText(controls_->options().model.string());
  if (model.isEmpty()) {
    return showFailure(this, "The layer cannot be timed without its model.",
                       "The model of this result is no longer where it was. Open it first.");
  }
  layerRequested({model, inputShapes(*board_->document().graph), *board_->selected()});
}

void PrecisionView::settle(const PrecisionDocument& document) {
  settled_ = document;
  board_->setDocument(document);
  export_->setEnabled(document.report() != nullptr);
  if (document.report()) {
    setOutput(outputOf(document.result), onDisk_.contains(document.result));
  } else {
    clearOutput();
  }
}

}  // namespace assay::gui
