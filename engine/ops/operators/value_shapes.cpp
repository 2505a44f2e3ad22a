#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

#include "engine/ops/axes.h"
#include "engine/ops/gather_along.h"
#include "engine/ops/loops.h"
#include "engine/ops/operator.h"
#include "engine/ops/scalar_arithmetic.h"

namespace assay {
namespace {

// Puts the branches in a known order: "then" first.
void lift_if(Node& node, Graph& /*graph*/, int /*opset*/) {
  std::ranges::sort(node.subgraphs, std::greater(), &Subgraph::attribute);
  if (node.subgraphs.size() != 2 || node.subgraphs[0].attribute != "then_branch" ||
      node.subgraphs[1].attribute != "else_branch") {
    refuse("it must have a then_branch and an else_branch, and no other graph");
  }
  for (const Subgraph& branch : node.subgraphs) {
    if (!branch.inputs.empty()) refuse("its {} has inputs of its own", branch.attribute);
    if (branch.outputs.size() == node.outputs.size()) continue;
    refuse("it has {} outputs, and its {} has {}", node.outputs.size(), branch.attribute,
           branch.outputs.size());
  }
}

// Compiling a skeleton goes into the subgraphs instead of coming here.
Operands lower_control_flow(Lowering& /*lowering*/) {
  refuse("branches and loops are supported only in a skeleton compiled from a graph");
}

// A selection is a batch, a class and a box.
constexpr int64_t kSelectionWidth = 3;
constexpr int64_t kBoxWidth = 4;

struct Corners {
  float low[2];
  float high[2];

  static Corners of(const float* box, bool centred) {
    if (centred) {
      return {{box[0] - box[2] / 2, box[1] - box[3] / 2},
              {box[0] + box[2] / 2, box[1] + box[3] / 2}};
    }
    return {{std::min(box[0], box[2]), std::min(box[1], box[3])},
            {std::max(box[0], box[2]), std::max(box[1], box[3])}};
  }

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  float intersection_over_union(const Corners& other) const {
    float shared = 1;
    for (int axis = 0; axis < 2; ++axis) {
      const float side =
          std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]);
      if (side <= 0) return 0;
      shared *= side;
    }
    return shared / (area() + other.area() - shared);
  }
};

struct Suppression {
  int64_t batches;
  int64_t classes;
  int64_t boxes;
  int64_t most_per_class;
  float most_overlap;
  std::optional<float> least_score;
  bool centred;

  size_t scratch_bytes() const {
    return boxes * sizeof(int64_t) + most_per_class * sizeof(Corners);
  }

  // Writes the number of selections, and then the selections.
  void operator()(const KernelArguments& at, const Target& /*target*/) const {
    int64_t* const first = at.output<int64_t>() + 1;
    int64_t* next = first;
    for (int64_t list = 0; most_per_class > 0 && list < batches * classes; ++list) {
      next = select(at, list, next);
    }
    *at.output<int64_t>() = (next - first) / kSelectionWidth;
  }

  int64_t* select(const KernelArguments& at, int64_t list, int64_t* selections) const {
    const int64_t batch = list / classes;
    const float* scores = at.input(1) + list * boxes;
    auto* const heap = reinterpret_cast<int64_t*>(at.scratch);
    auto* const kept = reinterpret_cast<Corners*>(heap + boxes);
    int64_t* end = heap;
    for (int64_t box = 0; box < boxes; ++box) {
      if (least_score ? scores[box] > *least_score : !std::isnan(scores[box])) *end++ = box;
    }
    const auto ranks_below = [&](int64_t a, int64_t b) {
      return scores[a] < scores[b] || (scores[a] == scores[b] && a > b);
    };
    std::make_heap(heap, end, ranks_below);
    for (int64_t count = 0; count < most_per_class && end != heap;) {
      std::pop_heap(heap, end--, ranks_below);
      const Corners box = Corners::of(at.input(0) + (batch * boxes + *end) * kBoxWidth, centred);
      if (std::any_of(kept, kept + count, [&](const Corners& better) {
            return box.intersection_over_union(better) > most_overlap;
          })) {
        continue;
      }
      kept[count++] = box;
      for (const int64_t index : {batch, list % classes, *end}) *selections++ = index;
    }
    return selections;
  }
};

