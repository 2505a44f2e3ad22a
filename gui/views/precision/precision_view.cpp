#include "gui/views/precision/precision_view.h"

#include <QFileInfo>
#include <QPushButton>
#include <memory>
#include <mutex>
#include <string>

#include "assay/core/monitor.h"
#include "assay/runtimes/runtime_identity.h"
#include "engine/core/child_process.h"
#include "experiments/studies/model/inspect_study.h"
#include "experiments/studies/precision/plan_text.h"
#include "experiments/studies/precision/precision_session.h"
#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/precision/runtime_choice.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/option_form.h"
#include "gui/views/precision/precision_board.h"
#include "gui/views/precision/strategy_dialog.h"
#include "gui/views/samples/samples_dialog.h"

namespace assay::gui {
namespace {

bool isModel(const OpenedFile& file) { return file.extension == ".onnx"; }

bool isSamples(const OpenedFile& file) {
  return file.isFolderOfInputs() || file.extension == ".npz" || file.extension == ".npy";
}

JobKind kindOf(const PrecisionOptions& options) {
  return options.cost != CostMeasure::Bitops ? JobKind::Timed : JobKind::Heavy;
}

PrecisionScene readModel(const std::filesystem::path& path,
                         const std::map<std::string, Shape>& shapes = {}) {
  return PrecisionScene::ofModel(run_inspect({.model = path, .shapes = shapes}).graph);
}

PrecisionScene readResult(const std::filesystem::path& path) {
  auto result = load_as<PrecisionResult>(path);
  PrecisionOptions options = located_at(path.string(), [&] { return savedOptions(result); });
  return PrecisionScene::ofResult(std::move(result), std::move(options));
}

std::vector<PrecisionScene> readResults(const QStringList& paths) {
  std::vector<PrecisionScene> scenes;
  for (const QString& path : paths) {
    const PrecisionScene& read = scenes.emplace_back(readResult(toPath(path)));
    if (read.result->report.plan.model_hash != scenes.front().result->report.plan.model_hash) {
      refuse("{} and {} are results of different models: open one at a time",
             paths.front().toStdString(), path.toStdString());
    }
  }
  return scenes;
}

/// As --shape takes them, for the inputs whose shapes are known.
Words inputShapes(const GraphSummary& graph) {
  Words shapes;
  for (const PortSummary& input : graph.inputs) {
    const std::string shape = input.type.substr(input.type.rfind(' ') + 1);
    const bool known =
        !shape.empty() && shape.find_first_not_of("0123456789x") == std::string::npos;
    if (known) shapes.push_back(input.name + '=' + shape);
  }
  return shapes;
}

constexpr int kMostPlanSteps = 30;  // Each holds a plan's changed weights.

/// It keeps both results, so undoing measures nothing.
struct PlanStep : QUndoCommand {
  void undo() override { show(before); }
  void redo() override { show(after); }

  std::function<void(const PrecisionScene&)> show;
  PrecisionScene before;
  PrecisionScene after;
};

constexpr double kAnalysisShare = 0.55;  // Of the progress bar, where there is an analysis.

}  // namespace

/// The runtime that the window starts on: the usual one if it is installed, and else Assay's own.
/// Jobs share it, so that an analysis which starts during the search need not search again.
class DefaultRuntime {
 public:
  /// The first call starts a worker, so make it in a job. Throws Cancelled.
  std::string find(const Monitor& monitor) {
    monitor.report("Looking for " + runtime_title({kUsualRuntime}), 0);
    const std::scoped_lock lock(mutex_);
    if (found_.empty()) {
      found_ =
          is_runtime_installed(kUsualRuntime, monitor) ? kUsualRuntime : RuntimeIdentity().name;
    }
    return found_;
  }

 private:
  std::mutex mutex_;
  std::string found_;
};

/// Keeps an analysis between jobs, so that only the first plan is slow. Jobs share it, and one that
/// was cancelled may still be inside it when the next starts.
class PlanMaker {
 public:
  using Watcher = std::function<void(const PrecisionScene&)>;

