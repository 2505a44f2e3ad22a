#pragma once

#include <QTimer>
#include <cstdint>
#include <map>
#include <thread>

#include "gui/jobs/job_link.h"

namespace assay::gui {

enum class JobKind {
  Plain,  ///< Starts at once.
  Heavy,  ///< Fills the cores, so it waits for other heavy or timed jobs, and for cancelled ones.
  Timed   ///< Measures time: it is heavy, and the window is redrawn less often while it runs.
};

/// Runs a window's jobs, each on its own thread, and delivers what they post from one timer.
/// Views use it through JobSlot. It is called only on the UI thread.
class JobRunner {
 public:
  using Number = uint64_t;

  JobRunner();
  /// Cancels every job and waits for its thread.
  ~JobRunner();

  /// `work` must not throw.
  Number start(JobKind kind, std::function<void(JobLink&)> work,
               std::function<void(const Progress&)> onProgress);
  /// Returns at once. Nothing more of the job is delivered, though its thread may take a moment.
  void cancel(Number number);

  /// No job is waiting, running or winding down.
  bool idle() const { return jobs_.empty(); }
  /// How often anything live should be redrawn: seldom, while a job measures time.
  int redrawIntervalMs() const;

 private:
  struct Job {
    JobKind kind = JobKind::Plain;
    std::function<void(JobLink&)> work;
    std::function<void(const Progress&)> onProgress;
    JobLink link;
    std::thread thread;
  };

  void launchReady();
  void deliver();

  std::map<Number, Job> jobs_;  ///< Oldest first.
  Number lastNumber_ = 0;
  QTimer timer_;
};

}  // namespace assay::gui
