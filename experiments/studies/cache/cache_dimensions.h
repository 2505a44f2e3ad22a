#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "assay/graph/graph.h"
#include "engine/formats/trace.h"

namespace assay {

/// A size that a model leaves open. Axes that share a symbol are one dimension.
struct OpenDimension {
  std::string symbol;     ///< Its place, if the model gives it no name.
  std::string place;      ///< The first axis that has it, as INPUT:AXIS.
  bool is_batch = false;  ///< It is some input's first axis.
};

/// Throws InputError if there are none, or if an input's rank is open too.
std::vector<OpenDimension> open_dimensions(const Graph& graph);

/// For each dimension, the column that evidently fills it, "1" for a batch, or else nothing.
/// Columns go by name, or where only one column and one dimension are left, or a height and a
/// width. A batch takes only a column that is named like one, and never a length.
std::vector<std::string> guess_dimension_sources(const std::vector<OpenDimension>& dimensions,
                                                 std::vector<std::string> columns);

/// How a trace's columns fill a model's open dimensions.
class DimensionBinding {
 public:
  /// Each of `rules` is COLUMN=SYMBOL or COLUMN=INPUT:AXIS, where a number may stand for COLUMN.
  /// Any other dimension takes the column that has its symbol's name, or else 1 if it is a first
  /// axis. Axes that share a symbol share a size.
  ///
  /// Throws an InputError, which lists the open dimensions, for a rule that fits nothing, a
  /// dimension left open, or a model that takes no column at all.
  DimensionBinding(const Graph& graph, const std::vector<std::string>& columns,
                   const std::vector<std::string>& rules);

  /// The columns that the model takes. Requests that differ only in others share a skeleton.
  Trace used_part_of(const Trace& trace) const;
  /// For a row of used_part_of().
  std::vector<Layout> layouts(std::span<const int64_t> row) const;
  /// One for each input, such as "image: 1x3x<height>x<width>".
  std::vector<std::string> describe() const;

 private:
  struct Source {
    std::optional<int64_t> size{};
    std::string column{};  // If it has no size.
    bool operator==(const Source&) const = default;
  };
  struct Axis {
    size_t input;
    std::string place;   // As INPUT:AXIS.
    std::string symbol;  // Its place, if it is open and has none.
    std::optional<Source> source;
  };
  struct Input {
    std::string name;
    DType dtype;
  };

  void apply(const std::string& rule, const std::vector<std::string>& columns);
  void fill(const std::string& symbol, const Source& source);
  std::string list_open_axes(bool only_unfilled) const;

  std::vector<OpenDimension> open_;
  std::vector<Input> inputs_;
  std::vector<Axis> axes_;
  std::vector<std::string> used_columns_;
};

}  // namespace assay
