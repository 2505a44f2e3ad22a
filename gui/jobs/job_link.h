#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "assay/core/monitor.h"

namespace assay::gui {

/// A running job's only tie to the window: a buffer that the job fills and a timer empties.
/// What is posted runs on the UI thread, unless the job is cancelled or replaced first.
class JobLink {
 public:
  using Action = std::function<void()>;

  /// What has gathered since the last take().
  struct Mail {
    std::optional<Progress> progress;  ///< The newest, if it has changed.
    std::vector<Action> actions;
    bool ended = false;  ///< Nothing more will come.
  };

  /// Hand it to the study.
  Monitor monitor();

  /// Every action posted this way runs, in order. Use it for additions to a result.
  void post(Action action);
  /// Replaces the previous action if that was also posted this way and has not run. Use it for
  /// snapshots, which then cost the window the same at any rate.
  void postLatest(Action action);

 private:
  friend class JobRunner;

  void end();
  Mail take();

  std::atomic<bool> stopped_ = false;
  std::mutex mutex_;
  Mail mail_;
  Progress reported_{"", -1};
  bool lastIsSnapshot_ = false;
};

}  // namespace assay::gui
