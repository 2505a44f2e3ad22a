#include "engine/skeleton/input_layouts.h"

#include <fmt/format.h>

#include <algorithm>

namespace assay {
namespace {

std::optional<Shape> declared_shape(const GraphInput& input) {
  if (!input.dimensions) return std::nullopt;
  Shape shape;
  for (const Dimension& dimension : *input.dimensions) {
    if (!dimension.size && !shape.empty()) return std::nullopt;
    shape.push_back(dimension.size.value_or(1));
  }
  return shape;
}

// Such as "Ax3xBxC": a letter for each open extent. An input of open rank gets three.
std::string suggested_shape(const GraphInput& input) {
  constexpr int kLetters = 26;
  std::string text;
  int open = 0;
  for (const Dimension& dimension : input.dimensions.value_or(std::vector<Dimension>(3))) {
    if (!text.empty()) text += 'x';
    text += dimension.size ? std::to_string(*dimension.size)
                           : std::string(1, static_cast<char>('A' + open++ % kLetters));
  }
  return text;
}

}  // namespace

std::string quoted_input_names(const Graph& graph) {
  std::string names;
  for (const GraphInput& input : graph.inputs) {
    names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", graph.values[input.value].name);
  }
  return names;
}

AssumedLayouts assume_layouts(const Graph& graph, const std::map<std::string, Shape>& given) {
  for (const auto& entry : given) {
    if (std::ranges::none_of(graph.inputs, [&](const GraphInput& input) {
          return graph.values[input.value].name == entry.first;
        })) {
      refuse("a shape is given for \"{}\", but the model's inputs are {}", entry.first,
             quoted_input_names(graph));
    }
  }
  AssumedLayouts assumed;
  for (const GraphInput& input : graph.inputs) {
    const Value& value = graph.values[input.value];
    const auto entry = given.find(value.name);
    const auto shape = entry != given.end() ? entry->second : declared_shape(input);
    if (!value.problem.empty()) {
      assumed.notes.push_back(fmt::format("Input \"{}\": {}.", value.name, value.problem));
    } else if (!shape) {
      assumed.notes.push_back(
          fmt::format("Input \"{0}\" is {1}. Samples settle its sizes, as does the command's "
                      "--shape {0}={2}.",
                      value.name, input.format_dimensions(), suggested_shape(input)));
    } else if (!input.accepts(*shape)) {
      refuse("the shape given for \"{}\" is {}, but the model takes {}", value.name,
             format_shape(*shape), input.format_dimensions());
    } else if (entry == given.end() && !shape->empty() && !input.dimensions->front().size) {
      assumed.notes.push_back(
          fmt::format("The open first axis of \"{}\" is taken as 1.", value.name));
    }
    assumed.layouts.emplace_back();
    if (shape && value.problem.empty()) assumed.layouts.back().emplace(input.dtype, *shape);
  }
  return assumed;
}

std::vector<Layout> AssumedLayouts::require_all() const {
  std::vector<Layout> all;
  for (const auto& layout : layouts) {
    if (!layout) refuse("an input's shape is not known. {}", fmt::join(notes, " "));
    all.push_back(*layout);
  }
  return all;
}

}  // namespace assay
