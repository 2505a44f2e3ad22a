#include "gui/jobs/job_link.h"

#include <utility>

namespace assay::gui {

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

}  // namespace assay::gui
