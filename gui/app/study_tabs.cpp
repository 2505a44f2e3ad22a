#include "gui/app/study_tabs.h"

#include <QFileInfo>
#include <QTabBar>
#include <QTimer>
#include <algorithm>
#include <array>

#include "gui/figures/figure_text.h"
#include "gui/views/any_study_view.h"
#include "gui/views/cache/cache_view.h"
#include "gui/views/cache/simulate_view.h"
#include "gui/views/conv/conv_view.h"
#include "gui/views/experiment/experiment_view.h"
#include "gui/views/optimize/optimize_view.h"
#include "gui/views/plot_menu.h"
#include "gui/views/precision/precision_view.h"

namespace assay::gui {
namespace {

template <class View>
StudyView* newView(JobRunner& jobs, const std::vector<StudyView*>& views) {
  if constexpr (std::is_same_v<View, AnyStudyView>) {
    return new View(jobs, views);
  } else {
    return new View(jobs);
  }
}

// A file goes to the first view that can open it.
constexpr std::array kViewMakers{
    newView<PrecisionView>, newView<ConvView>,       newView<CacheView>,   newView<SimulateView>,
    newView<OptimizeView>,  newView<ExperimentView>, newView<AnyStudyView>};

// A file may have been edited since a result was made from it, or have two names.
bool isSameModel(const InputFile& a, const InputFile& b) {
  if (a.path.empty() || b.path.empty()) return false;
  if (!a.hash.empty() && !b.hash.empty()) return a.hash == b.hash;
  return a.path == b.path || (QFileInfo::exists(toText(a.path)) &&
                              QFileInfo(toText(a.path)) == QFileInfo(toText(b.path)));
}

ViewRecord recordNamed(const Workspace::Work& work, const QString& name) {
  const auto found = std::ranges::find(work.views, name, &ViewRecord::name);
  return found == work.views.end() ? ViewRecord{name} : *found;
}

}  // namespace

StudyTabs::StudyTabs(JobRunner& jobs) : jobs_(jobs), views_(kViewMakers.size()) {
  tabBar()->setAccessibleName("Studies");
  setDocumentMode(true);
  for (size_t index = 0; index < views_.size(); ++index) makeView(index);
}

StudyView* StudyTabs::viewNamed(const QString& name) const {
  const auto found =
      std::ranges::find(views_, name, [](const StudyView* view) { return view->info().title; });
  return found == views_.end() ? nullptr : *found;
}

void StudyTabs::showEvent(QShowEvent* event) {
  used_ = true;
  QTabWidget::showEvent(event);
}

void StudyTabs::makeView(size_t index) {
  StudyView* view = kViewMakers[index](jobs_, views_);
  delete std::exchange(views_[index], view);
  insertTab(static_cast<int>(index), view, view->info().title);
  addPlotMenus(*view, *view);
  connect(view, &StudyView::opened, this, [this] { used_ = true; });
  connect(view, &StudyView::layerRequested, this, [this](const ModelLayer& layer) {
    for (StudyView* taker : views_) {
      if (taker->openLayer(layer)) return;
    }
  });
  connect(view, &StudyView::modelOpened, this,
          [this, view](const OpenModel& model) { shareModel(view, model); });
  connect(view, &StudyView::nodeSelected, this,
          [this, view](std::optional<NodeId> node) { shareSelection(view, node); });
}

void StudyTabs::shareModel(const StudyView* source, const OpenModel& model) {
  if (restoring_ || model.model.isEmpty()) return;  // A workspace says which model is the open one.
  used_ = true;
  model_ = model;
  for (StudyView* view : views_) {
    if (view == source) continue;
    view->setOpenModel(model);
    view->takeModel(model);
  }
}

void StudyTabs::shareSelection(const StudyView* source, std::optional<NodeId> node) {
  const InputFile model = source->shownModel();
  for (StudyView* view : views_) {
    if (view != source && isSameModel(model, view->shownModel())) view->selectNode(node);
  }
}

Workspace::Work StudyTabs::work() const {
  Workspace::Work work{.model = model_};
  for (const StudyView* view : views_) {
    ViewRecord record{view->info().title, view->sharedOutput(), view->state()};
    if (!record.result && record.state.study.empty()) record.files = view->openedFiles();
    work.views.push_back(std::move(record));
  }
  return work;
}

void StudyTabs::restore(const std::shared_ptr<const UnpackedWorkspace>& unpacked,
                        const Restored& done) {
  restoring_ = true;
  model_ = unpacked->workspace.work.model;
  // Only a new view is sure to be empty, with no run, undo steps or worker of its own.
  const size_t stale = used_ ? views_.size() : 0;
  auto* turns = new QTimer(this);
  turns->callOnTimeout(this, [=, this, next = size_t{0}]() mutable {
    if (next < stale) {
      makeView(next);
      return viewReplaced(views_[next++]);
    }
    turns->stop();
    turns->deleteLater();
    used_ = true;
    restoreFrom(0, unpacked, {}, done);
  });
  turns->start();
}

void StudyTabs::restoreFrom(size_t index, const std::shared_ptr<const UnpackedWorkspace>& unpacked,
                            const QStringList& problems, const Restored& done) {
  const Workspace::Work& work = unpacked->workspace.work;
  if (index == views_.size()) return finishRestoring(work, problems, done);
  StudyView* view = views_[index];
  const QString name = view->info().title;
  const ViewState state = recordNamed(work, name).state;
  const auto files = unpacked->files.find(name);
  view->setOpenModel(model_);
  view->restore(files == unpacked->files.end() ? std::vector<OpenedFile>() : files->second, state,
                [=, this](const QStringList& own) {
                  view->setOpenModel(model_);  // Its result may have named another.
                  if (state.study.empty() && !model_.model.isEmpty()) view->takeModel(model_);
                  QStringList all = problems;
                  for (const QString& problem : own) all << name + ": " + problem;
                  restoreFrom(index + 1, unpacked, all, done);
                });
}

void StudyTabs::finishRestoring(const Workspace::Work& work, QStringList problems,
                                const Restored& done) {
  for (const ViewRecord& record : work.views) {
    if (viewNamed(record.name) == nullptr)
      problems << record.name + ": this version of Assay has no such view";
  }
  restoring_ = false;
  done(problems);
}

}  // namespace assay::gui
