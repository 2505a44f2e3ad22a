#pragma once

#include <memory>

#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/steering.h"

namespace assay {

/// A model and its analysis, kept so that other criteria, pins, strategies or profiles need no new
/// one. One thread at a time may use it, and it stays usable after Cancelled.
class PrecisionSession {
 public:
  /// Reads the files and analyses the model: the slow part. `on_update` gets the graph first,
  /// and then each layer's losses. `steering` can pause or finish this call and the first select(),
  /// and must outlive them. Throws InputError and Cancelled.
  explicit PrecisionSession(const PrecisionOptions& options, const Monitor& monitor = {},
                            const PrecisionWatcher& on_update = {}, Steering* steering = nullptr);
  ~PrecisionSession();

  /// Whether `options` differ from the session's only in what select() reads.
  bool serves(const PrecisionOptions& options) const;

  /// As PrecisionOptions::until, which it takes the place of once a steering has finished the run.
  std::optional<int64_t> until() const;

  /// Chooses and checks a plan, by the criteria, schemes, pins, pick, strategy, profiles and output
  /// budgets of `options`. What earlier calls measured is not measured again. It exports nothing:
  /// see export_result().
  PrecisionResult select(const PrecisionOptions& options, const Monitor& monitor = {},
                         const PrecisionWatcher& on_update = {});

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace assay
