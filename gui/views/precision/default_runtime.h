#pragma once

#include <mutex>
#include <string>

#include "assay/core/monitor.h"

namespace assay::gui {

/// The runtime that the window starts on: the usual one if it is installed, and else Assay's own.
/// Jobs share it, so that an analysis which starts during the search need not search again.
class DefaultRuntime {
 public:
  /// The first call starts a worker, so make it in a job. Throws Cancelled.
  std::string find(const Monitor& monitor);

 private:
  std::mutex mutex_;
  std::string found_;
};

}  // namespace assay::gui
