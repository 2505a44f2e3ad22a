#include "assay/skeleton/samples.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "assay/skeleton/skeleton.h"
#include "engine/core/resource_limits.h"
#include "engine/core/transformed.h"
#include "engine/skeleton/input_layouts.h"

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

ArrayReader& array_for(const Graph& graph, ArrayReaders& arrays, const std::string& name) {
  if (const auto array = arrays.find(name); array != arrays.end()) return array->second;
  std::string present;
  for (const auto& entry : arrays) {
    present += fmt::format("{}\"{}\"", present.empty() ? "" : ", ", entry.first);
  }
  refuse("there is no array named \"{}\": the file has {}, and the model takes {}", name,
         present.empty() ? "none" : present, quoted_input_names(graph));
}

// The rows of one array, as one of the model's inputs takes them.
struct InputRows {
  const GraphInput* input;
  const std::string* name;
  ArrayReader* array;
  Shape shape{};

  template <class Action>
  auto named(const Action& action) const {
    try {
      return action();
    } catch (const InputError& error) {
      refuse("\"{}\" {}", *name, error.what());
    }
  }

  Tensor next() const {
    const Tensor row = located_at(fmt::format("\"{}\"", *name), [&] { return array->next_row(); });
    return named([&] { return with_input_type(row, *input).reshape(shape); });
  }
};

std::vector<InputRows> match_inputs(const Graph& graph, ArrayReaders& arrays) {
  if (graph.inputs.empty()) refuse("the model takes no inputs");
  std::vector<InputRows> matched;
  for (const GraphInput& input : graph.inputs) {
    const std::string& name = graph.values[input.value].name;
    InputRows& rows =
        matched.emplace_back(InputRows{&input, &name, &array_for(graph, arrays, name)});
    const Shape& whole = rows.array->shape();
    rows.shape = rows.named([&] { return require_sample_shape(whole, input); });
    if (whole[0] == 0) refuse("\"{}\" is {}, which holds no samples", name, format_shape(whole));
    // An array with an empty axis takes no bytes, whatever its first axis claims.
    if (whole[0] > kMaxSamplesInFile) {
      refuse("\"{}\" has {} samples, past the limit of {} in a file", name, whole[0],
             kMaxSamplesInFile);
    }
    if (const int64_t before = matched.front().array->shape()[0]; whole[0] != before) {
      refuse("\"{}\" has {} samples, and the inputs before it have {}", name, whole[0], before);
    }
  }
  return matched;
}

// Null if there are none, or the model takes them as an input.
ArrayReader* find_labels(ArrayReaders& arrays, const std::vector<InputRows>& inputs) {
  const auto found = arrays.find(kLabelsName);
  if (found == arrays.end()) return nullptr;
  ArrayReader* labels = &found->second;
  if (std::ranges::count(inputs, labels, &InputRows::array) > 0) return nullptr;
  const int64_t count = inputs.front().array->shape()[0];
  if (labels->shape().empty() || labels->shape()[0] != count) {
    refuse("\"labels\" is {}, for {} samples", format_shape(labels->shape()), count);
  }
  return labels;
}

// To leave out such an array would give other outputs than its maker expects.
void require_spare(const Graph& graph, const std::string& name, const Shape& shape) {
  for (const Value& value : graph.values) {
    if (!value.constant || value.name != name) continue;
    refuse("\"{}\" is a constant of the model, and cannot be given: the model takes {}", name,
           quoted_input_names(graph));
  }
  const auto is_output = [&](ValueId value) { return graph.values[value].name == name; };
  if (std::ranges::any_of(graph.outputs, is_output)) return;
  for (const Value& value : graph.values) {
    if (!could_replace_default(shape, value)) continue;
    refuse(
        "the model has no input \"{0}\", but the array would fit \"{1}\", which has a default: "
        "rename it \"{1}\", or remove it",
        name, value.name);
  }
}

