#include "experiments/studies/model/infer_study.h"
#include "experiments/studies/runnable_model.h"

namespace assay {
namespace {

void time_share_fields(Fields& f, NodeProfile& node) {
  f.add("time_ms", node.time_ms, "The median over its runs");
  f.add("share", node.share, "Of all kernels' time, from 0 to 1", NullIsInfinite);
}

void node_profile_fields(Fields& f, NodeProfile& node) {
  f.add("id", node.id, "As `assay inspect` gives it");
  f.add("name", node.name, "As in the file");
  f.add("op", node.op, "Its operator");
  f.add("runs", node.runs,
        "In which it had a kernel. 0 if it is folded, fused, a view or never reached");
  time_share_fields(f, node);
  f.add("gflops", node.gflops, "At two operations to a MAC");
  f.add("fused_into", node.fused_into, "The node whose time includes its own", LeftOutIfEmpty);
}

}  // namespace

void fields(OptionList& list, InferOptions& options) {
  add_model_option(list, options.model);
  add_samples_option(list, options.samples).required();
  list.input("plan", options.plan, "RESULT.json",
             "Apply a saved precision result of this very model");
  list.add("algorithm", options.algorithm, "Force a convolution algorithm wherever it applies")
      .recorded();
  list.add("repeat", options.repeat, "Go through the samples this many times").recorded();
  list.add("profile", options.profile, "Also time each node, in runs of their own");
  list.add(
          "cache", "How to keep compiled shapes, as assay cache recommends",
          [&options](const std::string& word) { options.cache = CacheChoice::parse(word); },
          [&options] { return Words{options.cache.word()}; })
      .shown_as("POLICY:CAPACITY");
  fields(list, options.images);
  fields(list, options.sequences);
  list.output(
      "outputs", options.outputs, "OUT.npz",
      "Store each output by name, with a first axis for the samples, or as NAME/i if shapes vary");
}

void fields(Fields& f, InferResult& result) {
  header_fields(f, "infer", result.provenance);
  f.add("samples", result.samples, "How many there were");
  f.add("runs", result.runs, "How many were timed");
  f.add("median_ms", result.time.median_ms, "For one sample, warm, from inputs to outputs");
  f.add("noise_ms", result.time.noise_ms, "Its standard error");
  f.add("cache", result.cache, "Of compiled models", Required,
        [](Fields& g, CacheStatistics& cache) {
          g.add("hits", cache.hits, "Runs that compiled nothing");
          g.add("misses", cache.misses, "Runs that had to compile");
          g.add("evictions", cache.evictions, "As `--cache` has it");
          g.add("bytes", cache.bytes, "That it held at the end");
          g.add("build_ms", cache.build_ms, "Spent compiling");
        });
  f.add("notes", result.notes, "Sentences on how the samples and the model were prepared");
  picture_fields(f, result.pictures);
  if (f.describing() || f.has("nodes")) result.profile.emplace();
  if (!result.profile) return;
  f.add("nodes", result.profile->nodes, "Only with `--profile`", Required, node_profile_fields);
  f.add("output_copies", result.profile->output_copies,
        "Only with `--profile`: putting outputs in row-major order", Required, time_share_fields);
}

}  // namespace assay
