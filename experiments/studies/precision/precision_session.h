#pragma once

#include <memory>

#include "experiments/studies/precision/precision_study.h"

namespace assay {

/// A model and its analysis, kept so that other criteria, pins, strategies or profiles need no new
/// one. One thread at a time may use it, and it stays usable after Cancelled.
class PrecisionSession {
 public:
  /// Reads the files and analyses the model: the slow part. `on_update` gets the graph first.
  /// Throws InputError and Cancelled.
  explicit PrecisionSession(const PrecisionOptions& options, const Monitor& monitor = {},
                            const PrecisionWatcher& on_update = {});
  ~PrecisionSession();

  /// Whether `options` differ from the session's only in what select() reads.
  bool serves(const PrecisionOptions& options) const;

  /// Chooses and checks a plan, by the criteria, schemes, pins, strategy, profiles and output
  /// budgets of `options`. What earlier calls measured is not measured again. It exports nothing:
  /// see export_result().
  PrecisionResult select(const PrecisionOptions& options, const Monitor& monitor = {},
                         const PrecisionWatcher& on_update = {});

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace assay
