#include "experiments/studies/cache/cache_sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "assay/core/parallel.h"

namespace assay {
namespace {

// The default ladder ends where every shape fits, or at more skeletons than a process would keep.
constexpr uint64_t kTopOfLadder = 1024;
constexpr size_t kRungsOfLadder = 8;

std::set<int64_t> capacity_ladder(int64_t shapes) {
  std::set<int64_t> ladder;
  auto rung = static_cast<int64_t>(std::min(kTopOfLadder, std::bit_ceil<uint64_t>(shapes)));
  for (; rung > 0 && ladder.size() < kRungsOfLadder; rung /= 2) ladder.insert(rung);
  return ladder;
}

}  // namespace

CacheSweep::CacheSweep(const CacheOptions& options, int64_t shapes) {
  for (const std::string& name : options.policies) {
    if (!lists(&find_policy(name))) policies_.push_back(&find_policy(name));
  }
  if (policies_.empty()) {
    for (const NamedPolicy& policy : named_policies()) policies_.push_back(&policy);
  }

  std::set<int64_t> capacities(options.capacities.begin(), options.capacities.end());
  if (capacities.empty()) capacities = capacity_ladder(shapes);
  if (options.focus_capacity) capacities.insert(*options.focus_capacity);
  const auto evicting = std::ranges::count(policies_, true, &NamedPolicy::evicts);
  // Results give 0 as the capacity of a policy that never evicts, so it may be asked for that way.
  if (evicting < std::ssize(policies_) && (evicting == 0 || capacities.size() > 1)) {
    capacities.erase(0);
  }
  capacities_.assign(capacities.begin(), capacities.end());
  if (!capacities_.empty() && capacities_.front() < 1) {
    refuse("a capacity must be at least 1, not {}: for no limit, use the policy \"unbounded\"",
           capacities_.front());
  }
}

void CacheSweep::record_in(Provenance& provenance) const {
  std::vector<std::string_view> names(policies_.size());
  std::ranges::transform(policies_, names.begin(), &NamedPolicy::name);
  provenance.options["policy"] = fmt::format("{}", fmt::join(names, ","));
  provenance.options["capacity"] = fmt::format("{}", fmt::join(capacities_, ","));
}

void CacheSweep::replay(const PreparedTrace& trace, std::span<const size_t> bytes_of_key,
                        CacheResult& result, const Monitor& monitor,
                        const std::function<void()>& on_growth) const {
  const std::vector<CacheSetting> all = settings(result.max_bytes);
  const int threads = result.provenance.threads;
  for (int64_t done = 0; done < std::ssize(all); done += threads) {
    monitor.report("Replaying " + std::string(all[done].policy->title),
                   percent_of(done, std::ssize(all)) / 100);
    std::vector<CacheRun> batch(std::min<int64_t>(threads, std::ssize(all) - done));
    with_threads(threads, [&] {
      parallel_for(std::ssize(batch), threads, [&](int64_t i, int /*worker*/) {
        batch[i] = replay_trace(trace, all[done + i], bytes_of_key, monitor);
      });
    });
    for (CacheRun& run : batch) {
      const CacheRun* oracle = result.find_run(kOraclePolicy, run.capacity);
      run.belady_hits = oracle != nullptr ? oracle->hits : run.hits;
      (lists(&find_policy(run.policy)) ? result.runs : result.baselines).push_back(std::move(run));
    }
    std::ranges::stable_sort(result.runs, {}, [&](const CacheRun& run) {
      return std::ranges::find(policies_, run.policy, &NamedPolicy::name);
    });
    on_growth();
  }
}

bool CacheSweep::lists(const NamedPolicy* policy) const {
  return std::ranges::count(policies_, policy) > 0;
}

// Belady's come first, so that every other run is complete as soon as it ends.
std::vector<CacheSetting> CacheSweep::settings(int64_t max_bytes) const {
  std::vector<const NamedPolicy*> order{&find_policy(kOraclePolicy),
                                        &find_policy(kFixedRulePolicy)};
  for (const NamedPolicy* policy : policies_) {
    if (std::ranges::count(order, policy) == 0) order.push_back(policy);
  }
  std::vector<CacheSetting> all;
  for (const NamedPolicy* policy : order) {
    for (const int64_t capacity : policy->evicts ? capacities_ : std::vector<int64_t>{0}) {
      all.emplace_back(*policy, capacity, max_bytes);
    }
  }
  return all;
}

}  // namespace assay
