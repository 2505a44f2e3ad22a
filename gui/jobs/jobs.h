#pragma once

#include <QObject>
#include <QString>
#include <QTimer>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <type_traits>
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

/// One line of work, such as a view's analysis. It holds one job at a time: starting another, or
/// destroying the slot, cancels the last one, and nothing stale is ever delivered.
class JobSlot : public QObject {
  Q_OBJECT

 public:
  /// `runner` must outlive the slot.
  explicit JobSlot(JobRunner& runner, QObject* parent = nullptr);
  ~JobSlot() override;

  /// Calls `work(JobLink&)` on another thread, then `done` with its result on this one. `work`
  /// may outlive the view, so it must own what it reads. If it throws, failed() is signalled.
  template <class Work, class Done>
  void start(JobKind kind, Work work, Done done) {
    launch(kind, [work = std::move(work), done = std::move(done)](JobLink& link) {
      auto result = std::make_shared<std::invoke_result_t<Work, JobLink&>>(work(link));
      return JobLink::Action([done, result] { done(std::move(*result)); });
    });
  }

  /// The same for a plain job whose `work()` reports no progress, and cannot be stopped early.
  template <class Work, class Done>
  void start(Work work, Done done) {
    start(
        JobKind::Plain, [work = std::move(work)](JobLink& /*link*/) { return work(); },
        std::move(done));
  }

  void cancel();
  bool busy() const { return number_.has_value(); }

 signals:
  void busyChanged(bool busy);
  /// `timeLeft` is such as "about 40 s left", or empty while that is not known.
  void progressed(const QString& stage, double fraction, const QString& timeLeft);
  void failed(const QString& message);
  void cancelled();

 private:
  void launch(JobKind kind, std::function<JobLink::Action(JobLink&)> work);
  void release();

  JobRunner& runner_;
  std::optional<JobRunner::Number> number_;
};

}  // namespace assay::gui
