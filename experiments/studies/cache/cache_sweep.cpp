#include "experiments/studies/cache/cache_sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <set>

#include "assay/core/parallel.h"
#include "experiments/studies/cache/cache_choice.h"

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

// From where one shape fits to where all do. Two limits at once would make a surface, and get none.
HitCurve lru_curve_of(const PreparedTrace& trace, const ShapeCosts& costs,
                      const CacheResult& result) {
  constexpr double kStep = 1.05;  // Fine enough to look smooth on a logarithmic axis.
  if (result.max_bytes > 0) return {};
  std::vector<int64_t> weights(trace.summary.shapes, 1);
  if (result.is_in_bytes) std::ranges::transform(costs.of_key, weights.begin(), &ShapeCost::bytes);
  const int64_t total = std::reduce(weights.begin(), weights.end());
  HitCurve curve{{std::ranges::max(weights)}, {}};
  while (curve.capacities.back() < total) {
    const auto next = std::ceil(kStep * static_cast<double>(curve.capacities.back()));
    curve.capacities.push_back(std::min(total, static_cast<int64_t>(next)));
  }
  curve.hits = trace.keys.lru_hits(curve.capacities, weights);
  return curve;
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

void CacheSweep::record_in(CacheResult& result) const {
  const auto word_of = [&](int64_t capacity) {
    return result.is_in_bytes ? format_exact_bytes(capacity) : std::to_string(capacity);
  };
  auto& options = result.provenance.options;
  options["policy"] = fmt::to_string(fmt::join(names_in(policies_, &NamedPolicy::name), ","));
  options["capacity"] = fmt::to_string(fmt::join(names_in(capacities_, word_of), ","));
}

void CacheSweep::replay(const PreparedTrace& trace, const ShapeCosts& costs, CacheResult& result,
                        const Monitor& monitor, const std::function<void()>& on_growth) const {
  result.lru_curve = lru_curve_of(trace, costs, result);
  const auto all = settings();
  const int threads = result.provenance.threads;
  for (int64_t done = 0; done < std::ssize(all); done += threads) {
    monitor.report("Replaying " + std::string(all[done].first->title),
                   percent_of(done, std::ssize(all)) / 100);
    std::vector<CacheRun> batch(std::min<int64_t>(threads, std::ssize(all) - done));
    with_threads(threads, [&] {
      parallel_for(std::ssize(batch), threads, [&](int64_t i, int /*worker*/) {
        const auto [policy, capacity] = all[done + i];
        batch[i] = replay_trace(trace, *policy, result.limit_at(capacity), costs, monitor);
        batch[i].capacity = capacity;
      });
    });
    for (CacheRun& run : batch) {
      const CacheRun* oracle = result.find_run(kOraclePolicy, run.capacity);
      run.belady_hits = oracle != nullptr ? oracle->hits : run.hits;
      if (run.skeletons) {
        run.skeletons->least_build_ms =
            oracle != nullptr ? oracle->skeletons->least_build_ms
                              : least_build_ms(trace, result.limit_at(run.capacity), costs);
      }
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
std::vector<std::pair<const NamedPolicy*, int64_t>> CacheSweep::settings() const {
  std::vector<const NamedPolicy*> order{&find_policy(kOraclePolicy),
                                        &find_policy(kFixedRulePolicy)};
  for (const NamedPolicy* policy : policies_) {
    if (std::ranges::count(order, policy) == 0) order.push_back(policy);
  }
  std::vector<std::pair<const NamedPolicy*, int64_t>> all;
  for (const NamedPolicy* policy : order) {
    for (const int64_t capacity : policy->evicts ? capacities_ : std::vector<int64_t>{0}) {
      all.emplace_back(policy, capacity);
    }
  }
  return all;
}

}  // namespace assay
