#include "gui/jobs/job_slot.h"

#include <new>
#include "assay/core/printable.h"

namespace assay::gui {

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
  number_ = runner_.start(kind, std::move(guarded), [this](const Progress& progress) {
    progressed(QString::fromStdString(printable(progress.stage)), progress.fraction);
  });
  busyChanged(true);
}

void JobSlot::release() {
  runner_.cancel(*number_);
  number_.reset();
  busyChanged(false);
}

}  // namespace assay::gui
