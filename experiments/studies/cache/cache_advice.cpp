#include "experiments/studies/cache/cache_advice.h"

#include <algorithm>

#include "assay/cache/policies.h"
#include "engine/cache/buckets.h"
#include "experiments/studies/cache/cache_replay.h"

namespace assay {
namespace {

// All in percentage points of hit rate.
constexpr double kCloseEnough = 5;
constexpr double kNotWorthLeavingLru = 0.5;
// Padding wastes work and may change answers, so only a large gain is worth a mention.
constexpr double kWorthPadding = 20;
constexpr double kPolicyHardlyMatters = 10;

// Tried when the user asked for none: as many buckets as entries, so that all stay resident.
constexpr int64_t kTrialBuckets = 32;

using RunChoices = std::vector<const CacheRun*>;

RunChoices deployable_runs(const std::vector<CacheRun>& runs) {
  RunChoices choices;
  for (const CacheRun& run : runs) {
    const NamedPolicy& policy = find_policy(run.policy);
    if (policy.evicts && !policy.is_oracle) choices.push_back(&run);
  }
  return choices;
}

const CacheRun& choose_run(RunChoices choices) {
  const double best = std::ranges::max(choices, {}, &CacheRun::hits)->hit_percent();
  const auto rank = [&](const CacheRun* run) {
    return std::tuple(run->hit_percent() < best - kCloseEnough, run->capacity, -run->hits);
  };
  const CacheRun* leader = std::ranges::min(choices, {}, rank);
  std::erase_if(choices, [&](const CacheRun* run) {
    return run->policy != kFixedRulePolicy || run->capacity != leader->capacity ||
           run->hit_percent() < leader->hit_percent() - kNotWorthLeavingLru;
  });
  return choices.empty() ? *leader : *choices.front();
}

std::string explain_run(const CacheRun& run, const CacheRun& lru, const RunChoices& choices) {
  const std::string rival =
      &run == &lru ? "" : fmt::format("{:.1f}% for LRU and ", lru.hit_percent());
  std::string text =
      fmt::format("{} with {} {} hits {:.1f}% of requests, against {}{:.1f}% for Belady's oracle.",
                  policy_title(run.policy), run.capacity, run.capacity == 1 ? "entry" : "entries",
                  run.hit_percent(), rival, percent_of(run.belady_hits, run.requests));
  if (std::ranges::count(choices, run.capacity, &CacheRun::capacity) < std::ssize(choices)) {
    text += fmt::format(
        " It is the smallest capacity tried that comes within {} points of the best, {:.1f}%.",
        kCloseEnough, std::ranges::max(choices, {}, &CacheRun::hits)->hit_percent());
  }
  if (std::ranges::count(choices, run.policy, &CacheRun::policy) < std::ssize(choices)) {
    text += &run == &lru
                ? fmt::format(" No other policy gains over {} points there.", kNotWorthLeavingLru)
                : " No other policy tried hits more there.";
  }
  return text;
}

std::optional<BucketReport> best_trial_buckets(const Trace& trace, const Monitor& monitor) {
  std::optional<BucketReport> best;
  for (size_t column = 0; column < trace.columns.size() && trace.requests() > 1; ++column) {
    BucketReport report = judge_buckets(trace, column, kTrialBuckets, kTrialBuckets, monitor);
    if (!best || report.learnt.hits > best->learnt.hits) best = std::move(report);
  }
  return best;
}

std::string explain_buckets(const BucketReport& buckets, bool policy_matters) {
  return fmt::format(
      " {}: rounding \"{}\" up to {} learnt sizes takes LRU with {} entries from {:.1f}% to "
      "{:.1f}% on the second half, for {:.1f}% padding.",
      policy_matters ? "Buckets would help more" : "No policy tried helps much, but buckets would",
      buckets.column, buckets.edges.size(), buckets.capacity, buckets.hit_percent(buckets.none),
      buckets.hit_percent(buckets.learnt), buckets.learnt.padding_percent);
}

}  // namespace

BucketReport judge_buckets(const Trace& trace, size_t column, int64_t count, int64_t capacity,
                           const Monitor& monitor) {
  if (capacity < 1) refuse("the capacity for buckets must be at least 1, not {}", capacity);
  if (trace.requests() < 2) {
    refuse("buckets need two requests or more: half to learn from, and half to judge on");
  }
  const size_t half = trace.requests() / 2;
  const size_t columns = trace.columns.size();
  const std::vector<int64_t> lengths = trace.column(column);
  const std::span<const int64_t> judged = std::span(lengths).subspan(half);
  const std::span<const int64_t> judged_rows = std::span(trace.sizes).subspan(half * columns);

  const auto score = [&](std::span<const int64_t> padded, double padding_percent) {
    monitor.check();
    Trace rounded{trace.columns, {judged_rows.begin(), judged_rows.end()}};
    for (size_t i = 0; i < padded.size(); ++i) rounded.sizes[i * columns + column] = padded[i];
    const PreparedTrace prepared(std::move(rounded), {}, column);
    const CacheSetting setting(find_policy(kFixedRulePolicy), capacity, 0);
    return RoundingScore{prepared.summary.shapes, replay_trace(prepared, setting, {}, monitor).hits,
                         padding_percent};
  };
  const Buckets learnt = Buckets::learn(std::span(lengths).first(half), count);
  const Buckets doubling = Buckets::powers_of_two();
  return {trace.columns[column],
          capacity,
          std::ssize(judged),
          learnt.edges(),
          score(learnt.round_up(judged), learnt.padding_percent(judged)),
          score(doubling.round_up(judged), doubling.padding_percent(judged)),
          score(judged, 0)};
}

std::optional<CacheAdvice> advise_on_cache(const CacheResult& result, const Trace& trace,
                                           const Monitor& monitor) {
  RunChoices choices = deployable_runs(result.runs);
  if (choices.empty()) choices = deployable_runs(result.baselines);
  if (choices.empty()) return std::nullopt;
  const CacheRun& run = choose_run(choices);
  const CacheRun& lru = *result.find_run(kFixedRulePolicy, run.capacity);
  CacheAdvice advice{run.policy, run.capacity, explain_run(run, lru, choices)};

  if (run.hits < lru.hits) advice.reasoning += " LRU was not among those listed, but does better.";
  if (run.hits == 0) {
    advice.reasoning +=
        fmt::format(" No cache tried is of any use for these {} shapes.", result.trace.shapes);
  }

  const double worthwhile = run.hit_percent() + kCloseEnough;
  // Buckets are judged with no byte limit, so their figures would not be comparable.
  if (worthwhile > 100 || result.max_bytes > 0) return advice;
  const auto buckets = result.buckets ? result.buckets : best_trial_buckets(trace, monitor);
  if (buckets && buckets->hit_percent(buckets->learnt) >= worthwhile &&
      percent_of(buckets->learnt.hits - buckets->none.hits, buckets->requests) >= kWorthPadding) {
    const bool compared =
        std::ranges::count(choices, run.policy, &CacheRun::policy) < std::ssize(choices);
    advice.reasoning += explain_buckets(
        *buckets, !compared || run.hit_percent() - lru.hit_percent() > kPolicyHardlyMatters);
  }
  return advice;
}

}  // namespace assay
