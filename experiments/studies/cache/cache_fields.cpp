#include <algorithm>

#include "assay/cache/policies.h"
#include "engine/formats/trace.h"
#include "experiments/studies/cache/cache_choice.h"
#include "experiments/studies/cache/cache_study.h"

namespace assay {
namespace {

void add_capacity_option(OptionList& list, CacheOptions& options) {
  const auto add = [&options](const std::string& word) {
    const bool is_size = is_size_in_bytes(word);
    if (!options.capacities.empty() && is_size != options.is_in_bytes) {
      refuse("give all capacities in entries, or all in bytes");
    }
    options.is_in_bytes = is_size;
    options.capacities.push_back(is_size ? parse_bytes(word) : parse_word<int64_t>(word));
  };
  list.add("capacity", options.capacities,
           "The capacities to try: in entries, or with --model in bytes, as 64MiB")
      .as(OptionSpec::Type::Text)
      .shown_as("LIST")
      .set_by(add)
      .by_default("powers of two");
}

void trace_fields(Fields& f, TraceSummary& trace) {
  f.add("name", trace.name, "Of its file or generator");
  f.add("columns", trace.columns, "Those that make up a shape");
  f.add("requests", trace.requests, "Its length");
  f.add("shapes", trace.shapes, "How many distinct ones it has");
  f.add("checkpoints", trace.checkpoints,
        "The counts of requests at which every series has a value");
  f.add("popular", trace.popular, "The most requested shapes", Required,
        [](Fields& g, PopularShape& shape) {
          g.add("sizes", shape.sizes, "One for each column");
          g.add("requests", shape.requests, "How often it came");
        });
  f.add("histogram", trace.histogram, "Of one column's sizes", Required,
        [](Fields& g, SizeHistogram& bins) {
          g.add("column", bins.column, "Its name");
          g.add("first", bins.first, "The least size");
          g.add("width", bins.width, "Sizes in one bin");
          g.add("counts", bins.counts, "Requests in each bin");
        });
  if (!f.reading()) return;
  const std::vector<int64_t>& points = trace.checkpoints;
  require_intact(!points.empty() && points.front() > 0 && points.back() == trace.requests &&
                     std::ranges::adjacent_find(points, std::greater_equal()) == points.end(),
                 "the checkpoints cannot be right");
  require_intact(!trace.popular.empty(), "it has no popular shapes");
  const auto is_size = [](int64_t size) { return size >= 1 && size <= kMaxTraceSize; };
  const SizeHistogram& histogram = trace.histogram;
  require_intact(is_size(histogram.first) && is_size(histogram.width) && !histogram.counts.empty(),
                 "the histogram cannot be right");
}

void figure_fields(Fields& f, CacheRun& run) {
  f.add("policy", run.policy, "Its name");
  f.add("capacity", run.capacity,
        "In entries, or bytes if `in_bytes`; 0 for a policy that never evicts");
  f.add("requests", run.requests, "The trace's length");
  f.add("hits", run.hits, "Requests that built nothing");
  f.derived("misses", [&] { return run.misses(); }, "The others");
  f.add("evictions", run.evictions, "Entries that it gave up");
  f.derived("hit_percent", [&] { return run.hit_percent(); }, "Hits among the requests");
  f.add("belady_hits", run.belady_hits, "The most that any policy could have at this capacity");
  f.derived(
      "gap_to_belady", [&] { return run.gap_to_belady(); }, "In percentage points of hit rate");
  f.derived("regret", [&] { return run.regret(); }, "Its misses over Belady's");
  f.derived(
      "build_ms", [&] { return run.skeletons ? run.skeletons->build_ms : 0; },
      "With `--model`: spent compiling", LeftOutIfEmpty);
}

void cost_fields(Fields& f, SkeletonCosts& costs) {
  f.add("requests", costs.requests, "Fewer than all, if `--build-seconds` ran out");
  f.add("hits", costs.hits, "Among those");
  f.add("build_ms", costs.build_ms, "Spent compiling");
  f.add("least_build_ms", costs.least_build_ms, "A bound on that, for any policy at this capacity",
        LeftOutIfEmpty);
  f.add("peak_bytes", costs.peak_bytes, "Without the weights that skeletons share");
  f.add("final_bytes", costs.final_bytes, "The same at the end");
  f.add("latency", costs.latency, "Of a request: its run, and any compiling", LeftOutIfEmpty,
        [](Fields& g, Latency& latency) {
          g.add("p50_ms", latency.p50_ms, "The median");
          g.add("p90_ms", latency.p90_ms, "The 90th percentile");
          g.add("p99_ms", latency.p99_ms, "The 99th percentile");
        });
  f.add("build_ms_over_time", costs.build_ms_over_time, "At each checkpoint reached");
  f.add("bytes_over_time", costs.bytes_over_time, "At each checkpoint reached");
}

bool run_fits(const CacheRun& run, const TraceSummary& trace) {
  const size_t points = trace.checkpoints.size();
  const auto within = [](int64_t hits, int64_t requests) { return hits >= 0 && hits < requests; };
  const SkeletonCosts costs = run.skeletons.value_or(SkeletonCosts{});
  return run.capacity >= 0 && run.requests == trace.requests &&
         within(run.belady_hits, run.requests) &&
         std::ranges::equal(run.hits_over_time, trace.checkpoints, within) &&
         run.hits == run.hits_over_time.back() && run.resident.size() == trace.popular.size() &&
         std::ranges::all_of(run.resident, [&](const auto& row) { return row.size() == points; }) &&
         costs.bytes_over_time.size() == costs.build_ms_over_time.size() &&
         costs.bytes_over_time.size() <= points;
}

void bucket_fields(Fields& f, BucketReport& buckets) {
  const auto score_fields = [&](Fields& g, RoundingScore& score) {
    g.add("shapes", score.shapes, "Distinct ones, once rounded");
    g.add("hits", score.hits, "Of an LRU cache that starts empty");
    g.derived("hit_percent", [&] { return buckets.hit_percent(score); }, "Hits among the requests");
    g.add("padding_percent", score.padding_percent, "What rounding up adds to the sizes");
  };
  f.add("column", buckets.column, "The one that is rounded");
  f.add("capacity", buckets.capacity, "Of the cache that judges them");
  f.add("requests", buckets.requests, "In the trace's second half, on which they are judged");
  f.add("edges", buckets.edges, "The sizes to round up to, learnt on the first half");
  score_fields(f, buckets.learnt);
  f.add("powers_of_two", buckets.powers_of_two, "The same for rounding to powers of two", Required,
        score_fields);
  f.add("none", buckets.none, "The same with no rounding", Required, score_fields);
}

// The figures of three runs are given again at the top, for scripts.
void advice_fields(Fields& f, CacheResult& result) {
  const auto run_of = [&](std::string_view policy) {
    const CacheRun* run = result.find_run(policy, result.advice ? result.advice->capacity : 0);
    return run != nullptr ? std::optional(*run) : std::nullopt;
  };
  f.add("recommended", result.advice, "With the figures of its run, as in `fixed_rule`", Required,
        [&](Fields& g, CacheAdvice& advice) {
          g.add("policy", advice.policy, "Its name");
          g.add("capacity", advice.capacity, "As in a run");
          g.derived(
              "setting", [&] { return result.setting(); },
              "For `infer --cache` and `InferenceSession`");
          g.add("reasoning", advice.reasoning, "Why, in a few sentences");
          g.add("buckets", advice.buckets, "If they would help much more", LeftOutIfEmpty,
                bucket_fields);
          std::optional<CacheRun> run = run_of(advice.policy);
          if (g.writing() && run) figure_fields(g, *run);
          g.require([&] { return run.has_value(); }, "the recommendation is not among the runs");
        });
  if (f.reading()) return;
  std::optional<CacheRun> fixed_rule = run_of(kFixedRulePolicy);
  std::optional<CacheRun> oracle = run_of(kOraclePolicy);
  f.add("fixed_rule", fixed_rule, "LRU at the recommended capacity", Required, figure_fields);
  f.add("oracle", oracle, "Belady's rule at that capacity", Required, figure_fields);
}

}  // namespace

void add_trace_options(OptionList& list, std::filesystem::path& file, Words& axes,
                       std::string& generator, TraceGeneratorOptions& generation) {
  list.input("trace", file, "TRACE.csv", "A CSV file with the sizes of one request in each row")
      .positional()
      .required("generate")
      .excludes("generate");
  list.add("axes", axes, "The columns that make up a shape").by_default("all but labels");
  list.add("generate", generator, "Make up a trace, in place of a file")
      .set_by([&](const std::string& name) { generator = find_trace_generator(name).name; })
      .one_of(names_in(trace_generators(), &TraceGenerator::name));
  const auto add = [&](const char* name, auto& value, const char* help) {
    list.add(name, value, help).needs("generate").recorded();
  };
  add("requests", generation.requests, "The generated trace's length");
  add("shapes", generation.shapes, "How many shapes recur in it");
  add("skew", generation.skew, "Its Zipf exponent; 0 is uniform");
  add("period", generation.period, "Requests between its scans or drifts");
}

void fields(OptionList& list, CacheOptions& options) {
  add_trace_options(list, options.trace, options.axes, options.generator, options.generation);
  list.output("write-trace", options.write_trace, "FILE.csv", "Store the generated trace")
      .needs("generate");
  list.add("policy", options.policies, "The eviction policies to compare")
      .one_of(names_in(named_policies(), &NamedPolicy::name))
      .by_default("all");
  add_capacity_option(list, options);
  list.add("focus-capacity", options.focus_capacity, "").hidden();
  list.add("buckets", options.buckets, "Learn this many sizes to round up to");
  list.add("column", options.column, "The column to round, if there are several");
  list.add("bucket-capacity", options.bucket_capacity, "Of the LRU cache that judges buckets")
      .needs("buckets")
      .recorded();
  list.input("model", options.model, "MODEL.onnx",
             "Compile this model for each shape, and measure the cost");
  list.add("dim", options.dimensions,
           "Fill a dimension, by SYMBOL or INPUT:AXIS, from a column or with a number")
      .shown_as("COLUMN=DIMENSION")
      .needs("model");
  list.add(
          "max-bytes", "Also limit memory, as with 64MiB",
          [&options](const std::string& size) { options.max_bytes = parse_bytes(size); },
          [&options] {
            return options.max_bytes == 0 ? Words() : OptionList::words_of(options.max_bytes);
          })
      .shown_as("SIZE")
      .needs("model");
  list.add("build-seconds", options.build_seconds, "Stop compiling after this long; 0 never stops")
      .needs("model")
      .recorded();
  list.add("run-seconds", options.run_seconds,
           "Run the model on the shapes for this long; 0 runs none")
      .needs("model");
}

void fields(Fields& f, CacheResult& result) {
  const auto run_fields = [&](Fields& g, CacheRun& run) {
    figure_fields(g, run);
    g.add("skeletons", run.skeletons, "What compiling cost, with `--model`", Required, cost_fields);
    g.add("hits_over_time", run.hits_over_time, "At each checkpoint");
    g.add("resident", run.resident, "For each popular shape, a 1 or a 0 for each checkpoint");
    g.require([&] { return run_fits(run, result.trace); },
              fmt::format("the run of {} at {} cannot be right", run.policy, run.capacity));
  };
  header_fields(f, "cache", result.provenance);
  f.add("trace", result.trace, "What was replayed", Required, trace_fields);
  f.add("runs", result.runs, "Each policy at each capacity", Required, run_fields);
  f.add("baselines", result.baselines, "LRU's and Belady's, where they were not asked for",
        Required, run_fields);
  f.require([&] { return !result.runs.empty(); }, "it has no runs");
  advice_fields(f, result);
  f.add("buckets", result.buckets, "Only with `--buckets`", LeftOutIfEmpty, bucket_fields);
  f.add("model", result.model, "Only with `--model`", LeftOutIfEmpty,
        [](Fields& g, CacheModel& model) {
          g.add("inputs", model.inputs, "Their shapes, by column");
          g.add("shared_weight_bytes", model.shared_weight_bytes, "Packed once for all skeletons");
          g.add("first_build_ms", model.first_build_ms,
                "It also packs the weights, and is part of no run");
          g.add("uncached_build_ms", model.uncached_build_ms, "Of compiling for every request",
                LeftOutIfEmpty);
          g.add("shapes_run", model.shapes_run, "The others' run times are interpolated",
                MayBeMissing);
        });
  f.add("max_bytes", result.max_bytes, "0 for no limit");
  f.add("in_bytes", result.is_in_bytes, "Whether capacities count bytes", LeftOutIfEmpty);
  f.add("lru_curve", result.lru_curve, "LRU at every capacity; empty with `--max-bytes`",
        MayBeMissing, [](Fields& g, HitCurve& curve) {
          g.add("capacities", curve.capacities, "From where one shape fits to where all do");
          g.add("hits", curve.hits, "At each");
          g.require([&] { return curve.hits.size() == curve.capacities.size(); },
                    "LRU's curve lacks some hits");
        });
  f.add("notes", result.notes, "What was assumed or left out");
  if (f.reading()) result.finished = true;
}

}  // namespace assay
