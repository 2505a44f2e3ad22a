#include "gui/views/study_view.h"

#include <fmt/ranges.h>

#include <QFileInfo>
#include <QMainWindow>
#include <QMessageBox>
#include <QScrollArea>
#include <algorithm>

#include "assay/core/error.h"
#include "assay/formats/matrix_file.h"
#include "engine/core/child_process.h"
#include "engine/formats/file.h"
#include "engine/formats/trace.h"
#include "engine/tuning/layer_list.h"
#include "experiments/studies/experiment/comparison.h"
#include "experiments/studies/experiment/trial_store.h"
#include "experiments/studies/report_file.h"
#include "experiments/studies/result_file.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/panel.h"

namespace assay::gui {
namespace {

constexpr size_t kMostTraceColumns = 8;  // More than a request's shape has axes.

bool readsAsLayerList(const QString& path) {
  QFile file(path);
  return file.open(QIODevice::ReadOnly) &&
         is_layer_list(file.read(kLayerHeaderBytes).toStdString());
}

bool readsAsTrace(const QString& path) {
  try {
    const Trace trace = read_trace(toPath(path));
    const bool headed = !trace.columns.front().starts_with("axis");  // The reader's own names.
    return headed && trace.columns.size() <= kMostTraceColumns;
  } catch (const InputError&) {
    return false;
  }
}

/// For an outcome's files, with no extension.
QString suggestedName(const Outcome& outcome) {
  for (const InputFile& input : outcome.provenance().inputs) {
    if (input.role == "history") continue;
    return QFileInfo(toText(input.path)).completeBaseName() + '-' + toText(outcome.study());
  }
  return toText(outcome.study());
}

}  // namespace

OpenedFile OpenedFile::probe(const QString& path) {
  const QFileInfo info(path);
  if (!info.exists()) refuse("{}: no such file or folder", path.toStdString());
  OpenedFile file;
  file.path = info.absoluteFilePath();
  file.folder = info.isDir();
  if (!file.folder) file.extension = toText(extension_of(toPath(path)));
  if (!file.folder && is_libsvm_file(toPath(path))) file.extension = ".libsvm";  // As "a9a" is.
  if (file.extension == ".csv" || file.extension == ".tsv") {
    file.layerList = readsAsLayerList(path);
    file.trace = !file.layerList && readsAsTrace(path);
  }
  if (file.folder && TrialStore(toPath(path)).has_manifest()) file.study = "run";
  if (file.extension == ".json") {
    file.study = toText(load_result(toPath(path)).at("study").get<std::string>());
  }
  return file;
}

QStringList pathsOf(const std::vector<OpenedFile>& files) {
  QStringList paths;
  for (const OpenedFile& file : files) paths << file.path;
  return paths;
}

QString inputPath(const Provenance& provenance, std::string_view role) {
  const auto input = std::ranges::find(provenance.inputs, role, &InputFile::role);
  return input == provenance.inputs.end() ? QString() : toText(input->path);
}

InputFile modelOf(const Provenance& provenance) {
  const auto input = std::ranges::find(provenance.inputs, "model", &InputFile::role);
  return input == provenance.inputs.end() ? InputFile() : *input;
}

QString firstWord(const Arguments& arguments, const std::string& option) {
  const auto found = arguments.find(option);
  return found == arguments.end() || found->second.empty() ? QString() : toText(found->second[0]);
}

QString ifItExists(const std::filesystem::path& path) {
  return QFileInfo::exists(toText(path.string())) ? toText(path.string()) : QString();
}

StudyView::StudyView(JobRunner& jobs, QString failure, const QString& verb)
    : loading_(jobs),
      study_(jobs),
      runBar_(new RunBar(study_, verb)),
      failure_(std::move(failure)),
      jobs_(jobs) {
  addActions({runBar_->runAction(), runBar_->cancelAction()});
  connect(runBar_->runAction(), &QAction::triggered, this, &StudyView::run);
  connect(&study_, &JobSlot::cancelled, this, &StudyView::rest);
  connect(&study_, &JobSlot::failed, this, [this](const QString& cause) {
    rest();
    showFailure(this, failure_, cause);
  });
  connect(&loading_, &JobSlot::busyChanged, this, [this](bool busy) {
    if (busy && !restoring_) fileJobStarted(&loading_, "Opening");
    // A slot is free just before it hands over what it has read, so the next step waits a turn.
    if (!busy && restoring_) nextStep_.start();
  });
  connect(&loading_, &JobSlot::failed, this, [this](const QString& cause) {
    if (!restoring_) return showFailure(this, "The file cannot be opened.", cause);
    restoring_->problems << cause;
  });
  connect(this, &StudyView::opened, this, &StudyView::noteOpened);
  connect(this, &StudyView::modelOpened, this, &StudyView::setOpenModel);
  nextStep_.setSingleShot(true);
  nextStep_.callOnTimeout(this, &StudyView::continueRestoring);
}

InputFile StudyView::shownModel() const {
  InputFile model = output_ ? modelOf(output_->provenance()) : InputFile();
  if (model.path.empty()) model.path = openModel_.model.toStdString();
  return model;
}

void StudyView::announceModel(const QString& path, const Words& shapes) {
  OpenModel model = path == openModel_.model ? openModel_ : OpenModel{path};
  if (!shapes.empty()) model.shapes = shapes;
  modelOpened(model);
}

void StudyView::noteOpened(const QStringList& files) {
  if (files.isEmpty()) openedFiles_.clear();
  for (const QString& file : files) {
    const std::string kind = extension_of(toPath(file));
    if (file.isEmpty() || kind == ".json") continue;
    openedFiles_.removeIf([&](const QString& old) { return extension_of(toPath(old)) == kind; });
    openedFiles_ << file;
  }
}

void StudyView::restore(const std::vector<OpenedFile>& files, const ViewState& state,
                        std::function<void(const QStringList&)> done) {
  restoring_ = std::make_unique<Restoring>(Restoring{.done = std::move(done)});
  for (const OpenedFile& file : files) {
    restoring_->steps.emplace_back([this, file] {
      if (canRestore(file)) return open({file});
      const QString what = file.study.isEmpty() ? file.path : "a result of " + file.study;
      refuse("it cannot show {}", what.toStdString());
    });
  }
  if (!state.study.empty()) restoring_->steps.emplace_back([this, state] { restoreState(state); });
  nextStep_.start();
}

void StudyView::continueRestoring() {
  if (!restoring_ || loading_.busy()) return;
  study_.cancel();  // Some views run what they open, and that run may be what crashed.
  if (restoring_->steps.empty()) {
    const std::unique_ptr<Restoring> ended = std::move(restoring_);
    return ended->done(ended->problems);
  }
  try {
    restoring_->steps.front()();
  } catch (const InputError& error) {
    restoring_->problems << toText(error.what());
  }
  restoring_->steps.pop_front();
  nextStep_.start();
}

QString StudyView::command() const {
  if (!output_) return {};
  if (output_->study() != "run" && output_->study() != "report") return toText(output_->command());
  // A comparison may take a line for each of its results, which name files from its own folder.
  const auto& comparison = output_->as<Comparison>();
  const std::string cd =
      comparison.base.empty() ? "" : "cd " + shell_quoted(comparison.base.string()) + " && ";
  return toText(fmt::format("{}{}", cd, fmt::join(comparison.commands, "\n")));
}

void StudyView::saveResult(const std::function<void()>& onSaved) {
  if (!output_) return;
  const FileWriter writer = [output = output_](const auto& path, const Monitor& /*monitor*/) {
    const StoredResult result = output->stored();
    unlist_result_of_same_study(path, result.json);
    save_result(path, result);
  };
  const auto onWritten = [this, output = output_, onSaved] {
    if (output == output_) saved_ = true;
    outputChanged();
    if (onSaved) onSaved();
  };
  askWhereToSave(
      this, "Save Result", "Assay results (*.json)", suggestedName(*output_) + ".json",
      [this, writer, onWritten](const QString& path) { writeInJob(path, writer, onWritten); });
}

void StudyView::exportReport() {
  if (!output_) return;
  const FileWriter writer = [output = output_](const auto& path, const Monitor& monitor) {
    write_report(path, *output, monitor);
  };
  askWhereToSave(this, "Export Report",
                 "Web pages (*.html);;PDF documents (*.pdf);;CSV tables (*.csv)",
                 suggestedName(*output_) + ".html",
                 [this, writer](const QString& path) { writeInJob(path, writer); });
}

void StudyView::writeInJob(const QString& path, const FileWriter& writer,
                           const std::function<void()>& onWritten) {
  // A slot for each file, so that one write never cancels another.
  auto* slot = new JobSlot(jobs_, this);
  connect(slot, &JobSlot::cancelled, slot, &QObject::deleteLater);
  connect(slot, &JobSlot::failed, this, [this, slot](const QString& message) {
    slot->deleteLater();
    showFailure(this, "The file was not written.", message);
  });
  slot->start(
      JobKind::Plain,
      [writer, path](JobLink& link) {
        writer(toPath(path), link.monitor());
        return path;
      },
      [this, slot, onWritten](const QString& written) {
        slot->deleteLater();
        fileWritten(written);
        if (onWritten) onWritten();
      });
  fileJobStarted(slot, "Writing");
}

bool StudyView::isWriting() const {
  return std::ranges::any_of(findChildren<JobSlot*>(Qt::FindDirectChildrenOnly), &JobSlot::busy);
}

void StudyView::confirmDiscard(const std::function<void()>& proceed) {
  if (!hasUnsavedOutput() || restoring_) return proceed();
  auto* question = new QMessageBox(
      QMessageBox::Question, "Unsaved Result",
      QString("The %1 result has not been saved. Save it first?").arg(info().title.toLower()),
      QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, this);
  question->setAttribute(Qt::WA_DeleteOnClose);
  question->setDefaultButton(QMessageBox::Save);
  connect(question, &QDialog::finished, this, [this, proceed](int answer) {
    if (answer == QMessageBox::Save) saveResult(proceed);
    if (answer == QMessageBox::Discard) proceed();
  });
  question->open();
}

void StudyView::setOutput(std::optional<Outcome> outcome, bool saved) {
  output_ = outcome ? std::make_shared<const Outcome>(std::move(*outcome)) : nullptr;
  saved_ = saved;
  outputChanged();
}

void StudyView::setSaved(bool saved) {
  saved_ = saved;
  outputChanged();
}

void StudyView::loadResult(const QString& path, const std::function<void(const Outcome&)>& adopt) {
  loading_.start([path] { return open_result(toPath(path)); },
                 [this, path, adopt](const Outcome& outcome) {
                   confirmDiscard([this, path, adopt, outcome] {
                     study_.cancel();
                     opened({path});
                     adopt(outcome);
                   });
                 });
}

bool StudyView::refusesSeveral(const QStringList& paths, const QString& advice) {
  if (paths.size() > 1) showFailure(this, advice, paths[0] + '\n' + paths[1]);
  return paths.size() > 1;
}

void StudyView::layOutWithSidebar(std::vector<Part> settings, QWidget* board, QWidget* player,
                                  int sidebarChars) {
  settings.push_back(kSpareRoom);
  QWidget* column = layOutColumn(new QWidget, settings, kControlGap, {10, 8, 10, 4});
  connect(&study_, &JobSlot::busyChanged, column, &QWidget::setDisabled);
  QScrollArea* scroller = newScroller(column);
  scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  scroller->setBackgroundRole(QPalette::Base);
  auto* panel = new Panel("Settings", scroller);
  panel->setFixedWidth(fontMetrics().horizontalAdvance('0') * sidebarChars);
  auto* sidebar = new Dock(panel);
  sidebar->setAllowedAreas(Qt::LeftDockWidgetArea | Qt::RightDockWidgetArea);

  std::vector<Part> bars{{runBar_, 2}};
  if (player != nullptr) bars.emplace_back(player, 3);
  QMainWindow* area = newDockArea();
  area->setCentralWidget(layOutColumn(new QWidget, {layOutRow(new QWidget, bars, 24), {board, 1}}));
  area->addDockWidget(Qt::LeftDockWidgetArea, sidebar);
  layOutColumn(this, {area}, 0, {8, 4, 8, 8});
}

}  // namespace assay::gui
