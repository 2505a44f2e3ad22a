#include "experiments/studies/model/infer_study.h"

#include "assay/skeleton/dynamic_skeleton.h"
#include "assay/skeleton/samples.h"
#include "engine/formats/file.h"
#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/runnable_model.h"

namespace assay {
namespace {

// Of the progress bar.
constexpr double kReadingShare = 0.1;

Plan requested_plan(const InferOptions& options, const Graph& graph, Provenance& provenance) {
  Plan plan;
  if (!options.plan.empty()) {
    auto planned = load_as<PrecisionResult>(options.plan);
    if (!planned.arrays_problem.empty()) throw InputError(planned.arrays_problem);
    plan = std::move(planned.report.plan);
    if (plan.model_hash != graph.hash) {
      refuse("{}: the plan was made for another model than {}", options.plan.string(),
             options.model.string());
    }
    located_at(options.plan.string(), [&] { require_inputs_of_plan(planned.graph, graph); });
    provenance.inputs.push_back(
        {"plan", options.plan.string(), content_hash(read_file(options.plan))});
  }
  if (options.algorithm != ConvolutionAlgorithm::Auto) {
    for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
      plan.nodes[node.id].algorithm = options.algorithm;
    });
  }
  return plan;
}

void gather_output(const std::string& name, const std::vector<Tensor>& by_sample,
                   NamedTensors& arrays) {
  const Tensor& first = by_sample.front();
  if (std::ranges::any_of(by_sample,
                          [&](const Tensor& one) { return one.shape() != first.shape(); })) {
    for (size_t i = 0; i < by_sample.size(); ++i)
      arrays[fmt::format("{}/{}", name, i)] = by_sample[i];
    return;
  }
  Shape shape = first.shape();
  shape.insert(shape.begin(), std::ssize(by_sample));
  const Tensor& stacked = arrays[name] = Tensor(first.dtype(), shape);
  for (int64_t i = 0; i < shape[0]; ++i) stacked.row(i).assign(by_sample[i]);
}

// Times each kernel over many runs of one model.
class NodeProfiler {
 public:
  // Takes the graph as imported, and as simplified.
  NodeProfiler(const Graph& graph, const Graph& simplified) {
    for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
      nodes_.resize(std::max<size_t>(nodes_.size(), node.id + 1));
      nodes_[node.id] = {node.id, node.name, node.op};
    });
    for_each_node(simplified.nodes, [&](const Node& host, const Node* /*parent*/) {
      for (const NodeId id : host.fused) nodes_[id].fused_into = host.id;
    });
  }

  void run(const Skeleton& skeleton, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
    const RunWork work = skeleton.work(inputs);
    for (const auto& [id, host] : work.fused_into) nodes_[id].fused_into = host;
    std::map<NodeId, int64_t> macs;  // By kernel.
    for (const auto& [id, layer] : work.layers)
      macs[work.fused_into.contains(id) ? work.fused_into.at(id) : id] += layer.macs;
    for (const auto& [id, ms] : skeleton.profile(inputs, outputs)) {
      Runs& runs = runs_[id];
      runs.ms.push_back(ms);
      if (macs.contains(id)) runs.gflops.push_back(2e-6 * static_cast<double>(macs[id]) / ms);
    }
  }

  ModelProfile finish() const {
    ModelProfile profile{nodes_, {}};
    double total_ms = 0;
    for (const auto& [id, runs] : runs_) {
      NodeProfile& node = id < 0 ? profile.output_copies : profile.nodes[id];
      node.runs = std::ssize(runs.ms);
      node.time_ms = Timing::of(runs.ms).median_ms;
      if (!runs.gflops.empty()) node.gflops = Timing::of(runs.gflops).median_ms;
      node.fused_into.reset();  // Other shapes may have fused it.
      total_ms += node.time_ms * static_cast<double>(node.runs);
    }
    const auto set_share = [&](NodeProfile& node) {
      if (total_ms > 0) node.share = node.time_ms * static_cast<double>(node.runs) / total_ms;
    };
    set_share(profile.output_copies);
    for (NodeProfile& node : profile.nodes) {
      set_share(node);
      // A rewrite's host may itself have been merged into another kernel.
      if (node.fused_into && profile.nodes[*node.fused_into].fused_into) {
        node.fused_into = profile.nodes[*node.fused_into].fused_into;
      }
    }
    return profile;
  }

 private:
  struct Runs {
    std::vector<double> ms;
    std::vector<double> gflops;
  };

  std::vector<NodeProfile> nodes_;
  std::map<NodeId, Runs> runs_;
};

// Runs samples through the cache, timing each once its skeleton is warm.
class TimedRunner {
 public:
  TimedRunner(const CacheChoice& cache, SkeletonBuilder builder,
              std::optional<NodeProfiler> profiler)
      : skeletons_(cache.usable_limit(), cache.make_policy(), std::move(builder)),
        profiler_(std::move(profiler)) {}

