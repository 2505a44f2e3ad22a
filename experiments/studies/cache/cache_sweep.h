#pragma once

#include <functional>
#include <span>

#include "experiments/studies/cache/cache_replay.h"
#include "experiments/studies/cache/cache_study.h"

namespace assay {

/// The policies and capacities that a study replays.
class CacheSweep {
 public:
  /// `shapes` counts the trace's distinct ones. Throws InputError for an unknown policy or an
  /// impossible capacity.
  CacheSweep(const CacheOptions& options, int64_t shapes);

  /// Adds the sweep to the result's provenance, in the words of the command's flags.
  void record_in(CacheResult& result) const;

  /// Fills in `result.runs` and `result.baselines`, one run to a thread, and LRU's curve.
  void replay(const PreparedTrace& trace, const ShapeCosts& costs, CacheResult& result,
              const Monitor& monitor, const std::function<void()>& on_growth) const;

 private:
  bool lists(const NamedPolicy* policy) const;
  std::vector<std::pair<const NamedPolicy*, int64_t>> settings() const;

  std::vector<const NamedPolicy*> policies_;
  std::vector<int64_t> capacities_;
};

}  // namespace assay
