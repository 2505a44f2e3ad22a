#include <onnx/onnx_pb.h>

#include <set>

#include "assay/core/timing.h"
#include "assay/onnx/import.h"
#include "assay/skeleton/dynamic_skeleton.h"
#include "engine/formats/file.h"
#include "engine/onnx/graph_proto.h"
#include "engine/onnx/model_files.h"
#include "engine/skeleton/decoder.h"
#include "experiments/python/module.h"
#include "experiments/studies/cache/cache_choice.h"
#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/runnable_model.h"
#include "experiments/studies/study.h"

namespace assay::python {
namespace {

Json describe_port(const onnx::ValueInfoProto& port) {
  const onnx::TypeProto::Tensor& type = port.type().tensor_type();
  Json shape = type.has_shape() ? Json::array() : Json();
  for (const auto& axis : type.shape().dim()) {
    if (axis.has_dim_value() && axis.dim_value() >= 0) {
      shape.push_back(axis.dim_value());
    } else {
      shape.push_back(axis.dim_param().empty() ? Json() : Json(axis.dim_param()));
    }
  }
  return {{"name", port.name()}, {"element", type.elem_type()}, {"shape", shape}};
}

// What the file says of itself. A Graph has less: it holds float16 as float32, and no metadata.
std::string describe_model(const std::string& source, bool is_path) {
  onnx::ModelProto model;
  if (is_path) {
    // Not as an input, which would keep a study on another thread from writing it.
    const std::string bytes = read_output_file(source);
    located_at(source, [&] { parse_model(bytes, model); });
  } else {
    parse_model(source, model);
  }
  const onnx::GraphProto& graph = model.graph();
  std::set<std::string> constants;
  for (const auto& tensor : graph.initializer()) constants.insert(tensor.name());
  Json json{{"inputs", Json::array()}, {"defaults", Json::array()}, {"outputs", Json::array()}};
  for (const auto& input : graph.input()) {
    const bool has_default = constants.contains(input.name());
    if (has_default && model.ir_version() <= kLastIrWithoutDefaults) continue;
    json[has_default ? "defaults" : "inputs"].push_back(describe_port(input));
  }
  for (const auto& output : graph.output()) json["outputs"].push_back(describe_port(output));
  Json custom = Json::object();
  for (const auto& entry : model.metadata_props()) custom[entry.key()] = entry.value();
  json["metadata"] = {{"producer_name", model.producer_name()},
                      {"graph_name", graph.name()},
                      {"graph_description", graph.doc_string()},
                      {"domain", model.domain()},
                      {"description", model.doc_string()},
                      {"version", model.model_version()},
                      {"custom_metadata_map", custom}};
  return format_result(json);
}

Plan plan_for(const Graph& graph, const Outcome& outcome) {
  const auto& planned = outcome.as<PrecisionResult>();
  if (!planned.arrays_problem.empty()) throw InputError(planned.arrays_problem);
  if (planned.report.plan.model_hash != graph.hash) refuse("the plan was made for another model");
  require_inputs_of_plan(planned.graph, graph);
  return planned.report.plan;
}

// What one sequence of tokens keeps between its steps, by cache pair.
struct KeptCache {
  std::vector<Tensor> tensors;
  std::vector<Tensor> rooms;
};

// A model with one choice of the defaults that are given. Many threads may run it at once.
class Engine {
 public:
  Engine(const SkeletonCompiler& model, const CompileOptions& options, const CacheChoice& cache,
         std::string model_hash)
      : hash(std::move(model_hash)),
        skeletons_(cache.usable_limit(), cache.make_policy(), model_builder(model, options)) {
    const Graph& graph = model.graph();
    for (const GraphInput& input : graph.inputs) {
      inputs_.emplace_back(graph.values[input.value].name, input.dtype);
    }
    for (const auto& [past, present] : cache_pairs(graph)) {
      const auto input = std::ranges::find(graph.inputs, past, &GraphInput::value);
      const auto output = std::ranges::find(graph.outputs, present);
      cache_places.emplace_back(input - graph.inputs.begin(), output - graph.outputs.begin());
      cache_names.emplace_back(graph.values[past].name);
    }
    if (cache_places.empty()) return;
    decoder_.emplace(model, options, [this](auto inputs) { return skeletons_.run(inputs); });
  }

  // Gives new arrays, or None unless `feed` is a dict of just the inputs, as contiguous arrays of
  // their types. The usual call so runs almost no Python, and the caller deals with any other.
  py::object run(py::handle feed) {
    const std::optional<std::vector<Tensor>> inputs = tensors_from(feed);
    if (!inputs) return py::none();
    std::vector<Tensor> outputs;
    {
      const py::gil_scoped_release released;
      outputs = decoder_ ? decoder_->run(*inputs) : skeletons_.run(*inputs);
    }
    py::list arrays(outputs.size());
    for (size_t index = 0; index < outputs.size(); ++index) {
      arrays[index] = maker_.array_from(std::move(outputs[index]));
    }
    return arrays;
  }