template <class T>
std::optional<T> suppression_setting(const Lowering& lowering, size_t index) {
  if (!lowering.has_input(index) || lowering.input(index).size() == 0) return std::nullopt;
  if (lowering.input(index).size() != 1) refuse("input {} must be a single number", index);
  return lowering.constant_input(index).to_vector<T>()[0];
}

Suppression read_suppression(const Lowering& lowering) {
  const Shape& boxes = lowering.float_input(0).shape();
  const Shape& scores = lowering.float_input(1).shape();
  if (scores.size() != 3 || boxes != Shape{scores[0], scores[2], kBoxWidth}) {
    refuse("boxes of {} do not fit scores of {}", format_shape(boxes), format_shape(scores));
  }
  const int64_t format = lowering.attributes().integer("center_point_box", 0);
  if (format != 0 && format != 1) refuse("center_point_box is {}, and must be 0 or 1", format);
  const float overlap = suppression_setting<float>(lowering, 3).value_or(0);
  if (overlap < 0 || overlap > 1) refuse("iou_threshold is {}, and must be from 0 to 1", overlap);
  const int64_t most = suppression_setting<int64_t>(lowering, 2).value_or(0);
  // An empty tensor may claim any number of boxes.
  const int64_t count = lowering.input(1).size() == 0 ? 0 : scores[2];
  return {scores[0],  scores[1],
          count,      std::clamp<int64_t>(most, 0, count),
          overlap,    suppression_setting<float>(lowering, 4),
          format == 1};
}

Operands lower_non_max_suppression(Lowering& lowering) {
  const Suppression job = read_suppression(lowering);
  const auto [count, selections] = lowering.survey([&] {
    const int64_t most = job.most_per_class * job.batches * job.classes;
    lowering.expect_macs(most * job.boxes);
    const Operand found = lowering.allocate(Layout(DType::Int64, {1 + most * kSelectionWidth}));
    lowering.fill({lowering.contiguous(lowering.input(0)), lowering.contiguous(lowering.input(1))},
                  found, job, job.scratch_bytes());
    return Survey{found.sliced(0, 0, 1), found.sliced(0, 1, most * kSelectionWidth)};
  });
  return {selections.viewed(Layout(DType::Int64, {count, kSelectionWidth}))};
}

// Row `axis` of `indices` gets that coordinate of each of the `count` true elements.
void write_coordinates(const bool* mask, const Shape& shape, int64_t count, int64_t* indices) {
  const int rank = static_cast<int>(shape.size());
  std::array<int64_t, kMaxRank> at{};
  for (int64_t found = 0; found < count; ++mask) {
    if (*mask) {
      for (int axis = 0; axis < rank; ++axis) indices[axis * count + found] = at[axis];
      ++found;
    }
    for (int axis = rank - 1; axis >= 0 && ++at[axis] == shape[axis]; --axis) at[axis] = 0;
  }
}

Operands lower_non_zero(Lowering& lowering) {
  const auto [count, findings] = lowering.survey([&] {
    const Operand mask = lowering.contiguous(lowering.input(0), DType::Bool);
    const Operand total = lowering.allocate(Layout(DType::Int64, {}));
    lowering.fill({mask}, total, [size = mask.size()](const KernelArguments& at, const Target&) {
      *at.output<int64_t>() = std::count(at.input<bool>(), at.input<bool>() + size, true);
    });
    return Survey{total, mask};
  });
  const Operand indices = lowering.allocate(Layout(DType::Int64, {findings.rank(), count}));
  const auto write = [shape = findings.shape(), found = count](const KernelArguments& at,
                                                               const Target&) {
    write_coordinates(at.input<bool>(), shape, found, at.output<int64_t>());
  };
  lowering.fill({findings}, indices, write);
  return {indices};
}

// Input 0 and the axis that is chosen along. With no axis it is flattened.
std::pair<Operand, int> slices_to_choose_from(Lowering& lowering) {
  const Operand& data = lowering.input(0);
  if (lowering.attributes().find<int64_t>("axis")) return {data, lowering.axis_attribute(0)};
  return {lowering.reshaped(data, {data.size()}), 0};
}

