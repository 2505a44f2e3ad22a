#include "experiments/studies/cache/cache_result.h"

#include <fmt/core.h>

#include <set>

#include "experiments/document/format.h"
#include "experiments/studies/cache/cache_choice.h"

namespace assay {

double percent_of(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

double CacheRun::regret() const {
  return static_cast<double>(misses()) / static_cast<double>(requests - belady_hits);
}

std::vector<const CacheRun*> CacheResult::all_runs() const {
  std::vector<const CacheRun*> all;
  all.reserve(runs.size() + baselines.size());
  for (const CacheRun& run : runs) all.push_back(&run);
  for (const CacheRun& run : baselines) all.push_back(&run);
  return all;
}

const CacheRun* CacheResult::find_run(std::string_view policy, int64_t capacity) const {
  for (const CacheRun* run : all_runs()) {
    if (run->policy == policy && (run->capacity == capacity || run->capacity == 0)) return run;
  }
  return nullptr;
}

std::vector<int64_t> CacheResult::capacities() const {
  std::set<int64_t> distinct;
  for (const CacheRun* run : all_runs()) distinct.insert(run->capacity);
  distinct.erase(0);
  return {distinct.begin(), distinct.end()};
}

CacheLimit CacheResult::limit_at(int64_t capacity) const {
  const auto size = static_cast<size_t>(capacity);
  if (capacity == 0 || is_in_bytes) return {.bytes = size};
  return {size, static_cast<size_t>(max_bytes)};
}

std::string CacheResult::format_capacity(int64_t capacity) const {
  if (capacity == 0) return "no limit";
  return is_in_bytes ? format_bytes(capacity) : format_number(static_cast<double>(capacity));
}

std::string CacheResult::setting() const {
  return CacheChoice{advice->policy, limit_at(advice->capacity)}.word();
}

std::string policy_title(std::string_view name) {
  for (const NamedPolicy& policy : named_policies()) {
    if (policy.name == name) return std::string(policy.title);
  }
  return std::string(name);
}

}  // namespace assay
