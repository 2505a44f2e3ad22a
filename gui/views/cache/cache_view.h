#pragma once

#include "gui/figures/cache_moment.h"
#include "gui/jobs/job_slot.h"
#include "gui/views/study_view.h"

namespace assay::gui {

class CacheBoard;
class CacheControls;
struct CacheInputs;
class EarlierRuns;
class RunBar;
class Player;

/// The cache study: opens its files, runs it, and plays what comes back on the board.
class CacheView : public StudyView {
 public:
  explicit CacheView(JobRunner& jobs);

  StudyInfo info() const override;
  bool canOpen(const OpenedFile& file) const override;
  /// A trace is replayed at once.
  void open(const std::vector<OpenedFile>& files) override;

 private:
  /// A result, and the earlier runs beside it.
  struct Scene {
    std::shared_ptr<const CacheResult> result{};
    std::vector<CacheMoment> earlier{};
  };

  void load(const QString& trace, const QString& model, const QString& result);
  void adopt(const CacheInputs& inputs);
  void run();
  void present(const Scene& scene);
  /// Shows `scene`, and makes it what a failed or cancelled run goes back to.
  void settle(const Scene& scene, bool saved);
  /// Shows all of the settled scene, at rest.
  void rest();

  JobSlot loading_;
  JobSlot study_;
  CacheControls* controls_;
  EarlierRuns* earlierRuns_;
  RunBar* runBar_;
  Player* player_;
  CacheBoard* board_;
  Scene settled_;
};

}  // namespace assay::gui
