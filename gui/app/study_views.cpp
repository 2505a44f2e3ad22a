#include "gui/app/study_views.h"

#include "gui/app/main_window.h"
#include "gui/views/cache/cache_view.h"
#include "gui/views/conv/conv_view.h"
#include "gui/views/experiment/experiment_view.h"
#include "gui/views/optimize/optimize_view.h"
#include "gui/views/precision/precision_view.h"

namespace assay::gui {

std::vector<StudyView*> makeStudyViews(JobRunner& jobs) {
  auto* experiments = new ExperimentView(jobs);
  QObject::connect(experiments, &ExperimentView::resultRequested,
                   [experiments](const QString& path) {
                     static_cast<MainWindow*>(experiments->window())->openFiles({path});
                   });
  return {
      new PrecisionView(jobs), new ConvView(jobs), new CacheView(jobs),
      new OptimizeView(jobs),  experiments,
  };
}

}  // namespace assay::gui