std::vector<std::string> notes_on_spare_arrays(const Graph& graph, const ArrayReaders& arrays,
                                               const std::vector<InputRows>& inputs) {
  std::vector<std::string> notes;
  for (const auto& [name, array] : arrays) {
    if (name == kLabelsName || std::ranges::count(inputs, &array, &InputRows::array) > 0) continue;
    require_spare(graph, name, array.shape());
    notes.push_back(
        fmt::format("The array \"{}\" is not used: the model has no such input.", name));
  }
  return notes;
}

std::vector<int64_t> next_classes(ArrayReader& labels) {
  const std::vector<double> given =
      located_at("\"labels\"", [&] { return labels.next_row().to_vector<double>(); });
  return transformed(given, [](double label) {
    const bool is_class = label >= 0 && label <= INT32_MAX && label == std::floor(label);
    return is_class ? static_cast<int64_t>(label) : -1;
  });
}

}  // namespace

bool could_replace_default(const Shape& shape, const Value& value) {
  if (!value.is_default || !value.constant || shape.empty() || shape[0] == 0) return false;
  Shape row(shape.begin() + 1, shape.end());
  if (row.size() < value.constant->shape().size()) row.insert(row.begin(), 1);
  return row == value.constant->shape();
}

Sample Sample::of(std::vector<Tensor> inputs, std::string origin) {
  std::vector<Layout> layouts = layouts_of(inputs);
  return {[held = std::move(inputs)] { return held; }, std::move(layouts), {}, std::move(origin)};
}

Samples split_samples(const Graph& graph, const NamedTensors& arrays, const std::string& origin) {
  ArrayReaders readers;
  for (const auto& [name, array] : arrays) readers.emplace(name, array);
  return split_samples(graph, std::move(readers), origin, nullptr, {});
}

Samples split_samples(const Graph& graph, ArrayReaders arrays, const std::string& origin,
                      const std::shared_ptr<TensorStore>& store, const Monitor& monitor) {
  const std::vector<InputRows> matched = match_inputs(graph, arrays);
  ArrayReader* labels = find_labels(arrays, matched);
  const int64_t count = matched.front().array->shape()[0];
  Samples samples{.notes = notes_on_spare_arrays(graph, arrays, matched)};
  samples.items.reserve(count);
  for (int64_t index = 0; index < count; ++index) {
    monitor.report("Reading", static_cast<double>(index) / static_cast<double>(count));
    const std::vector<Tensor> inputs = transformed(matched, &InputRows::next);
    Sample& sample =
        samples.items.emplace_back(Sample::of(inputs, fmt::format("{}, sample {}", origin, index)));
    if (store)
      sample.inputs = [store, ticket = store->keep(inputs)] { return store->fetch(ticket); };
    if (labels != nullptr) sample.labels = next_classes(*labels);
  }
  return samples;
}

Samples synthetic_samples(std::span<const Layout> layouts, int count, uint64_t seed) {
  // Nothing but a model's word vouches for these sizes.
  const auto most_bytes = static_cast<int64_t>(memory_cap(size_t{1} << 31));
  int64_t bytes = 0;
  for (const Layout& layout : layouts) bytes += layout.bytes() * count;
  if (bytes > most_bytes) {
    refuse("{} synthetic samples would take more than {} MiB: give real samples", count,
           most_bytes >> 20);
  }
  std::mt19937_64 random(seed);
  std::normal_distribution<float> normal;
  Samples samples{.synthetic = true};
  for (int index = 0; index < count; ++index) {
    std::vector<Tensor> inputs = transformed(layouts, [&](const Layout& layout) {
      // 0 and 1 are valid as a token, a mask or an index.
      const uint64_t choices = layout.dtype() == DType::UInt8 ? 256 : 2;
      Tensor tensor(DType::Float32, layout.shape());
      for (float& value : tensor.values<float>()) {
        value =
            is_floating(layout.dtype()) ? normal(random) : static_cast<float>(random() % choices);
      }
      return tensor.cast(layout.dtype());
    });
    samples.items.push_back(
        Sample::of(std::move(inputs), fmt::format("synthetic sample {}", index)));
  }
  return samples;
}

}  // namespace assay
