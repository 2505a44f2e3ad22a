// Caches that serve a trace side by side while their settings and the traffic change. This is what
// the window's live cache view runs. It holds only the requests at hand, so a trace may be of any
// length, but for that reason it has no oracle: `assay cache` has.
#pragma once

#include "engine/cache/trace_generators.h"
#include "experiments/studies/steering.h"
#include "experiments/studies/study.h"

namespace assay {

struct SimulateOptions {
  RunOptions run{};
  std::filesystem::path trace{};
  Words axes{};
  std::string generator{};             ///< In place of `trace`.
  TraceGeneratorOptions generation{};  ///< Its seed is taken from `run`.
  Words policies{};                    ///< Empty for kUsualLivePolicies.
  int64_t capacity = 32;
  int64_t step = 200;  ///< Requests from one point of the series to the next.
  std::optional<int64_t> until{};
  std::vector<Change> changes{};
};

inline constexpr std::array kUsualLivePolicies{"lru", "arc", "s3fifo", "tinylfu"};

/// One cache, from when its policy was added until any time when it was dropped.
struct SimulatedCache {
  std::string policy;
  int64_t first_request = 0;
  int64_t requests = 0;
  int64_t hits = 0;
  int64_t evictions = 0;
  bool is_dropped = false;
  std::vector<int64_t> hits_over_time{};  ///< At each checkpoint. It is level outside its life.
  int64_t entries = 0;
  std::vector<Shape> held{};     ///< The smallest few of those.
  std::vector<Shape> evicted{};  ///< The latest few, newest first.
};

struct SimulateResult {
  Provenance provenance{};
  std::string source{};  ///< The latest trace's or generator's name.
  int64_t requests = 0;
  int64_t capacity = 0;
  std::vector<int64_t> edges{};  ///< Of the buckets, if sizes are being rounded up.
  double padding_percent = 0;    ///< Since those were learnt.
  /// Counts of requests, ending with all of them. A long run keeps every second, then every fourth.
  std::vector<int64_t> checkpoints{};
  std::vector<SimulatedCache> caches{};
  std::vector<Change> changes{};
  std::vector<std::string> notes{};
  std::vector<std::string> refusals{};  ///< Of steered changes. They are not stored.

  /// For each interval between checkpoints in which the cache served: its end, and its hit rate in
  /// percent.
  std::vector<std::pair<double, double>> hit_rates(const SimulatedCache& cache) const;
};

/// `on_update` is called after each step and each steered change. Throws InputError and Cancelled.
SimulateResult run_simulate(const SimulateOptions& options, const Monitor& monitor = {},
                            const std::function<void(const SimulateResult&)>& on_update = {},
                            Steering* steering = nullptr);

void fields(OptionList& list, SimulateOptions& options);
void fields(Fields& f, SimulateResult& result);
void describe(Document& document, const SimulateResult& result);

}  // namespace assay
