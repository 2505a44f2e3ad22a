#include "assay/skeleton/samples.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "assay/skeleton/input_layouts.h"
#include "assay/skeleton/skeleton.h"

namespace assay {
namespace {

bool is_integer_type(DType dtype) { return !is_floating(dtype) && dtype != DType::Bool; }

Tensor with_input_type(const Tensor& array, const GraphInput& input) {
  if (array.dtype() == input.dtype) return array;
  const bool integers = is_integer_type(array.dtype()) && is_integer_type(input.dtype);
  if (!integers && !(is_floating(array.dtype()) && is_floating(input.dtype))) {
    refuse("is {}, but the model takes {}", kDTypeNames.name(array.dtype()),
           kDTypeNames.name(input.dtype));
  }
  Tensor converted = array.cast(input.dtype);
  if (integers && converted.to_vector<double>() != array.to_vector<double>()) {
    refuse("has values that do not fit in the model's {}", kDTypeNames.name(input.dtype));
  }
  return converted;
}

// The shape of one sample in an array of `shape`, if the input takes it.
std::optional<Shape> sample_shape(Shape shape, const GraphInput& input) {
  if (shape.empty()) return std::nullopt;
  if (input.dimensions && input.dimensions->size() == shape.size()) {
    shape[0] = 1;
  } else {
    shape.erase(shape.begin());
  }
  return input.accepts(shape) ? std::optional(shape) : std::nullopt;
}

Shape require_sample_shape(const Shape& shape, const GraphInput& input) {
  if (const auto fitting = sample_shape(shape, input)) return *fitting;
  Shape channels_first = shape;
  if (shape.size() >= 4)
    std::rotate(channels_first.end() - 3, channels_first.end() - 1, channels_first.end());
  const char* hint =
      sample_shape(channels_first, input) ? "channels last?" : "the first axis counts samples";
  refuse("is {}, but the model takes {} ({})", format_shape(shape), input.format_dimensions(),
         hint);
}

const Tensor& array_for(const Graph& graph, const NamedTensors& arrays, const std::string& name) {
  if (const auto array = arrays.find(name); array != arrays.end()) return array->second;
  std::string present;
  for (const auto& entry : arrays) {
    present += fmt::format("{}\"{}\"", present.empty() ? "" : ", ", entry.first);
  }
  refuse("there is no array named \"{}\": the file has {}, and the model takes {}", name,
         present.empty() ? "none" : present, quoted_input_names(graph));
}

void add_labels(const Tensor& labels, std::vector<Sample>& items) {
  if (labels.rank() == 0 || labels.shape()[0] != std::ssize(items)) {
    refuse("\"labels\" is {}, for {} samples", format_shape(labels.shape()), items.size());
  }
  for (int64_t index = 0; index < std::ssize(items); ++index) {
    for (const double label : labels.row(index).to_vector<double>()) {
      const bool is_class = label >= 0 && label <= INT32_MAX && label == std::floor(label);
      items[index].labels.push_back(is_class ? static_cast<int64_t>(label) : -1);
    }
  }
}

}  // namespace

Sample Sample::of(std::vector<Tensor> inputs, std::string origin) {
  std::vector<Layout> layouts = layouts_of(inputs);
  return {[held = std::move(inputs)] { return held; }, std::move(layouts), {}, std::move(origin)};
}

Samples split_samples(const Graph& graph, const NamedTensors& arrays, const std::string& origin) {
  if (graph.inputs.empty()) refuse("the model takes no inputs");
  std::vector<std::vector<Tensor>> inputs;  // By sample.
  bool labels_are_input = false;
  for (const GraphInput& input : graph.inputs) {
    const std::string& name = graph.values[input.value].name;
    labels_are_input = labels_are_input || name == kLabelsName;
    Tensor array = array_for(graph, arrays, name);
    Shape shape;
    try {
      shape = require_sample_shape(array.shape(), input);
      array = with_input_type(array, input).contiguous();
    } catch (const InputError& error) {
      refuse("\"{}\" {}", name, error.what());
    }
    const int64_t count = array.shape()[0];
    if (count == 0)
      refuse("\"{}\" is {}, which holds no samples", name, format_shape(array.shape()));
    // An array with an empty axis takes no bytes, whatever its first axis claims.
    if (count > kMaxSamplesInFile) {
      refuse("\"{}\" has {} samples, past the limit of {} in a file", name, count,
             kMaxSamplesInFile);
    }
    if (inputs.empty()) inputs.resize(count);
    if (count != std::ssize(inputs)) {
      refuse("\"{}\" has {} samples, and the inputs before it have {}", name, count, inputs.size());
    }
    for (int64_t index = 0; index < count; ++index) {
      inputs[index].push_back(array.row(index).reshape(shape));
    }
  }
  Samples samples;
  samples.items.reserve(inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    samples.items.push_back(
        Sample::of(std::move(inputs[index]), fmt::format("{}, sample {}", origin, index)));
  }
  if (!labels_are_input && arrays.contains(kLabelsName)) {
    add_labels(arrays.at(kLabelsName), samples.items);
  }
  return samples;
}

Samples synthetic_samples(std::span<const Layout> layouts, int count, uint64_t seed) {
  // Nothing but a model's word vouches for these sizes.
  constexpr int64_t kMostSyntheticBytes = int64_t{1} << 31;
  int64_t bytes = 0;
  for (const Layout& layout : layouts) bytes += layout.bytes() * count;
  if (bytes > kMostSyntheticBytes) {
    refuse("{} synthetic samples would take more than {} GiB: give real samples", count,
           kMostSyntheticBytes >> 30);
  }
  std::mt19937_64 random(seed);
  std::normal_distribution<float> normal;
  Samples samples{.synthetic = true};
  for (int index = 0; index < count; ++index) {
    std::vector<Tensor> inputs;
    inputs.reserve(layouts.size());
    for (const Layout& layout : layouts) {
      // 0 and 1 are valid as a token, a mask or an index.
      const uint64_t levels = layout.dtype() == DType::UInt8 ? 256 : 2;
      Tensor tensor(DType::Float32, layout.shape());
      for (float& value : tensor.values<float>()) {
        value =
            is_floating(layout.dtype()) ? normal(random) : static_cast<float>(random() % levels);
      }
      inputs.push_back(tensor.cast(layout.dtype()));
    }
    samples.items.push_back(
        Sample::of(std::move(inputs), fmt::format("synthetic sample {}", index)));
  }
  return samples;
}

}  // namespace assay
