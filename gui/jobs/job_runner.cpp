#include "gui/jobs/job_runner.h"

#include <algorithm>
#include <utility>

namespace assay::gui {
namespace {

constexpr int kDeliveryIntervalMs = 40;        // Looks live, and leaves the cores to the job.
constexpr int kTimedDeliveryIntervalMs = 250;  // While times are measured, drawing must be rare.

}  // namespace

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

}  // namespace assay::gui
