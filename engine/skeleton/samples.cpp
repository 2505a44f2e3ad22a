#include "assay/skeleton/samples.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "assay/formats/file.h"
#include "assay/formats/npy.h"
#include "assay/skeleton/input_layouts.h"

namespace assay {
namespace {

constexpr const char* kLabelsName = "labels";

Tensor with_input_type(const Tensor& array, const GraphInput& input) {
  const bool expected = array.dtype() == input.dtype ||
                        (array.dtype() == DType::Float64 && input.dtype == DType::Float32) ||
                        (array.dtype() == DType::Int32 && input.dtype == DType::Int64);
  if (!expected) {
    refuse("is {}, but the model takes {}", kDTypeNames.name(array.dtype()),
           kDTypeNames.name(input.dtype));
  }
  return array.cast(input.dtype);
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

bool is_array_file(const std::filesystem::path& path) {
  return extension_of(path) == ".npz" || extension_of(path) == ".npy";
}

// Other arrays, which may be of any type, stand as empty ones so that messages can list them.
NamedTensors decode_needed_arrays(const Graph& graph, std::string_view bytes) {
  NamedTensors others;
  NamedTensors arrays = decode_npz(bytes, [&](const std::string& name) {
    const auto is_named = [&](const GraphInput& input) {
      return graph.values[input.value].name == name;
    };
    if (name == kLabelsName || std::ranges::any_of(graph.inputs, is_named)) return true;
    others[name];
    return false;
  });
  arrays.merge(others);
  return arrays;
}

Samples read_sample_file(const Graph& graph, const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  return located_at(path.string(), [&] {
    if (!is_array_file(path)) refuse("samples must be an .npz or .npy file, or a folder of them");
    NamedTensors arrays;
    if (extension_of(path) == ".npz") {
      arrays = decode_needed_arrays(graph, bytes);
    } else if (graph.inputs.size() == 1) {
      arrays[graph.values[graph.inputs[0].value].name] = decode_npy(bytes);
    } else {
      refuse("an .npy holds one array, and the model takes {}: use an .npz",
             quoted_input_names(graph));
    }
    Samples samples = split_samples(graph, arrays, path.string());
    samples.hash = content_hash(bytes);
    return samples;
  });
}

}  // namespace

Samples split_samples(const Graph& graph, const NamedTensors& arrays, const std::string& origin) {
  if (graph.inputs.empty()) refuse("the model takes no inputs");
  Samples samples;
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
    if (samples.items.empty()) samples.items.resize(count);
    if (count != std::ssize(samples.items)) {
      refuse("\"{}\" has {} samples, and the inputs before it have {}", name, count,
             samples.items.size());
    }
    for (int64_t index = 0; index < count; ++index) {
      samples.items[index].inputs.push_back(array.row(index).reshape(shape));
      samples.items[index].origin = fmt::format("{}, sample {}", origin, index);
    }
  }
  if (!labels_are_input && arrays.contains(kLabelsName)) {
    add_labels(arrays.at(kLabelsName), samples.items);
  }
  return samples;
}

Samples read_samples(const Graph& graph, const std::filesystem::path& path) {
  std::error_code not_a_folder;
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(path, not_a_folder)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && is_array_file(entry.path())) files.push_back(entry.path());
  }
  if (not_a_folder) return read_sample_file(graph, path);
  if (files.empty()) refuse("{}: the folder has no .npz or .npy files", path.string());
  std::ranges::sort(files);
  Samples all;
  for (const std::filesystem::path& file : files) {
    Samples part = read_sample_file(graph, file);
    std::ranges::move(part.items, std::back_inserter(all.items));
    all.hash = content_hash(all.hash + part.hash);
  }
  return all;
}

Samples synthetic_samples(std::span<const Layout> layouts, int count, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<float> normal;
  Samples samples{.synthetic = true};
  for (int index = 0; index < count; ++index) {
    Sample sample{{}, {}, fmt::format("synthetic sample {}", index)};
    for (const Layout& layout : layouts) {
      // 0 and 1 are valid as a token, a mask or an index.
      const uint64_t levels = layout.dtype() == DType::UInt8 ? 256 : 2;
      Tensor tensor(DType::Float32, layout.shape());
      for (float& value : tensor.values<float>()) {
        value =
            is_floating(layout.dtype()) ? normal(random) : static_cast<float>(random() % levels);
      }
      sample.inputs.push_back(tensor.cast(layout.dtype()));
    }
    samples.items.push_back(std::move(sample));
  }
  return samples;
}

}  // namespace assay
