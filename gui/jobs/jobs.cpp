#include "gui/jobs/jobs.h"

#include <algorithm>
#include <new>
#include <utility>

#include "assay/core/timing.h"
#include "engine/core/printable.h"
#include "engine/core/time_left.h"

namespace assay::gui {
namespace {

constexpr int kDeliveryIntervalMs = 40;        // Looks live, and leaves the cores to the job.
constexpr int kTimedDeliveryIntervalMs = 250;  // While times are measured, drawing must be rare.

}  // namespace

Monitor JobLink::monitor() {
  return {[this](const Progress& progress) {
            const std::scoped_lock lock(mutex_);
            if (progress.stage == reported_.stage && progress.fraction == reported_.fraction)
              return;
            mail_.progress = reported_ = progress;
          },
          [this] { return stopped_.load(); }};
}

void JobLink::post(Action action) {
  const std::scoped_lock lock(mutex_);
  mail_.actions.push_back(std::move(action));
  lastIsSnapshot_ = false;
}

void JobLink::postLatest(Action action) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(lastIsSnapshot_, true)) mail_.actions.pop_back();
  mail_.actions.push_back(std::move(action));
}

void JobLink::end() {
  const std::scoped_lock lock(mutex_);
  mail_.ended = true;
}

JobLink::Mail JobLink::take() {
  const std::scoped_lock lock(mutex_);
  lastIsSnapshot_ = false;
  return std::exchange(mail_, {});
}

JobRunner::JobRunner() {
  timer_.setInterval(kDeliveryIntervalMs);
  timer_.callOnTimeout([this] { deliver(); });
}

JobRunner::~JobRunner() {
  for (auto& [number, job] : jobs_) job.link.stopped_ = true;
  for (auto& [number, job] : jobs_) {
    if (job.thread.joinable()) job.thread.join();
  }
}

JobRunner::Number JobRunner::start(JobKind kind, std::function<void(JobLink&)> work,
                                   std::function<void(const Progress&)> onProgress) {
  Job& job = jobs_[++lastNumber_];
  job.kind = kind;
  job.work = std::move(work);
  job.onProgress = std::move(onProgress);
  launchReady();
  if (!job.thread.joinable()) job.link.monitor().report("Waiting for another job to end", 0);
  if (!timer_.isActive()) timer_.start();
  return lastNumber_;
}

void JobRunner::cancel(Number number) {
  const auto found = jobs_.find(number);
  if (found == jobs_.end()) return;
  Job& job = found->second;
  job.link.stopped_ = true;
  if (!job.thread.joinable()) job.link.end();
}

int JobRunner::redrawIntervalMs() const {
  const bool timing = std::ranges::any_of(jobs_, [](const auto& entry) {
    const Job& job = entry.second;
    return job.kind == JobKind::Timed && job.thread.joinable() && !job.link.stopped_;
  });
  return timing ? kTimedDeliveryIntervalMs : kDeliveryIntervalMs;
}

void JobRunner::launchReady() {
  bool coresTaken = std::ranges::any_of(jobs_, [](const auto& entry) {
    const Job& job = entry.second;
    return job.thread.joinable() && (job.kind != JobKind::Plain || job.link.stopped_);
  });
  for (auto& [number, job] : jobs_) {
    if (job.thread.joinable() || job.link.stopped_) continue;
    if (job.kind != JobKind::Plain && std::exchange(coresTaken, true)) continue;
    job.thread = std::thread([&link = job.link, work = std::move(job.work)] {
      work(link);
      link.end();
    });
  }
}

void JobRunner::deliver() {
  // What is delivered may start and cancel jobs. Neither removes one from the map, and Qt does not
  // fire a timer again from inside its own slot.
  for (auto at = jobs_.begin(); at != jobs_.end();) {
    Job& job = at->second;
    const JobLink::Mail mail = job.link.take();
    if (mail.progress && !job.link.stopped_) job.onProgress(*mail.progress);
    for (const JobLink::Action& action : mail.actions) {
      if (!job.link.stopped_) action();
    }
    if (mail.ended && job.thread.joinable()) job.thread.join();
    at = mail.ended ? jobs_.erase(at) : std::next(at);
  }
  launchReady();
  if (timer_.interval() != redrawIntervalMs()) timer_.setInterval(redrawIntervalMs());
  if (jobs_.empty()) timer_.stop();
}

JobSlot::JobSlot(JobRunner& runner, QObject* parent) : QObject(parent), runner_(runner) {}

JobSlot::~JobSlot() {
  if (number_) runner_.cancel(*number_);
}

void JobSlot::cancel() {
  if (!number_) return;
  release();
  cancelled();
}

void JobSlot::launch(JobKind kind, std::function<JobLink::Action(JobLink&)> work) {
  if (number_) runner_.cancel(*number_);
  // `this` is used only inside posted actions, which never run once the job is cancelled.
  auto guarded = [this, work = std::move(work)](JobLink& link) {
    JobLink::Action outcome;
    try {
      outcome = work(link);
    } catch (const Cancelled&) {
      outcome = [this] { cancelled(); };
    } catch (const std::bad_alloc&) {
      outcome = [this] { failed("There is not enough memory."); };
    } catch (const std::exception& error) {
      outcome = [this, message = QString::fromStdString(printable_lines(error.what()))] {
        failed(message);
      };
    }
    link.post([this, outcome = std::move(outcome)] {
      release();
      outcome();
    });
  };
  auto onProgress = [this, clock = Stopwatch(),
                     left = TimeLeft()](const Progress& progress) mutable {
    left.observe(progress.fraction, clock.elapsed_ms());
    progressed(QString::fromStdString(printable(progress.stage)), progress.fraction,
               QString::fromStdString(left.text()));
  };
  number_ = runner_.start(kind, std::move(guarded), std::move(onProgress));
  busyChanged(true);
}

void JobSlot::release() {
  runner_.cancel(*number_);
  number_.reset();
  busyChanged(false);
}

}  // namespace assay::gui
