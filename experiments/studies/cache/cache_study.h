#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "assay/core/monitor.h"
#include "engine/cache/trace_generators.h"
#include "experiments/studies/cache/cache_result.h"
#include "experiments/studies/study.h"

namespace assay {

struct CacheOptions {
  RunOptions run{};
  std::filesystem::path trace{};
  std::string generator{};             ///< In place of `trace`.
  TraceGeneratorOptions generation{};  ///< Its seed is taken from `run`.

  std::vector<std::string> policies{};  ///< Empty for all.
  /// Empty for a ladder of powers of two that suits the trace. 0 is only for "unbounded".
  std::vector<int64_t> capacities{};
  bool is_in_bytes = false;  ///< Their unit, if that is not entries. It needs a model.
  /// Joins the capacities.
  std::optional<int64_t> focus_capacity{};

  std::optional<int64_t> buckets{};
  std::string column{};  ///< For the buckets and the histogram. Needed if there are several.
  int64_t bucket_capacity = 32;

  std::filesystem::path model{};
  std::vector<std::string> dimensions{};  ///< Rules for a DimensionBinding.
  int64_t max_bytes = 0;                  ///< Of a cache's skeletons. 0 for no limit.
  double build_seconds = 30;              ///< Building stops after this long. 0 for no limit.
  double run_seconds = 10;                ///< Likewise for running. 0 runs nothing.

  /// The trace's columns that make up a shape. Empty for all but its labels, if that is evident.
  std::vector<std::string> axes{};
  std::filesystem::path write_trace{};  ///< Where to store a generated trace.
};

/// Adds the options that name a trace: a file and its axes, or a generator and its settings.
void add_trace_options(OptionList& list, std::filesystem::path& file, Words& axes,
                       std::string& generator, TraceGeneratorOptions& generation);

/// The trace that `options.generator` stands for.
Trace generated_trace(const CacheOptions& options);

/// Replays a trace for each policy and capacity. `on_update` is called on the calling thread
/// whenever the result has grown. Throws InputError for bad input, and Cancelled.
CacheResult run_cache(const CacheOptions& options, const Monitor& monitor = {},
                      const std::function<void(const CacheResult&)>& on_update = {});

void fields(OptionList& list, CacheOptions& options);
void fields(Fields& f, CacheResult& result);
void describe(Document& document, const CacheResult& result);

}  // namespace assay
