#include "experiments/studies/cache/cache_study.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/formats/file.h"
#include "engine/formats/trace_columns.h"
#include "experiments/document/format.h"
#include "experiments/studies/cache/cache_advice.h"
#include "experiments/studies/cache/cache_builds.h"
#include "experiments/studies/cache/cache_sweep.h"
#include "experiments/studies/runnable_model.h"

namespace assay {
namespace {

void check_cache_options(const CacheOptions& options) {
  if (options.trace.empty() == options.generator.empty()) {
    refuse("give either a trace file or --generate NAME");
  }
  if (options.model.empty() && (options.max_bytes != 0 || !options.dimensions.empty())) {
    refuse("--max-bytes and --dim need --model");
  }
  if (options.is_in_bytes && (options.model.empty() || options.max_bytes != 0)) {
    refuse("a --capacity in bytes needs --model, and takes the place of --max-bytes");
  }
  if (options.trace.empty() && !options.axes.empty()) refuse("--axes needs a trace file");
  if (options.max_bytes < 0) refuse("the byte limit cannot be negative");
  for (const double seconds : {options.build_seconds, options.run_seconds}) {
    if (std::isfinite(seconds) && seconds >= 0) continue;
    refuse("the time for building or running must be 0 seconds or more, not {}", seconds);
  }
}

Trace load_cache_trace(const CacheOptions& options, Provenance& provenance) {
  if (options.trace.empty()) return generated_trace(options);
  const std::string text = read_file(options.trace);
  provenance.inputs.push_back({"trace", options.trace.string(), content_hash(text)});
  return located_at(options.trace.string(), [&] {
    Trace trace = parse_trace(text, options.axes);
    // A model takes only the columns that are bound to its dimensions.
    if (options.axes.empty() && options.model.empty()) require_evident_axes(trace);
    return trace;
  });
}

size_t chosen_column(const CacheOptions& options, const Trace& trace) {
  if (!options.column.empty()) return trace.column_index(options.column);
  if (options.buckets && trace.columns.size() > 1) {
    refuse("the trace has several columns: name the one to round with --column, from {}",
           fmt::join(trace.columns, ", "));
  }
  return 0;
}

}  // namespace

Trace generated_trace(const CacheOptions& options) {
  TraceGeneratorOptions generation = options.generation;
  generation.seed = options.run.seed;
  return find_trace_generator(options.generator).generate(generation);
}

CacheResult run_cache(const CacheOptions& options, const Monitor& monitor,
                      const std::function<void(const CacheResult&)>& on_update) {
  check_cache_options(options);
  CacheResult result;
  const auto publish = [&] {
    if (on_update) on_update(result);
  };
  result.provenance = provenance_with(options);
  result.max_bytes = options.max_bytes;
  result.is_in_bytes = options.is_in_bytes;

  monitor.report("Reading", 0);
  Trace source = load_cache_trace(options, result.provenance);
  result.notes = source.notes;
  std::optional<DimensionBinding> binding;
  SkeletonBuilder builder;
  if (!options.model.empty()) {
    Graph graph = load_runnable_model(options.model, result.provenance);
    located_at(options.model.string(), [&] {
      binding.emplace(graph, source.columns, options.dimensions);
      builder = model_builder(SkeletonCompiler(std::move(graph)), {tuned_target_of(options.run)});
    });
    const size_t columns = source.columns.size();
    source = binding->used_part_of(source);
    if (source.columns.size() < columns) {
      result.notes.push_back(fmt::format("The model takes only {}, so other columns are ignored.",
                                         fmt::join(source.columns, ", ")));
    }
  }
  monitor.check();
  const size_t column = chosen_column(options, source);
  const PreparedTrace trace(std::move(source),
                            options.trace.empty()
                                ? std::string(find_trace_generator(options.generator).name)
                                : options.trace.filename().string(),
                            column);
  const CacheSweep sweep(options, trace.summary.shapes);
  sweep.record_in(result);
  result.trace = trace.summary;
  if (options.buckets) {
    monitor.report("Learning buckets", 0);
    result.buckets =
        judge_buckets(trace.trace, column, *options.buckets, options.bucket_capacity, monitor);
  }
  publish();

  const double measured = binding ? 0.95 : 0;  // Of the progress bar: building dwarfs counting.
  ShapeCosts costs;
  if (binding)
    costs = measure_shapes(trace, *binding, builder, options, result, monitor.part(0, measured));
  if (options.is_in_bytes || options.max_bytes > 0) {
    result.notes.push_back(
        fmt::format("{}Belady's rule ignores sizes, so here it is a reference and not a bound.",
                    options.is_in_bytes ? ""
                                        : fmt::format("Caches that evict also keep within {}. ",
                                                      format_bytes(options.max_bytes))));
  }
  sweep.replay(trace, costs, result, monitor.part(measured, 1), publish);
  double run_ms = 0;
  for (const size_t key : std::span(trace.keys.of_request).first(costs.requests))
    run_ms += costs.of_key[key].run_ms;
  result.advice = advise_on_cache(result, trace.trace, run_ms, monitor);
  if (!options.write_trace.empty()) write_trace(options.write_trace, generated_trace(options));
  result.finished = true;
  publish();
  return result;
}

Study define_cache() {
  return make_study<CacheOptions>(
      {"cache", "Replay request shapes through the cache of compiled models, and compare policies",
       "--generate zipf --policy lru,arc --capacity 16,64"},
      [](const auto& options, const Monitor& monitor) { return run_cache(options, monitor); });
}

}  // namespace assay
