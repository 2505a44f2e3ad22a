#include "gui/app/study_views.h"

#include "gui/views/cache/cache_view.h"
#include "gui/views/conv/conv_view.h"
#include "gui/views/experiment/experiment_view.h"
#include "gui/views/optimize/optimize_view.h"
#include "gui/views/precision/precision_view.h"

namespace assay::gui {

std::vector<StudyView*> makeStudyViews(JobRunner& jobs) {
  return {new PrecisionView(jobs), new ConvView(jobs), new CacheView(jobs), new OptimizeView(jobs),
          new ExperimentView(jobs)};
}

}  // namespace assay::gui
