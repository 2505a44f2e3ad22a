#include "experiments/studies/cache/cache_advice.h"

#include <algorithm>

#include "assay/cache/policies.h"
#include "engine/cache/buckets.h"
#include "experiments/document/format.h"
#include "experiments/studies/cache/cache_choice.h"
#include "experiments/studies/cache/cache_replay.h"

namespace assay {
namespace {

// All in percentage points of hit rate, or of the build time that a cache saves.
constexpr double kCloseEnough = 5;
constexpr double kNotWorthLeavingLru = 0.5;
// Padding wastes work and may change answers, so only a large gain is worth a mention.
constexpr double kWorthPadding = 20;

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

// What `infer` and InferenceSession let the run's cache hold here. Past that they evict, and its
// figures would not hold.
int64_t room_for(const CacheResult& result, const CacheRun& run) {
  return static_cast<int64_t>(
      CacheChoice{run.policy, result.limit_at(run.capacity)}.usable_limit().bytes);
}

bool fits_memory(const CacheResult& result, const CacheRun& run) {
  return !run.skeletons || run.skeletons->peak_bytes <= room_for(result, run);
}

// Keeps those that fit, or the smallest if none does. Returns a sentence on the others.
std::string drop_oversized(const CacheResult& result, RunChoices& choices) {
  const auto fits = [&](const CacheRun* run) { return fits_memory(result, *run); };
  const auto oversized = std::ranges::find_if_not(choices, fits);
  if (oversized == choices.end()) return {};
  const std::string room = format_bytes(room_for(result, **oversized));
  if (std::ranges::any_of(choices, fits)) {
    std::erase_if(choices, std::not_fn(fits));
    return fmt::format(" Caches that outgrow {} are left out.", room);
  }
  const int64_t least = std::ranges::min(choices, {}, &CacheRun::capacity)->capacity;
  std::erase_if(choices, [&](const CacheRun* run) { return run->capacity > least; });
  return fmt::format(
      " In use it may hold only {}, and so would hit less: try capacities in bytes, up to that.",
      room);
}

// Ranks runs by the share of build time that they save, where all of that was measured.
class Merit {
 public:
  explicit Merit(const CacheResult& result) {
    const std::optional<SkeletonCosts>& costs = result.runs.front().skeletons;
    if (costs && costs->requests == result.trace.requests)
      uncached_ms_ = result.model->uncached_build_ms;
  }

  bool is_time() const { return uncached_ms_ > 0; }
  double operator()(const CacheRun* run) const {
    return is_time() ? 100 * (1 - run->skeletons->build_ms / uncached_ms_) : run->hit_percent();
  }

 private:
  double uncached_ms_ = 0;
};

const CacheRun& choose_run(RunChoices choices, const Merit& merit) {
  const double best = merit(std::ranges::max(choices, {}, merit));
  const auto rank = [&](const CacheRun* run) {
    return std::tuple(merit(run) < best - kCloseEnough, run->capacity, -merit(run));
  };
  const CacheRun* leader = std::ranges::min(choices, {}, rank);
  std::erase_if(choices, [&](const CacheRun* run) {
    return run->policy != kFixedRulePolicy || run->capacity != leader->capacity ||
           merit(run) < merit(leader) - kNotWorthLeavingLru;
  });
  return choices.empty() ? *leader : *choices.front();
}

std::string explain_run(const CacheResult& result, const CacheRun& run, const RunChoices& choices) {
  const Merit merit(result);
  const CacheRun& lru = *result.find_run(kFixedRulePolicy, run.capacity);
  const bool is_lru = &run == &lru;
  std::string text = fmt::format(
      "{} with {}{} hits {:.1f}% of requests, against {}{:.1f}% for Belady's oracle.",
      policy_title(run.policy), result.format_capacity(run.capacity),
      result.is_in_bytes  ? ""
      : run.capacity == 1 ? " entry"
                          : " entries",
      run.hit_percent(), is_lru ? "" : fmt::format("{:.1f}% for LRU and ", lru.hit_percent()),
      percent_of(run.belady_hits, run.requests));
  if (merit.is_time()) {
    text += fmt::format(
        " It spends {} building, {}and no policy could spend under {}.",
        format_time(run.skeletons->build_ms),
        is_lru ? "" : fmt::format("LRU spends {}, ", format_time(lru.skeletons->build_ms)),
        format_time(run.skeletons->least_build_ms));
  }
  if (run.skeletons)
    text += fmt::format(" It holds up to {}.", format_bytes(run.skeletons->peak_bytes));
  if (std::ranges::count(choices, run.capacity, &CacheRun::capacity) < std::ssize(choices)) {
    text += fmt::format(
        " It is the smallest capacity tried that comes within {} points of the best, {:.1f}%{}.",
        kCloseEnough, merit(std::ranges::max(choices, {}, merit)),
        merit.is_time() ? " of build time saved" : "");
  }
  if (std::ranges::count(choices, run.policy, &CacheRun::policy) < std::ssize(choices)) {
    text += is_lru
                ? fmt::format(" No other policy gains over {} points there.", kNotWorthLeavingLru)
                : " No other policy tried does better there.";
  }
  if (merit(&run) < merit(&lru)) text += " LRU was not among those listed, but does better.";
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

std::string explain_buckets(const BucketReport& buckets) {
  return fmt::format(
      "Use buckets, if the model's answers bear padding: rounding \"{}\" up to {} learnt sizes "
      "takes LRU with {} entries from {:.1f}% to {:.1f}% on the second half, for {:.1f}% padding. "
      "Without them, ",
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
    const CacheRun run = replay_trace(prepared, find_policy(kFixedRulePolicy),
                                      {static_cast<size_t>(capacity)}, {}, monitor);
    return RoundingScore{prepared.summary.shapes, run.hits, padding_percent};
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
                                           double run_ms, const Monitor& monitor) {
  RunChoices choices = deployable_runs(result.runs);
  if (choices.empty()) choices = deployable_runs(result.baselines);
  if (choices.empty()) return std::nullopt;
  const std::string on_memory = drop_oversized(result, choices);
  const CacheRun& run = choose_run(choices, Merit(result));
  CacheAdvice advice{run.policy, run.capacity, explain_run(result, run, choices) + on_memory};
  if (run.hits == 0) {
    advice.reasoning +=
        fmt::format(" No cache tried is of any use for these {} shapes.", result.trace.shapes);
  }

  const double worthwhile = run.hit_percent() + kCloseEnough;
  // Buckets are judged with no byte limit, so their figures would not be comparable.
  if (worthwhile > 100 || result.limit_at(run.capacity).bytes > 0) return advice;
  const auto buckets = result.buckets ? result.buckets : best_trial_buckets(trace, monitor);
  if (!buckets || buckets->hit_percent(buckets->learnt) < worthwhile ||
      percent_of(buckets->learnt.hits - buckets->none.hits, buckets->requests) < kWorthPadding) {
    return advice;
  }
  const double padding_ms = run_ms * buckets->learnt.padding_percent / 100;
  if (run.skeletons && padding_ms > run.skeletons->build_ms) {
    advice.reasoning += fmt::format(
        " Buckets would hit {:.1f}%, but running their {:.1f}% of padding would take an estimated "
        "{}, which is more than all the building.",
        buckets->hit_percent(buckets->learnt), buckets->learnt.padding_percent,
        format_time(padding_ms));
    return advice;
  }
  advice.reasoning.insert(0, explain_buckets(*buckets));
  advice.buckets = buckets;
  return advice;
}

}  // namespace assay
