#pragma once

#include <QString>
#include <memory>
#include <vector>

#include "experiments/studies/cache/cache_result.h"

namespace assay::gui {

/// A cache result at one capacity, part of the way through its trace. Cheap to copy.
struct CacheMoment {
  std::shared_ptr<const CacheResult> result{};  ///< Null before any run.
  int64_t capacity = 0;
  std::string policy{};  ///< For figures that show only one.
  int played = 0;        ///< How many checkpoints are behind.

  /// Each policy's run at the capacity, with Belady's last.
  std::vector<const CacheRun*> runs() const;
  /// That of `policy`. Null if there is none.
  const CacheRun* chosenRun() const;
  int64_t requestsPlayed() const;
};

/// The capacity that the study was asked to focus on, or else the one that it recommends, or 0.
int64_t openingCapacity(const CacheResult& result);

/// "8,819"
QString wholeText(int64_t number);
/// "32 entries"
QString entriesText(int64_t capacity);
/// 67.04 is "67.0%". The fixed decimal keeps a changing figure steady.
QString hitRateText(double percent);
QString policyText(const std::string& policy);

}  // namespace assay::gui
