#pragma once

#include <memory>
#include <mutex>

#include "experiments/studies/precision/precision_session.h"
#include "gui/views/precision/precision_document.h"

namespace assay::gui {

/// Keeps an analysis between jobs, so that only the first plan is slow. Jobs share it, and one that
/// was cancelled may still be inside it when the next starts.
class PlanMaker {
 public:
  using Watcher = std::function<void(const PrecisionDocument&)>;

  /// Analyses the model unless the kept analysis serves `options`. `onGrowth` gets each unfinished
  /// document. Throws InputError and Cancelled.
  PrecisionDocument plan(const PrecisionOptions& options, const Monitor& monitor,
                         const Watcher& onGrowth);

 private:
  std::mutex mutex_;
  std::unique_ptr<PrecisionSession> session_;
  PrecisionDocument laidOut_;
};

}  // namespace assay::gui
