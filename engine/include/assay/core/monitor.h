#pragma once

#include <functional>
#include <string>

#include "assay/core/error.h"

namespace assay {

struct Progress {
  std::string stage;    ///< What the job is doing, in words for a user.
  double fraction = 0;  ///< Of the whole job, from 0 to 1.
};

/// How a caller watches a long job and stops it. Either callback may be empty.
struct Monitor {
  /// Called on the thread that started the job.
  std::function<void(const Progress&)> on_progress{};
  /// Polled often, from any of the job's threads.
  std::function<bool()> should_stop{};

  /// Throws Cancelled if the caller wants the job to stop.
  void check() const {
    if (should_stop && should_stop()) throw Cancelled();
  }

  /// Passes progress on, after check().
  void report(std::string stage, double fraction) const {
    check();
    if (on_progress) on_progress({std::move(stage), fraction});
  }

  /// A monitor for one part of the job, whose 0 to 1 is `begin` to `end` here.
  Monitor part(double begin, double end) const {
    return {[whole = *this, begin, end](const Progress& progress) {
              whole.report(progress.stage, begin + (end - begin) * progress.fraction);
            },
            should_stop};
  }
};

}  // namespace assay