  // One step of a sequence, which gives the outputs at `places`. `feed` has contiguous arrays of
  // the inputs' types, for all but those of the cache that `kept` has.
  py::list extend(KeptCache& kept, const py::dict& feed, const std::vector<size_t>& places) {
    std::vector<Tensor> inputs(inputs_.size());
    for (size_t pair = 0; pair < kept.tensors.size(); ++pair) {
      inputs[cache_places.at(pair).first] = kept.tensors[pair];
    }
    for (size_t index = 0; index < inputs.size(); ++index) {
      const auto& [name, dtype] = inputs_[index];
      if (feed.contains(name)) inputs[index] = tensor_from(feed[name], dtype).value();
    }
    std::vector<Tensor> outputs;
    {
      const py::gil_scoped_release released;
      kept.rooms.resize(cache_places.size());
      outputs = decoder_.value().run(inputs, kept.rooms);
      kept.tensors.clear();
      for (const auto& [input, output] : cache_places) {
        kept.tensors.push_back(outputs[output]);
        if (std::ranges::count(places, output) > 0) outputs[output] = outputs[output].clone();
      }
    }
    py::list arrays;
    for (const size_t place : places) arrays.append(maker_.array_from(outputs.at(place)));
    return arrays;
  }

  // Of one run with nothing around it, which is what a call's overhead is measured against.
  double bare_run_ms(py::handle feed) {
    const std::vector<Tensor> inputs = tensors_from(feed).value();
    const std::shared_ptr<const Skeleton> skeleton = skeletons_.skeleton_for(inputs);
    std::vector<Tensor> outputs = skeleton->make_outputs();
    const Stopwatch stopwatch;
    skeleton->run_into(inputs, outputs);
    return stopwatch.elapsed_ms();
  }

  int64_t compiled() const {
    return skeletons_.statistics().misses + (decoder_ ? decoder_->compile_count() : 0);
  }

  const std::string hash;
  // For each cache pair: its places among the inputs and the outputs, and the input's name.
  std::vector<std::pair<size_t, size_t>> cache_places;
  std::vector<std::string> cache_names;

 private:
  std::optional<std::vector<Tensor>> tensors_from(py::handle feed) const {
    if (!PyDict_CheckExact(feed.ptr()) || py::len(feed) != inputs_.size()) return std::nullopt;
    std::vector<Tensor> tensors;
    tensors.reserve(inputs_.size());
    for (const auto& [name, dtype] : inputs_) {
      PyObject* array = PyDict_GetItem(feed.ptr(), name.ptr());
      std::optional<Tensor> tensor = array != nullptr ? tensor_from(array, dtype) : std::nullopt;
      if (!tensor) return std::nullopt;
      tensors.push_back(std::move(*tensor));
    }
    return tensors;
  }

  std::vector<std::pair<py::str, DType>> inputs_;
  ArrayMaker maker_;
  DynamicSkeleton<AnyPolicy> skeletons_;
  std::optional<Decoder> decoder_;
};

std::unique_ptr<Engine> open_engine(const std::string& source, bool is_path,
                                    const std::set<std::string>& given, const Outcome* plan,
                                    int threads, const std::string& cache) {
  const py::gil_scoped_release released;
  const CacheChoice choice =
      located_at("cache=" + cache, [&] { return CacheChoice::parse(cache); });
  Graph graph = is_path ? import_onnx(source, given) : decode_onnx(source, given);
  CompileOptions options{tuned_target_of({.threads = threads}),
                         plan != nullptr ? plan_for(graph, *plan) : Plan()};
  options.target.noise_seed.reset();  // A deployed sampler must not repeat itself.
  std::string hash = graph.hash;
  const SkeletonCompiler model(std::move(graph));
  const py::gil_scoped_acquire held;
  return std::make_unique<Engine>(model, options, choice, std::move(hash));
}

}  // namespace

void bind_engine(py::module_& module) {
  module.def("describe_model", describe_model, py::call_guard<py::gil_scoped_release>());
  py::class_<KeptCache>(module, "KeptCache").def(py::init());
  py::class_<Engine>(module, "Engine")
      .def(py::init(&open_engine))
      .def_readonly("hash", &Engine::hash)
      .def_property_readonly("compiled", &Engine::compiled)
      .def_readonly("cache_places", &Engine::cache_places)
      .def_readonly("cache_names", &Engine::cache_names)
      .def("run", &Engine::run)
      .def("extend", &Engine::extend)
      .def("bare_run_ms", &Engine::bare_run_ms);
}

}  // namespace assay::python
