#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "assay/cache/policies.h"
#include "experiments/cli/command.h"
#include "experiments/cli/flag_checks.h"
#include "experiments/cli/text_table.h"
#include "experiments/studies/cache/cache_file.h"
#include "experiments/studies/cache/cache_study.h"
#include "experiments/studies/cache/cache_table.h"

namespace assay {
namespace {

struct CacheFlags {
  CacheOptions options;
  std::string trace;
  std::string model;
  std::string write_trace;
};

template <class Item>
std::string joined_names(std::span<const Item> items) {
  std::vector<std::string_view> names(items.size());
  std::ranges::transform(items, names.begin(), &Item::name);
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string describe_ladder(const CacheResult& result) {
  std::vector<std::string> headings{"hit % at capacity"};
  for (const int64_t capacity : result.capacities())
    headings.push_back(fmt::format(">{}", capacity));
  TextTable table(headings);
  for (const CacheRun& run : result.runs) {
    if (run.capacity != result.capacities().front()) continue;
    std::vector<std::string> cells{run.policy};
    for (const int64_t capacity : result.capacities()) {
      cells.push_back(fmt::format("{:.1f}", result.find_run(run.policy, capacity)->hit_percent()));
    }
    table.add_row(cells);
  }
  return table.format();
}

std::string describe_replays(const CacheResult& result, std::optional<int64_t> only_capacity) {
  TextTable table({"policy", ">capacity", ">hits", ">misses", ">evictions", ">hit %",
                   ">gap to Belady", ">regret"});
  for (const CacheRun& run : result.runs) {
    if (only_capacity && run.capacity != *only_capacity && run.capacity != 0) continue;
    table.add_row({run.policy, fmt::to_string(run.capacity), fmt::to_string(run.hits),
                   fmt::to_string(run.misses()), fmt::to_string(run.evictions),
                   fmt::format("{:.2f}", run.hit_percent()),
                   fmt::format("{:.2f}", run.gap_to_belady()),
                   fmt::format("{:.2f}", run.regret())});
  }
  return table.format();
}

std::string describe_rounding(const BucketReport& buckets) {
  TextTable table({"rounding of " + buckets.column, ">shapes", ">hit %", ">padding %"});
  const auto add = [&](const std::string& name, const RoundingScore& score) {
    table.add_row({name, fmt::to_string(score.shapes),
                   fmt::format("{:.2f}", buckets.hit_percent(score)),
                   fmt::format("{:.2f}", score.padding_percent)});
  };
  add("none", buckets.none);
  add("powers of two", buckets.powers_of_two);
  add("learnt edges", buckets.learnt);
  return table.format() +
         wrapped(fmt::format("Judged on the last {} requests, with an LRU cache of {}. Edges: {}",
                             buckets.requests, buckets.capacity, fmt::join(buckets.edges, " ")));
}

std::string describe_builds(const CacheResult& result) {
  TextTable table({"built with", ">capacity", ">builds", ">build time", ">each", ">peak memory",
                   ">final memory"});
  for (const CacheRun& run : result.runs) {
    if (!run.skeletons) continue;
    const SkeletonCosts& costs = *run.skeletons;
    const int64_t builds = costs.requests - costs.hits;
    table.add_row({run.policy, fmt::to_string(run.capacity), fmt::to_string(builds),
                   fmt::format("{:.1f} ms", costs.build_ms),
                   fmt::format("{:.3g} ms", costs.build_ms / static_cast<double>(builds)),
                   format_bytes(costs.peak_bytes), format_bytes(costs.final_bytes)});
  }
  return table.format() +
         wrapped(fmt::format("The model takes {}. Its skeletons also share {} of packed weights. "
                             "Measured on {}.",
                             fmt::join(result.model->inputs, ", "),
                             format_bytes(result.model->shared_weight_bytes),
                             describe_machine(result.provenance)));
}

std::string describe_cache(const CacheResult& result, bool default_ladder) {
  const TraceSummary& trace = result.trace;
  std::string text =
      wrapped(fmt::format("{}: {} requests, {} distinct shapes ({})", trace.name, trace.requests,
                          trace.shapes, fmt::join(trace.columns, " x ")));
  const bool brief = default_ladder && std::ranges::any_of(result.runs, &CacheRun::capacity);
  if (brief) text += '\n' + describe_ladder(result);
  text += '\n' +
          describe_replays(result, brief ? std::optional(result.advice->capacity) : std::nullopt);
  if (result.buckets) text += '\n' + describe_rounding(*result.buckets);
  if (result.model) text += '\n' + describe_builds(result);
  if (result.advice) text += '\n' + wrapped("Recommended: " + result.advice->reasoning);
  for (const std::string& note : result.notes) text += wrapped(note);
  return text;
}

void add_generator_flags(CLI::App& app, CacheFlags& flags) {
  TraceGeneratorOptions& generation = flags.options.generation;
  auto* generate = app.add_option("--generate", flags.options.generator,
                                  "In place of a file: " + joined_names(trace_generators()))
                       ->type_name("NAME");
  for (CLI::Option* option :
       {app.add_option("--requests", generation.requests, "The generated trace's length"),
        app.add_option("--shapes", generation.shapes, "How many shapes recur in it"),
        app.add_option("--skew", generation.skew, "Its Zipf exponent; 0 is uniform"),
        app.add_option("--period", generation.period, "Requests between scans or drifts"),
        app.add_option("--write-trace", flags.write_trace, "Store the generated trace")
            ->type_name("FILE.csv")
            ->group(kOutputFlags)}) {
    option->capture_default_str()->needs(generate);
  }
}

void add_bucket_flags(CLI::App& app, CacheOptions& options) {
  auto* buckets = app.add_option("--buckets", options.buckets, "Learn this many sizes to round to");
  app.add_option("--column", options.column, "The column to round, if there are several")
      ->type_name("NAME");
  app.add_option("--bucket-capacity", options.bucket_capacity, "Of the LRU cache that judges them")
      ->capture_default_str()
      ->needs(buckets);
}

void add_model_flags(CLI::App& app, CacheFlags& flags) {
  auto* model = app.add_option("--model", flags.model, "Build its skeletons, and measure the cost")
                    ->type_name("MODEL.onnx");
  app.add_option("--dim", flags.options.dimensions,
                 "Fill a dimension, by SYMBOL or INPUT:AXIS, from a column or with a number")
      ->type_name("COLUMN=DIMENSION")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->needs(model);
  app.add_option("--max-bytes", flags.options.max_bytes, "Also limit memory, such as 64MiB")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->type_name("SIZE")
      ->needs(model);
  app.add_option("--build-seconds", flags.options.build_seconds,
                 "Stop building after this long; 0 never stops")
      ->capture_default_str()
      ->needs(model);
}

}  // namespace

CommandAction define_cache(CLI::App& app) {
  const auto flags = std::make_shared<CacheFlags>();
  app.add_option("trace", flags->trace, "A CSV file with the sizes of one request in each row")
      ->type_name("TRACE.csv");
  app.add_option("--axes", flags->options.axes,
                 "The columns that make up a shape. Default: all but labels")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--policy", flags->options.policies,
                 "Some of " + joined_names(named_policies()) + ". Default: all")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--capacity", flags->options.capacities, "In entries. Default: powers of two")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_bucket_flags(app, flags->options);
  add_model_flags(app, *flags);
  add_generator_flags(app, *flags);
  return [flags](const RunOptions& run, const Monitor& monitor) {
    CacheOptions options = flags->options;
    options.run = run;
    options.trace = flags->trace;
    options.model = flags->model;
    const CacheResult result = run_cache(options, monitor);
    if (!flags->write_trace.empty()) write_trace(flags->write_trace, generated_trace(options));
    return CommandOutput{to_json(result), describe_cache(result, options.capacities.empty()),
                         to_table(result)};
  };
}

}  // namespace assay
