#pragma once

#include "experiments/studies/analyze/analyze_study.h"
#include "gui/figures/stream_moment.h"
#include "gui/jobs/job_slot.h"
#include "gui/views/study_view.h"

class QStackedWidget;

namespace assay::gui {

class EarlierRuns;
class OptimizeBoard;
class OptimizeControls;
class Player;
class RunBar;
class TensorBoard;

/// The optimize study: runs a stream or a matrix, and plays what comes back on the board. It also
/// shows a saved analysis of tensors.
class OptimizeView : public StudyView {
 public:
  explicit OptimizeView(JobRunner& jobs);

  StudyInfo info() const override;
  bool canOpen(const OpenedFile& file) const override;
  /// A matrix or a folder is run at once, and so is the default stream if there is no file.
  void open(const std::vector<OpenedFile>& files) override;

 private:
  /// A result of either study, and the earlier runs beside it.
  struct Scene {
    std::shared_ptr<const OptimizeResult> result{};
    std::vector<StreamMoment> earlier{};
    std::shared_ptr<const AnalyzeResult> analysis{};
  };

  void connectJobs();
  void load(const OpenedFile& saved);

  void runAgain();
  void run(const std::vector<StreamMoment>& earlier);
  void present(const Scene& scene);
  /// Shows `scene`, and makes it what a failed or cancelled run goes back to.
  void settle(const Scene& scene, bool saved);
  /// Shows all of the settled scene, at rest.
  void rest();

  JobSlot loading_;
  JobSlot study_;
  OptimizeControls* controls_;
  EarlierRuns* earlierRuns_;
  RunBar* runBar_;
  Player* player_;
  OptimizeBoard* board_;
  TensorBoard* tensors_;
  QStackedWidget* boards_;
  Scene settled_;
};

}  // namespace assay::gui