Operands lower_compress(Lowering& lowering) {
  const auto [count, chosen] = lowering.survey([&] {
    const Operand mask = lowering.contiguous(lowering.input(1), DType::Bool);
    const auto list = [size = mask.size()](const KernelArguments& at, const Target&) {
      auto* const found = at.output<int64_t>();
      std::fill_n(found, 1 + size, 0);
      for (int64_t i = 0; i < size; ++i) {
        if (at.input<bool>()[i]) found[++found[0]] = i;
      }
    };
    const Operand found = lowering.compute({mask}, Layout(DType::Int64, {1 + mask.size()}), list);
    return Survey{found.sliced(0, 0, 1), found.sliced(0, 1, mask.size())};
  });
  const auto [data, axis] = slices_to_choose_from(lowering);
  return {gather_along(lowering, data, axis, chosen.sliced(0, 0, count))};
}

// Writes the number of distinct rows, and then three lists with room for `rows` each: where each
// first comes, which of them each row is, and how often each comes.
template <class T>
void find_distinct_rows(int64_t rows, int64_t width, bool sorted, const KernelArguments& at) {
  const auto is_before = [&](int64_t i, int64_t j) {
    const T* a = at.input<T>() + i * width;
    const T* b = at.input<T>() + j * width;
    return std::lexicographical_compare(a, a + width, b, b + width, [](T x, T y) {
      return x < y || (!std::isnan(x) && std::isnan(y));
    });
  };
  std::vector<int64_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, is_before);
  std::vector<std::span<const int64_t>> groups;
  for (int64_t begin = 0, end = 1; end <= rows; ++end) {
    if (end < rows && !is_before(order[begin], order[end])) continue;
    groups.emplace_back(order.data() + begin, end - begin);
    begin = end;
  }
  if (!sorted) std::ranges::sort(groups, {}, [](const auto& group) { return group[0]; });
  int64_t* const lists = at.output<int64_t>() + 1;
  std::fill_n(lists, 3 * rows, 0);
  *at.output<int64_t>() = std::ssize(groups);
  for (int64_t i = 0; i < std::ssize(groups); ++i) {
    lists[i] = groups[i][0];
    for (const int64_t row : groups[i]) lists[rows + row] = i;
    lists[2 * rows + i] = std::ssize(groups[i]);
  }
}

Operands lower_unique(Lowering& lowering) {
  const std::pair<Operand, int> slices = slices_to_choose_from(lowering);
  const Operand& data = slices.first;
  const int axis = slices.second;
  const int64_t rows = data.extent(axis);
  const auto [count, lists] = lowering.survey([&] {
    std::vector<int> order = all_axes(data.rank());
    std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
    const Operand matrix = lowering.contiguous(data.transposed(order), widened(data.dtype()));
    const auto find =
        visit_widened(matrix.dtype(), []<class T>(T /*zero*/) { return &find_distinct_rows<T>; });
    const int64_t width = extent_product(matrix.shape(), 1, matrix.rank());
    const bool sorted = lowering.attributes().flag("sorted", true);
    const Operand found = lowering.compute(
        {matrix}, Layout(DType::Int64, {1 + 3 * checked_size(rows, 0, "its length")}),
        [=](const KernelArguments& at, const Target&) { find(rows, width, sorted, at); });
    return Survey{found.sliced(0, 0, 1), found.sliced(0, 1, 3 * rows)};
  });
  const Operand firsts = lists.sliced(0, 0, count);
  return {gather_along(lowering, data, axis, firsts), firsts, lists.sliced(0, rows, rows),
          lists.sliced(0, 2 * rows, count)};
}

}  // namespace

std::vector<Operator> value_shape_operators() {
  return {{"If", 1, {}, lower_control_flow, lift_if},
          {"Loop", kAnyInputs, {"stacks"}, lower_control_flow, lift_loop},
          {"Scan",
           kAnyInputs,
           {"num_scan_inputs", "scan_input_axes", "scan_input_directions", "scan_output_axes",
            "scan_output_directions", "stacks"},
           lower_control_flow,
           lift_loop},
          {"NonMaxSuppression", 5, {"center_point_box"}, lower_non_max_suppression},
          {"NonZero", 1, {}, lower_non_zero},
          {"Compress", 2, {"axis"}, lower_compress},
          {"Unique", 1, {"axis", "sorted"}, lower_unique}};
}

}  // namespace assay
