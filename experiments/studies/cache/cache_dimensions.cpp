#include "experiments/studies/cache/cache_dimensions.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "engine/formats/table_words.h"

namespace assay {
namespace {

std::string axis_place(const Graph& graph, const GraphInput& input, size_t axis) {
  return fmt::format("{}:{}", graph.values[input.value].name, axis);
}

// Empty for an axis of fixed size.
std::string axis_symbol(const Graph& graph, const GraphInput& input, size_t axis) {
  const Dimension& dimension = (*input.dimensions)[axis];
  if (dimension.size) return {};
  return dimension.symbol.empty() ? axis_place(graph, input, axis) : dimension.symbol;
}

bool is_width_and_height(std::string_view first, std::string_view second) {
  return is_one_of(first, {"w", "width", "cols", "columns"}) &&
         is_one_of(second, {"h", "height", "rows"});
}

bool counts_a_batch(const std::string& column) {
  return lower_case(column).find("batch") != std::string::npos ||
         is_one_of(column, {"n", "bs", "count", "images", "items", "rows", "samples"});
}

}  // namespace

std::vector<OpenDimension> open_dimensions(const Graph& graph) {
  std::vector<OpenDimension> open;
  for (const GraphInput& input : graph.inputs) {
    if (!input.dimensions) {
      refuse("input \"{}\" does not say how many axes it has", graph.values[input.value].name);
    }
    for (size_t axis = 0; axis < input.dimensions->size(); ++axis) {
      const std::string symbol = axis_symbol(graph, input, axis);
      if (symbol.empty()) continue;
      auto known = std::ranges::find(open, symbol, &OpenDimension::symbol);
      if (known == open.end()) known = open.insert(known, {symbol, axis_place(graph, input, axis)});
      if (axis == 0) known->is_batch = true;
    }
  }
  if (open.empty()) {
    refuse("the model's inputs have fixed shapes, so one skeleton serves every request");
  }
  return open;
}

std::vector<std::string> guess_dimension_sources(const std::vector<OpenDimension>& dimensions,
                                                 std::vector<std::string> columns) {
  const size_t column_count = columns.size();
  std::vector<std::string> sources(dimensions.size());
  std::vector<size_t> unfilled;
  for (size_t i = 0; i < sources.size(); ++i) {
    const auto named = std::ranges::find(columns, lower_case(dimensions[i].symbol), lower_case);
    if (named != columns.end()) {
      sources[i] = *named;
      columns.erase(named);
    } else if (dimensions[i].is_batch) {
      sources[i] = "1";
    } else {
      unfilled.push_back(i);
    }
  }
  // With only batches open, one of them is what varies.
  if (unfilled.empty() && columns.size() == column_count && !sources.empty()) {
    sources.front() = column_count == 1 && counts_a_batch(columns[0]) ? columns[0] : "";
    return sources;
  }
  if (columns.size() == 2 && is_width_and_height(columns[0], columns[1]))
    std::swap(columns[0], columns[1]);
  // An image has its height before its width in every layout. Other columns' order shows nothing.
  const bool is_evident =
      columns.size() == 1 || (columns.size() == 2 && is_width_and_height(columns[1], columns[0]));
  for (size_t i = 0; is_evident && unfilled.size() == columns.size() && i < columns.size(); ++i) {
    sources[unfilled[i]] = columns[i];
  }
  return sources;
}

DimensionBinding::DimensionBinding(const Graph& graph, const std::vector<std::string>& columns,
                                   const std::vector<std::string>& rules)
    : open_(open_dimensions(graph)) {
  for (const GraphInput& input : graph.inputs) {
    for (size_t axis = 0; axis < input.dimensions->size(); ++axis) {
      const std::optional<int64_t> size = (*input.dimensions)[axis].size;
      axes_.push_back({inputs_.size(), axis_place(graph, input, axis),
                       axis_symbol(graph, input, axis),
                       size ? std::optional(Source{size}) : std::nullopt});
    }
    inputs_.push_back({graph.values[input.value].name, input.dtype});
  }

  for (const std::string& rule : rules) {
    located_at("--dim " + rule, [&] { apply(rule, columns); });
  }
  for (const std::string& column : columns) fill(column, {.column = column});
  for (const OpenDimension& dimension : open_) {
    if (dimension.is_batch) fill(dimension.symbol, {.size = 1});
  }
  for (const std::string& column : columns) {
    const std::optional<Source> source = Source{.column = column};
    if (std::ranges::count(axes_, source, &Axis::source) > 0) used_columns_.push_back(column);
  }

  const std::string unfilled = list_open_axes(true);
  if (!unfilled.empty() || used_columns_.empty()) {
    refuse(
        "no column fills {}. The trace has {}: say where each goes with --dim COLUMN=SYMBOL or "
        "--dim COLUMN=INPUT:AXIS",
        unfilled.empty() ? list_open_axes(false) : unfilled, fmt::join(columns, ", "));
  }
}

Trace DimensionBinding::used_part_of(const Trace& trace) const {
  const size_t width = used_columns_.size();
  Trace used{used_columns_, std::vector<int64_t>(trace.requests() * width)};
  for (size_t column = 0; column < width; ++column) {
    const size_t from = trace.column_index(used_columns_[column]);
    for (size_t request = 0; request < trace.requests(); ++request) {
      used.sizes[request * width + column] = trace.row(request)[from];
    }
  }
  return used;
}

std::vector<Layout> DimensionBinding::layouts(std::span<const int64_t> row) const {
  std::vector<Shape> shapes(inputs_.size());
  for (const Axis& axis : axes_) {
    const Source& source = *axis.source;
    shapes[axis.input].push_back(
        source.size ? *source.size
                    : row[std::ranges::find(used_columns_, source.column) - used_columns_.begin()]);
  }
  std::vector<Layout> layouts;
  layouts.reserve(shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) layouts.emplace_back(inputs_[i].dtype, shapes[i]);
  return layouts;
}

std::vector<std::string> DimensionBinding::describe() const {
  std::vector<GraphInput> filled(inputs_.size(), {.dimensions = std::vector<Dimension>()});
  for (const Axis& axis : axes_) {
    filled[axis.input].dimensions->push_back({axis.source->size, axis.source->column});
  }
  std::vector<std::string> lines(inputs_.size());
  for (size_t i = 0; i < lines.size(); ++i) {
    lines[i] = inputs_[i].name + ": " + filled[i].format_dimensions();
  }
  return lines;
}

void DimensionBinding::apply(const std::string& rule, const std::vector<std::string>& columns) {
  const size_t equals = rule.find('=');
  if (equals == std::string::npos || equals + 1 == rule.size()) {
    refuse("write it as COLUMN=SYMBOL or COLUMN=INPUT:AXIS");
  }
  const std::string from = rule.substr(0, equals);
  const std::string to = rule.substr(equals + 1);

  if (from.empty()) refuse("choose the column, or the number, that fills {}", to);

  Source source{.column = from};
  if (std::ranges::count(columns, from) == 0) {
    int64_t size = 0;
    const char* end = from.data() + from.size();
    if (std::from_chars(from.data(), end, size).ptr != end || size < 1) {
      refuse("the trace has no column \"{}\": choose from {}, or give a size", from,
             fmt::join(columns, ", "));
    }
    source = {.size = size};
  }
  const auto axis = std::ranges::find_if(axes_, [&](const Axis& candidate) {
    return !candidate.symbol.empty() && (candidate.symbol == to || candidate.place == to);
  });
  if (axis == axes_.end()) {
    refuse("the model has no open dimension \"{}\": choose from {}", to, list_open_axes(false));
  }
  if (axis->source && axis->source != source) refuse("another --dim already fills {}", to);
  fill(axis->symbol, source);
}

void DimensionBinding::fill(const std::string& symbol, const Source& source) {
  for (Axis& axis : axes_) {
    if (axis.symbol == symbol && !axis.source) axis.source = source;
  }
}

std::string DimensionBinding::list_open_axes(bool only_unfilled) const {
  std::vector<std::string> names;
  for (const Axis& axis : axes_) {
    if (axis.symbol.empty() || (only_unfilled && axis.source)) continue;
    names.push_back(axis.symbol == axis.place ? axis.place
                                              : fmt::format("{} ({})", axis.symbol, axis.place));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace assay