  // The outputs are overwritten by the next run.
  const std::vector<Tensor>& run(std::span<const Tensor> inputs) {
    const auto skeleton = skeletons_.skeleton_for(inputs);
    if (skeleton != latest_) {
      latest_ = skeleton;
      outputs_ = skeleton->run(inputs);
    }
    const int64_t stages_built = skeleton->stage_statistics().misses;
    double run_ms = time_run(inputs);
    // A run that had to compile a stage was not warm.
    if (skeleton->stage_statistics().misses != stages_built) run_ms = time_run(inputs);
    runs_ms_.push_back(run_ms);
    if (profiler_) profiler_->run(*skeleton, inputs, outputs_);
    return outputs_;
  }

  void report(InferResult& result) const {
    result.runs = std::ssize(runs_ms_);
    result.time = Timing::of(runs_ms_);
    result.cache = skeletons_.statistics();
    if (profiler_) result.profile = profiler_->finish();
  }

 private:
  double time_run(std::span<const Tensor> inputs) {
    const Stopwatch stopwatch;
    latest_->run_into(inputs, outputs_);
    return stopwatch.elapsed_ms();
  }

  DynamicSkeleton<AnyPolicy> skeletons_;
  std::optional<NodeProfiler> profiler_;
  std::shared_ptr<const Skeleton> latest_;
  std::vector<Tensor> outputs_;
  std::vector<double> runs_ms_;
};

TimedRunner make_runner(Graph graph, const Samples& samples, const CompileOptions& compile,
                        const InferOptions& options) {
  const bool one_shape = std::ranges::all_of(samples.items, [&](const Sample& sample) {
    return sample.layouts == samples.items.front().layouts;
  });
  if (one_shape && !options.profile) {
    // It is compiled once, whatever the cache, so the weights need not outlive their packing.
    return {{"unbounded", {}},
            [only = std::make_shared<Graph>(std::move(graph)),
             compile](std::span<const Layout> inputs) {
              return Skeleton::consuming(std::move(*only), inputs, compile);
            },
            std::nullopt};
  }
  const SkeletonCompiler compiler(graph);
  std::optional<NodeProfiler> profiler;
  if (options.profile) profiler.emplace(graph, compiler.graph());
  return {options.cache, model_builder(compiler, compile), std::move(profiler)};
}

}  // namespace

InferResult run_infer(const InferOptions& options, const Monitor& monitor) {
  if (options.repeat < 1) refuse("the repeat count must be at least 1");
  InferResult result;
  result.provenance = provenance_with(options);
  monitor.report("Reading", 0);
  Graph graph =
      load_runnable_model(options.model, result.provenance, options.samples, options.images);
  const Samples samples = load_samples(graph, options.samples, options.images, result.provenance,
                                       monitor.part(0, kReadingShare), options.sequences);
  result.pictures = samples.pictures;
  result.notes = samples.notes;
  result.notes.insert(result.notes.end(), graph.notes.begin(), graph.notes.end());
  result.samples = std::ssize(samples.items);
  const CompileOptions compile{tuned_target_of(options.run),
                               requested_plan(options, graph, result.provenance)};

  std::vector<std::string> output_names(graph.outputs.size());
  std::ranges::transform(graph.outputs, output_names.begin(),
                         [&](ValueId value) { return graph.values[value].name; });
  TimedRunner runner = make_runner(std::move(graph), samples, compile, options);
  std::vector<std::vector<Tensor>> kept(options.outputs.empty() ? 0 : output_names.size());
  with_threads(compile.target.threads, [&] {
    const Monitor running = monitor.part(kReadingShare, 1);
    const int64_t runs = result.samples * options.repeat;
    for (int64_t run = 0; run < runs; ++run) {
      running.report("Running", static_cast<double>(run) / static_cast<double>(runs));
      const Sample& sample = samples.items[run % result.samples];
      const std::vector<Tensor> inputs = sample.inputs();
      located_at(fmt::format("{} on {}", options.model.string(), sample.origin), [&] {
        const std::vector<Tensor>& outputs = runner.run(inputs);
        for (size_t i = 0; i < kept.size() && run < result.samples; ++i) {
          kept[i].push_back(outputs[i].clone());
        }
      });
    }
  });
  runner.report(result);
  NamedTensors arrays;
  for (size_t i = 0; i < kept.size(); ++i) {
    gather_output(output_names[i], std::exchange(kept[i], {}), arrays);
  }
  if (!options.outputs.empty()) write_npz(options.outputs, arrays);
  return result;
}

Study define_infer() {
  return make_study<InferOptions>({"infer", "Run a model on samples, and time it",
                                   "model.onnx --samples samples.npz --outputs out.npz"},
                                  run_infer);
}

}  // namespace assay
