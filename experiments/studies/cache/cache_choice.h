#pragma once

#include <string>

#include "assay/cache/policies.h"

namespace assay {

/// A cache as users write it, and as the study recommends it: a policy and a limit in entries, in
/// bytes or both, such as "lru:32", "gdsf:256MiB" or "arc:64:1GiB".
struct CacheChoice {
  /// Throws InputError, also for a policy that cannot serve real requests.
  static CacheChoice parse(const std::string& word);
  std::string word() const;

  /// With its bytes kept within what the process may use, unless it has no limit at all.
  CacheLimit usable_limit() const;
  AnyPolicy make_policy() const { return find_policy(policy).make(limit.entries, {}); }

  std::string policy = "lru";
  CacheLimit limit{.entries = 32};
};

/// A size has a unit, as "64MiB" and "900B" do, and a count has none.
bool is_size_in_bytes(std::string_view word);

/// Exactly, in the largest binary unit that allows that.
std::string format_exact_bytes(int64_t bytes);

}  // namespace assay
