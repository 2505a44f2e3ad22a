#pragma once

#include <span>
#include <string_view>

#include "assay/cache/any_policy.h"

namespace assay {

/// A policy that users can choose by name.
struct NamedPolicy {
  std::string_view name;     ///< As typed in a command and stored in results, such as "lru".
  std::string_view title;    ///< As shown in a legend, such as "LRU".
  std::string_view summary;  ///< One sentence.
  /// `trace` is as for BeladyPolicy. Only an oracle reads it.
  AnyPolicy (*make)(size_t capacity, std::span<const size_t> trace);
  bool evicts = true;      ///< If not, the capacity has no effect.
  bool is_oracle = false;  ///< It needs the future, so it can bound a choice but not be one.
};

std::span<const NamedPolicy> named_policies();

/// Ignores letter case. Throws an InputError that lists the valid names.
const NamedPolicy& find_policy(std::string_view name);

}  // namespace assay