  /// Analyses the model unless the kept analysis serves `options`. `onGrowth` gets each unfinished
  /// scene. Throws InputError and Cancelled.
  PrecisionScene plan(PrecisionOptions options, const Monitor& monitor, const Watcher& onGrowth,
                      Steering* steering = nullptr) {
    const std::scoped_lock lock(mutex_);
    const bool kept = session_ && session_->serves(options);
    const auto onUpdate = [&](const PrecisionResult& result) {
      if (!laidOut_.graph) laidOut_ = PrecisionScene::ofResult(result, options);
      if (onGrowth && !result.finished) onGrowth(laidOut_.withResult(result, options));
    };
    if (!kept) {
      session_.reset();
      laidOut_ = {};
      session_ = std::make_unique<PrecisionSession>(options, monitor.part(0, kAnalysisShare),
                                                    onUpdate, steering);
    }
    PrecisionResult result =
        session_->select(options, monitor.part(kept ? 0 : kAnalysisShare, 1), onUpdate);
    options.until = session_->until();
    laidOut_ = laidOut_.withResult(std::move(result), options);
    return laidOut_;
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<PrecisionSession> session_;
  PrecisionScene laidOut_;
};

PrecisionView::PrecisionView(JobRunner& jobs)
    : StudyView(jobs, {}, "Analyse"),
      finding_(jobs),
      taking_(jobs),
      defaultRuntime_(std::make_shared<DefaultRuntime>()),
      board_(new PrecisionBoard(jobs, steering_)) {
  QPushButton* exportButton = newButton(
      "Export…", [this] { export_->trigger(); },
      "Write the quantised model as an ONNX file, and check it (Ctrl+Shift+E)");
  connect(export_, &QAction::enabledChanged, exportButton, &QWidget::setEnabled);
  export_->setShortcut(Qt::CTRL | Qt::SHIFT | Qt::Key_E);
  export_->setEnabled(false);
  QWidget* top = layOutRow(
      new QWidget, {controls_, {runBar_, 1}, captioned("Quantised model", exportButton)}, 14);
  layOutColumn(this, {top, {board_, 1}}, kBoardGap, {8, 6, 8, 8});
  steering_->hide();
  addActions(steering_->actions());
  addAction(export_);
  addActions(board_->actions());

  connect(controls_, &PrecisionControls::modelChosen, this,
          [this](const QString& path) { load({.model = path}); });
  connect(controls_, &PrecisionControls::samplesRequested, this, &PrecisionView::chooseSamples);

  connect(board_, &PrecisionBoard::nodePicked, this, &StudyView::nodeSelected);
  connect(export_, &QAction::triggered, this, &PrecisionView::exportModel);
  connect(board_->layerAction(), &QAction::triggered, this, &PrecisionView::requestLayer);
  connect(this, &StudyView::outputChanged, this, [this] {
    if (hasOutput() && !hasUnsavedOutput()) onDisk_.insert(settled_.result);
  });

  connect(&study_, &JobSlot::busyChanged, this, [this](bool busy) {
    controls_->setDisabled(busy && !trying_);
    steering_->setVisible(busy && !trying_);
    export_->setEnabled(!busy && settled_.report());
    undo_->setEnabled(!busy && history_.canUndo());
    redo_->setEnabled(!busy && history_.canRedo());
  });
  connectEditing();
}

void PrecisionView::connectEditing() {
  history_.setUndoLimit(kMostPlanSteps);
  undo_->setShortcuts(QKeySequence::Undo);
  redo_->setShortcuts(QKeySequence::Redo);
  const auto edit = [this](const QString& description, const auto& change) {
    PrecisionOptions options = controls_->options();
    change(options);
    controls_->setOptions(options);
    tryRules(description);
  };
  connect(controls_, &PrecisionControls::strategyRequested, this, &PrecisionView::editStrategy);
  // New criteria ask for Assay's own choice again.
  connect(controls_, &PrecisionControls::criteriaEdited, this, [edit] {
    edit("Change the Criteria", [](PrecisionOptions& options) { options.pick.clear(); });
  });
  connect(board_, &PrecisionBoard::planPicked, this, [edit](const NodeSchemes& schemes) {
    edit("Use Another Plan", [&](PrecisionOptions& options) {
      options.pick = schemes;
      std::erase_if(options.pick, [](const auto& entry) { return !is_quantized(entry.second); });
      // An empty pick is none, so that of the original names one node.
      if (options.pick.empty()) options.pick.insert(*schemes.begin());
    });
  });
  connect(board_, &PrecisionBoard::budgetChosen, this, [edit](double budget) {
    edit("Move the Budget", [&](PrecisionOptions& options) {
      options.criteria.max_accuracy_loss = budget;
      options.pick.clear();
    });
  });
  connect(board_, &PrecisionBoard::planRequested, this, [this](const PrecisionScene& scene) {
    study_.cancel();
    addStep("Show the Plan for " + toText(runtime_title(scene.report()->runtime)), scene);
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
          "a model (.onnx) and its samples (.npz, .npy, .txt or a folder)",
          {"*.onnx", "*.npz", "*.npy"},
          {"fashion_cnn/model.onnx", "fashion_cnn/samples.npz"}};
}

bool PrecisionView::canOpen(const OpenedFile& file) const {
  return isModel(file) || isSamples(file) || file.study == "precision";
}

void PrecisionView::open(const std::vector<OpenedFile>& files) {
  QStringList models;
  QStringList samples;
  QStringList results;
  for (const OpenedFile& file : files)
    (isModel(file) ? models : isSamples(file) ? samples : results) << file.path;
  const QString advice = "Open one model and one set of samples at a time.";
  if (refusesSeveral(models, advice) || refusesSeveral(samples, advice)) return;
  if (!models.isEmpty() || !results.isEmpty())
    return load({models.value(0), samples.value(0), results});
  controls_->setSamples({samples.value(0)});
  opened(samples);
  shareModel();
}

void PrecisionView::takeModel(const OpenModel& model) {
  const auto isTaken = [this] { return settled_.result || study_.busy(); };
  if (isTaken() || loading_.busy() || controls_->options().model == toPath(model.model)) return;
  taking_.start([path = toPath(model.model)] { return readModel(path); },
                [this, model, isTaken](const PrecisionScene& scene) {
                  if (isTaken()) return;
                  offerModel(model.model, scene);
                  controls_->setSamples({model.samples});
                });
}

void PrecisionView::offerModel(const QString& path, const PrecisionScene& scene) {
  controls_->setModel(path);
  maker_ = std::make_shared<PlanMaker>();
  settle(scene);
  runBar_->setReady(true);
}

void PrecisionView::selectNode(std::optional<NodeId> node) {
  const auto& graph = board_->scene().graph;
  if (graph && node < std::ssize(graph->nodes)) board_->select(node);
}

InputFile PrecisionView::shownModel() const {
  if (hasOutput()) return StudyView::shownModel();
  InputFile model;
  model.path = controls_->options().model.string();
  return model;
}

void PrecisionView::shareModel() {
  const PrecisionOptions options = controls_->options();
  if (options.model.empty() || !settled_.graph) return;
  modelOpened({toText(options.model.string()), toText(options.samples.string()),
               inputShapes(*settled_.graph)});
}

ViewState PrecisionView::state() const {
  const PrecisionOptions options = controls_->options();
  if (options.model.empty()) return {};
  Arguments arguments = argumentsOf(options);
  if (options.runtime.name.empty()) arguments.erase("runtime");
  return {"precision", std::move(arguments)};
}

void PrecisionView::restoreState(const ViewState& state) {
  const auto options = options_from<PrecisionOptions>(state.arguments);
  const auto setControls = [this, options] {
    controls_->setSamples({.path = toText(options.samples.string()),
                           .shapes = options.shapes,
                           .images = options.images,
                           .sequences = options.sequences});
    controls_->setOptions(options);
  };
  if (settled_.result || options.model.empty()) return setControls();
  loading_.start([options] { return readModel(options.model, options.shapes); },
                 [this, options, setControls](const PrecisionScene& scene) {
                   offerModel(toText(options.model.string()), scene);
                   setControls();
                 });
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
      [paths] {
        if (!paths.results.isEmpty()) return readResults(paths.results);
        return std::vector{readModel(toPath(paths.model))};
      },
      [this, paths](const std::vector<PrecisionScene>& scenes) {
        confirmDiscard([this, paths, scenes] { adopt(paths, scenes); });
      });
}

void PrecisionView::adopt(const Paths& paths, std::vector<PrecisionScene> scenes) {
  study_.cancel();
  taking_.cancel();
  // Files that come with a result stand in for those that it names.
  for (PrecisionScene& read : scenes) {
    if (!read.result) continue;
    if (!paths.model.isEmpty()) read.options.model = toPath(paths.model);
    if (!paths.samples.isEmpty()) read.options.samples = toPath(paths.samples);
    onDisk_.insert(read.result);
  }
  const PrecisionScene& scene = scenes.back();
  if (scene.result) {
    const PrecisionOptions& saved = scene.options;
    controls_->setModel(ifItExists(saved.model));
    controls_->setSamples({.path = ifItExists(saved.samples),
                           .shapes = saved.shapes,
                           .images = saved.images,
                           .sequences = saved.sequences});
    controls_->setOptions(saved);
  } else {
    // The last model's samples stay only for one that takes the same inputs.
    const bool stale = settled_.result &&
                       settled_.options.samples == controls_->options().samples &&
                       !std::ranges::equal(settled_.graph->inputs, scene.graph->inputs, {},
                                           &PortSummary::name, &PortSummary::name);
    controls_->setModel(paths.model);
    if (stale || !paths.samples.isEmpty()) controls_->setSamples({paths.samples});
  }
  history_.clear();
  maker_ = std::make_shared<PlanMaker>();
  opened(paths.results + QStringList{paths.model, paths.samples});
  for (const PrecisionScene& each : scenes) settle(each);
  shareModel();

  runBar_->setReady(!controls_->options().model.empty());
  if (!scene.result && !paths.samples.isEmpty()) analyse();
}

void PrecisionView::chooseSamples() {
  const QString model = toText(controls_->options().model.string());
  auto* dialog = new SamplesDialog(jobs(), model, controls_->samples(), this);
  connect(dialog, &SamplesDialog::chosen, this,
          [this](const SamplesChoice& choice, const std::map<std::string, Shape>& shapes) {
            controls_->setSamples(choice);
            shareModel();
            if (settled_.result || shapes.empty()) return;
            loading_.start(
                [model = controls_->options().model, shapes] { return readModel(model, shapes); },
                [this](const PrecisionScene& scene) {
                  if (study_.busy() || settled_.result) return;
                  settle(scene);
                  shareModel();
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
  connect(dialog, &StrategyDialog::chosen, this, [this](PrecisionOptions options) {
    options.pick.clear();
    const PrecisionOptions before = controls_->options();
    controls_->setOptions(options);
    if (options.metric == before.metric && options.weight_bits == before.weight_bits &&
        (options.runtime == before.runtime || options.runtime.name.empty())) {
      tryRules("Change the Strategy");
    } else if (settled_.report()) {
      study_.cancel();
      controls_->setOptions(options);
      runBar_->runAction()->trigger();
    }
  });
  dialog->open();
}

void PrecisionView::run() {
  confirmDiscard([this] { analyse(); });
}

void PrecisionView::analyse() {
  PrecisionOptions options = controls_->options();
  // Those belong to the last analysis.
  options.pick.clear();
  options.until.reset();
  const auto maker = std::make_shared<PlanMaker>();  // The files may have changed since the last.
  trying_ = false;
  failure_ = "The analysis failed.";
  study_.start(
      kindOf(options),
      [options, maker, usual = defaultRuntime_, board = board_,
       steering = steering_->begin()](JobLink& link) {
        // A model from the command line gets here before the default runtime has been found.
        PrecisionOptions named = options;
        if (named.runtime.name.empty()) named.runtime.name = usual->find(link.monitor());
        const auto show = [&](const PrecisionScene& growing) {
          link.postLatest([board, growing] { board->setScene(growing); });
        };
        return maker->plan(named, link.monitor(), show, steering.get());
      },
      [this, maker](const PrecisionScene& scene) {
        maker_ = maker;
        history_.clear();
        controls_->setOptions(withRules(controls_->options(), scene.options));
        settle(scene);
      });
}

void PrecisionView::tryRules(const QString& description) {
  if (!board_->scene().report()) return;
  const PrecisionOptions options = withRules(settled_.options, controls_->options());
  trying_ = true;
  failure_ = "The plan cannot be measured.";
  study_.start(
      kindOf(options),
      [options, maker = maker_](JobLink& link) { return maker->plan(options, link.monitor(), {}); },
      [this, description](const PrecisionScene& scene) { addStep(description, scene); });
}

void PrecisionView::addStep(const QString& description, const PrecisionScene& after) {
  auto* step = new PlanStep;
  step->setText(description);
  step->before = settled_;
  step->after = after;
  step->show = [this](const PrecisionScene& scene) {
    const PrecisionOptions options = withRules(controls_->options(), scene.options);
    // A step to another runtime's plan changes what is measured, and not only the rules.
    const bool sameAnalysis = scene.options.runtime == settled_.options.runtime &&
                              scene.options.cost == settled_.options.cost;
    controls_->setOptions(sameAnalysis ? options : scene.options);
    settle(scene);
  };
  history_.push(step);
}

void PrecisionView::rest() {
  if (trying_) controls_->setOptions(withRules(controls_->options(), settled_.options));
  board_->setScene(settled_);
}

void PrecisionView::exportModel() {
  const QString name = QFileInfo(toText(settled_.options.model.string())).completeBaseName();
  const auto description = std::make_shared<std::string>();
  const FileWriter writer = [scene = settled_, description](const auto& file,
                                                            const Monitor& monitor) {
    PrecisionOptions options = scene.options;
    options.export_path = file;
    PrecisionResult result = *scene.result;
    result.exported = export_result(result, options, monitor);
    *description = describe_export(result);
  };
  const auto announce = [this, description] { board_->announceExport(toText(*description)); };
  askWhereToSave(
      this, "Export the Model", "ONNX models (*.onnx)", name + "-quantised.onnx",
      [this, writer, announce](const QString& path) { writeInJob(path, writer, announce); });
}

void PrecisionView::requestLayer() {
  const QString model = toText(controls_->options().model.string());
  if (model.isEmpty()) {
    return showFailure(this, "The layer cannot be timed without its model.",
                       "The model of this result is no longer where it was. Open it first.");
  }
  layerRequested({model, inputShapes(*board_->scene().graph), *board_->selected()});
}

void PrecisionView::settle(const PrecisionScene& scene) {
  settled_ = scene;
  board_->setScene(scene);
  export_->setEnabled(scene.report() != nullptr);
  setOutput(scene.report() ? std::optional(Outcome("precision", scene.result)) : std::nullopt,
            onDisk_.contains(scene.result));
}

}  // namespace assay::gui
