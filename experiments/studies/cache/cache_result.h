#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "assay/cache/cache_limit.h"
#include "experiments/studies/provenance.h"

namespace assay {

inline constexpr std::string_view kFixedRulePolicy = "lru";
inline constexpr std::string_view kOraclePolicy = "belady";

/// 0 when `whole` is.
double percent_of(int64_t part, int64_t whole);

/// Bin i counts the requests whose size in `column` is from `first + i * width`, for `width` sizes.
struct SizeHistogram {
  std::string column;
  int64_t first = 1;
  int64_t width = 1;
  std::vector<int64_t> counts;
};

struct PopularShape {
  std::vector<int64_t> sizes;  ///< One for each column.
  int64_t requests = 0;
};

struct TraceSummary {
  std::string name;
  std::vector<std::string> columns;
  int64_t requests = 0;
  int64_t shapes = 0;  ///< Distinct ones.
  /// Rising counts of requests, ending with all of them. Every series has a value for each.
  std::vector<int64_t> checkpoints;
  std::vector<PopularShape> popular;  ///< The most requested first.
  SizeHistogram histogram;
};

/// Of one request: its run, and any build before it.
struct Latency {
  double p50_ms = 0;
  double p90_ms = 0;
  double p99_ms = 0;
};

/// What a run's skeletons cost. Each miss is charged the measured build of its shape. Bytes are
/// those of the resident skeletons, without the weights that they share.
struct SkeletonCosts {
  int64_t requests = 0;  ///< From the start. Not all, if the time for building ran out.
  int64_t hits = 0;
  double build_ms = 0;
  double least_build_ms = 0;  ///< No policy could spend less under the same limit.
  int64_t peak_bytes = 0;
  int64_t final_bytes = 0;
  std::optional<Latency> latency;
  std::vector<double> build_ms_over_time;  ///< At each checkpoint reached.
  std::vector<int64_t> bytes_over_time;
};

/// One policy at one capacity, over the whole trace.
struct CacheRun {
  std::string policy;
  int64_t capacity = 0;  ///< In the result's unit. 0 for a policy that never evicts.
  int64_t requests = 0;
  int64_t hits = 0;
  int64_t evictions = 0;
  int64_t belady_hits = 0;  ///< At the same capacity.
  std::vector<int64_t> hits_over_time;
  /// For each popular shape, a '1' for each checkpoint at which it was resident, else a '0'.
  std::vector<std::string> resident;
  std::optional<SkeletonCosts> skeletons;

  int64_t misses() const { return requests - hits; }
  double hit_percent() const { return percent_of(hits, requests); }
  /// In percentage points of hit rate.
  double gap_to_belady() const { return percent_of(belady_hits - hits, requests); }
  /// Its misses over Belady's.
  double regret() const;
};

/// How one way of rounding sizes does on the second half of the trace.
struct RoundingScore {
  int64_t shapes = 0;  ///< Distinct ones, once rounded.
  int64_t hits = 0;
  double padding_percent = 0;
};

/// Edges learnt on the first half of a trace, and judged on the second with an empty LRU cache.
struct BucketReport {
  std::string column;
  int64_t capacity = 0;
  int64_t requests = 0;  ///< Of the second half.
  std::vector<int64_t> edges;
  RoundingScore learnt;
  RoundingScore powers_of_two;
  RoundingScore none;

  double hit_percent(const RoundingScore& score) const { return percent_of(score.hits, requests); }
};

struct CacheAdvice {
  std::string policy;
  int64_t capacity = 0;
  std::string reasoning;
  std::optional<BucketReport> buckets{};  ///< If they would help more than any cache tried.
};

/// LRU's hits at many capacities.
struct HitCurve {
  std::vector<int64_t> capacities;
  std::vector<int64_t> hits;
};

struct CacheModel {
  std::vector<std::string> inputs;  ///< Such as "image: 1x3x<height>x<width>", by column.
  int64_t shared_weight_bytes = 0;
  double first_build_ms = 0;     ///< It also packs the weights, and is not part of any run.
  double uncached_build_ms = 0;  ///< Of building for every request.
  int64_t shapes_run = 0;        ///< The others' run times are interpolated.
};

/// Grows while the study runs: the trace, then the runs, then the advice.
struct CacheResult {
  Provenance provenance;
  TraceSummary trace;
  int64_t max_bytes = 0;     ///< 0 for no limit.
  bool is_in_bytes = false;  ///< The unit of its capacities, if that is not entries.
  HitCurve lru_curve;
  std::vector<CacheRun> runs;       ///< Those asked for, by policy and then by capacity.
  std::vector<CacheRun> baselines;  ///< LRU's and Belady's, where they were not asked for.
  std::optional<CacheAdvice> advice;
  std::optional<BucketReport> buckets;
  std::optional<CacheModel> model;
  std::vector<std::string> notes;
  bool finished = false;

  /// `runs`, then `baselines`.
  std::vector<const CacheRun*> all_runs() const;
  /// Null if there is none. A policy that never evicts matches any capacity.
  const CacheRun* find_run(std::string_view policy, int64_t capacity) const;
  /// Those of the policies that evict, rising.
  std::vector<int64_t> capacities() const;
  CacheLimit limit_at(int64_t capacity) const;
  /// Such as "32", "64 MiB" or "no limit".
  std::string format_capacity(int64_t capacity) const;
  /// The advice, as `infer --cache` takes it.
  std::string setting() const;
};

/// Such as "LRU". A name that this build does not know stands for itself.
std::string policy_title(std::string_view name);

}  // namespace assay
