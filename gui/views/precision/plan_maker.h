#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "assay/core/monitor.h"
#include "experiments/studies/precision/precision_session.h"
#include "gui/views/precision/precision_scene.h"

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

/// Keeps an analysis between jobs, so that only the first plan is slow. Jobs share it, and one that
/// was cancelled may still be inside it when the next starts.
class PlanMaker {
 public:
  using Watcher = std::function<void(const PrecisionScene&)>;

  /// Analyses the model unless the kept analysis serves `options`. `onGrowth` gets each unfinished
  /// scene. Throws InputError and Cancelled.
  PrecisionScene plan(const PrecisionOptions& options, const Monitor& monitor,
                      const Watcher& onGrowth);

 private:
  std::mutex mutex_;
  std::unique_ptr<PrecisionSession> session_;
  PrecisionScene laidOut_;
};

}  // namespace assay::gui
