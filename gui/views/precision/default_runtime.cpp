#include "gui/views/precision/default_runtime.h"

#include "assay/runtimes/runtime_identity.h"
#include "experiments/studies/precision/runtime_choice.h"

namespace assay::gui {

std::string DefaultRuntime::find(const Monitor& monitor) {
  monitor.report("Looking for " + runtime_title({kUsualRuntime}), 0);
  const std::scoped_lock lock(mutex_);
  if (found_.empty()) {
    found_ = is_runtime_installed(kUsualRuntime, monitor) ? kUsualRuntime : RuntimeIdentity().name;
  }
  return found_;
}

}  // namespace assay::gui
