#include "engine/ops/loops.h"

#include <algorithm>

#include "engine/ops/axes.h"
#include "engine/ops/composition.h"
#include "engine/ops/registry.h"

namespace assay {
namespace {

constexpr int kUnbatchedScanOpset = 9;
constexpr const char* kStacksAttribute = "stacks";
// So many equal parts of a stack are joined, so that it has few however long it grows.
constexpr size_t kPartsJoined = 16;

// Where a lifted loop has what.
struct LoopParts {
  explicit LoopParts(const Node& loop)
      : node(loop),
        body(loop.subgraphs.front()),
        is_scan(loop.op == "Scan"),
        scanned(is_scan ? loop.attributes.require<int64_t>("num_scan_inputs") : 0),
        stacks(loop.attributes.require<int64_t>(kStacksAttribute)),
        carried(loop.outputs.size() - stacks) {}

  ValueId pass() const { return body.inputs[0]; }
  ValueId condition() const { return body.inputs[1]; }
  ValueId state(size_t index) const { return body.inputs[2 + index]; }
  ValueId slice(size_t index) const { return state(carried + index); }
  ValueId stack(size_t index) const { return slice(scanned + index); }
  /// The place among the node's inputs of the first value of state(index).
  size_t source(size_t index) const { return is_scan ? index : 2 + index; }
  ValueId result(size_t index) const { return body.outputs[is_scan ? index : 1 + index]; }

  // A Scan's axis or direction for one input or output.
  int64_t setting(const char* name, size_t index) const {
    const Ints values = node.attributes.find<Ints>(name).value_or(Ints());
    return index < values.size() ? values[index] : 0;
  }

  const Node& node;
  const Subgraph& body;
  bool is_scan;
  size_t scanned;
  size_t stacks;
  size_t carried;
};

Operand known(const ProgramBuilder& builder, ValueId value) {
  const std::optional<Operand>& operand = builder.operand(value);
  if (!operand) refuse("a value that its body gives is not supported");
  return *operand;
}

int64_t single_value(const Operand& operand, const char* role) {
  if (operand.items || operand.size() != 1) refuse("its {} must be one number", role);
  if (!operand.is_constant() || operand.is_unread())
    throw ValueNeeded(fmt::format("its {} must be a constant here", role), operand);
  return operand.constant().to_vector<int64_t>()[0];
}

int scanned_axis(const LoopParts& loop, const Lowering& lowering, size_t index) {
  return resolve_axis(loop.setting("scan_input_axes", index),
                      lowering.input(loop.carried + index).rank());
}

int64_t scan_length(const LoopParts& loop, const Lowering& lowering) {
  const auto length_of = [&](size_t index) {
    return lowering.input(loop.carried + index).extent(scanned_axis(loop, lowering, index));
  };
  for (size_t index = 1; index < loop.scanned; ++index) {
    if (length_of(index) != length_of(0)) refuse("its scanned inputs differ in length");
  }
  return length_of(0);
}

Operand joined(Lowering& lowering, const Operands& parts) {
  return parts.size() == 1 ? parts[0]
                           : lower_as(lowering, "Concat", parts, {{{"axis", int64_t{0}}}});
}

Operand with_layer(Lowering& lowering, const Operand& stack, const Operand& layer) {
  if (layer.items) refuse("only tensors can be gathered over its passes");
  Shape shape = layer.shape();
  shape.insert(shape.begin(), 1);
  Operands parts = *stack.items;
  parts.push_back(lowering.reshaped(layer, shape));
  while (parts.size() >= kPartsJoined &&
         parts[parts.size() - kPartsJoined].extent(0) == parts.back().extent(0)) {
    const Operand whole = joined(lowering, {parts.end() - kPartsJoined, parts.end()});
    parts.resize(parts.size() - kPartsJoined);
    parts.push_back(whole);
  }
  return Operand::sequence(std::move(parts));
}

Operand padded_and_joined(Lowering& lowering, Operands parts) {
  const auto has_other_rank = [&](const Operand& part) { return part.rank() != parts[0].rank(); };
  if (std::ranges::any_of(parts, has_other_rank)) {
    for (Operand& part : parts)
      part = lowering.reshaped(part, {part.size() / part.shape().back(), part.shape().back()});
  }
  for (int axis = 1; axis < parts[0].rank(); ++axis) {
    int64_t longest = 0;
    for (const Operand& part : parts) longest = std::max(longest, part.extent(axis));
    for (Operand& part : parts) {
      if (part.extent(axis) < longest)
        part = padded({lowering, part}, axis, 0, longest - part.extent(axis));
    }
  }
  return joined(lowering, parts);
}

Operand finished_stack(const LoopParts& loop, Lowering& lowering, const Operand& stack,
                       size_t index) {
  Operand whole = stack.items->empty()
                      ? lowering.input(loop.source(loop.carried + loop.scanned + index))
                      : joined(lowering, *stack.items);
  const int64_t length = whole.extent(0);
  if (loop.setting("scan_output_directions", index) != 0 && length > 0)
    whole = whole.sliced(0, length - 1, length, -1);
  std::vector<int> order = all_axes(whole.rank());
  const int axis = resolve_axis(loop.setting("scan_output_axes", index), whole.rank());
  std::rotate(order.begin(), order.begin() + 1, order.begin() + axis + 1);
  return whole.transposed(order);
}

void leave_loop(const LoopParts& loop, Lowering& lowering, ProgramBuilder& builder) {
  for (size_t index = 0; index < loop.node.outputs.size(); ++index) {
    if (loop.node.outputs[index] == kNoValue) continue;
    const size_t stack = index - loop.carried;
    builder.bind(loop.node.outputs[index],
                 index < loop.carried
                     ? known(builder, loop.state(index))
                     : finished_stack(loop, lowering, known(builder, loop.stack(stack)), stack));
  }
}

}  // namespace

std::string empty_stack_attribute(size_t index) { return fmt::format("{}:empty", index); }

void lift_loop(Node& node, Graph& graph, int opset) {
  const bool is_scan = node.op == "Scan";
  if (is_scan && opset < kUnbatchedScanOpset) refuse("the Scan of opset 8 is not supported");
  if (node.subgraphs.size() != 1 || node.subgraphs[0].attribute != "body")
    refuse("it must have a body, and no other graph");
  Subgraph& body = node.subgraphs[0];
  if (!is_scan && node.inputs.size() < 2) node.inputs.resize(2, kNoValue);
  const int64_t scanned =
      is_scan
          ? checked_size(node.attributes.require<int64_t>("num_scan_inputs"), 1, "num_scan_inputs")
          : 0;
  const int64_t carried = std::ssize(node.inputs) - (is_scan ? scanned : 2);
  const int64_t results = std::ssize(body.outputs) - (is_scan ? 0 : 1);
  if (carried < 0 || results < carried || body.inputs.size() != node.inputs.size() ||
      std::ssize(node.outputs) > results)
    refuse("its inputs and outputs do not match those of its body");
  node.outputs.resize(results, kNoValue);
  node.attributes.entries[kStacksAttribute] = results - carried;

  const auto added = [&](const char* role) { return graph.add_value(node.name + ':' + role); };
  if (is_scan) body.inputs.insert(body.inputs.begin(), {added("pass"), added("condition")});
  // Each pass has a copy of a random operator, which must draw other numbers than the last.
  for_each_node(body.nodes, [&](Node& inner) {
    if (!inner.op.starts_with("Random") && !inner.is_one_of({"Bernoulli", "Multinomial"})) return;
    if (inner.inputs.empty()) inner.inputs.push_back(kNoValue);
    inner.inputs.push_back(body.inputs[0]);
  });
  const size_t first_stacked = body.outputs.size() - (results - carried);
  for (size_t index = 0; index < body.outputs.size(); ++index) {
    const std::string empty = empty_stack_attribute(index);
    if (index >= first_stacked) {
      body.inputs.push_back(added("stack"));
      node.attributes.entries.try_emplace(empty, Tensor(DType::Float32, {0}));
      attribute_to_input(node, graph, empty, node.inputs.size());
    }
    node.attributes.entries.erase(empty);
  }
}

void enter_loop(const Node& node, ProgramBuilder& builder) {
  const Lowering lowering = builder.lowering_of(node);
  const LoopParts loop(node);
  builder.bind(loop.pass(), Operand::of(Tensor::from_scalar(int64_t{0})));
  builder.bind(loop.condition(), !loop.is_scan && lowering.has_input(1)
                                     ? lowering.input(1)
                                     : Operand::of(Tensor::from_scalar(true)));
  for (size_t index = 0; index < loop.carried; ++index)
    builder.bind(loop.state(index), lowering.any_input(loop.source(index)));
  for (size_t index = 0; index < loop.stacks; ++index)
    builder.bind(loop.stack(index), Operand::sequence({}));
}

bool begin_pass(const Node& node, ProgramBuilder& builder) {
  Lowering lowering = builder.lowering_of(node);
  const LoopParts loop(node);
  const int64_t pass = single_value(known(builder, loop.pass()), "pass");
  const int64_t count = loop.is_scan            ? scan_length(loop, lowering)
                        : lowering.has_input(0) ? single_value(lowering.input(0), "trip count")
                                                : INT64_MAX;
  if (pass >= count || single_value(known(builder, loop.condition()), "condition") == 0) {
    leave_loop(loop, lowering, builder);
    return false;
  }
  if (pass == kMostLoopPasses) refuse("more than {} passes are not supported", kMostLoopPasses);
  for (size_t index = 0; index < loop.scanned; ++index) {
    const int axis = scanned_axis(loop, lowering, index);
    const int64_t place =
        loop.setting("scan_input_directions", index) != 0 ? count - 1 - pass : pass;
    const Operand slice = lowering.input(loop.carried + index).sliced(axis, place, 1);
    builder.bind(loop.slice(index), slice.viewed(slice.layout.without_axis(axis)));
  }
  return true;
}

void end_pass(const Node& node, ProgramBuilder& builder) {
  Lowering lowering = builder.lowering_of(node);
  const LoopParts loop(node);
  // All are read before any is set, since a body may swap two.
  std::vector<std::pair<ValueId, Operand>> next;
  const int64_t pass = single_value(known(builder, loop.pass()), "pass");
  next.emplace_back(loop.pass(), Operand::of(Tensor::from_scalar(pass + 1)));
  if (!loop.is_scan) next.emplace_back(loop.condition(), known(builder, loop.body.outputs[0]));
  for (size_t index = 0; index < loop.carried; ++index)
    next.emplace_back(loop.state(index), known(builder, loop.result(index)));
  for (size_t index = 0; index < loop.stacks; ++index) {
    if (node.outputs[loop.carried + index] == kNoValue) continue;
    next.emplace_back(loop.stack(index),
                      with_layer(lowering, known(builder, loop.stack(index)),
                                 known(builder, loop.result(loop.carried + index))));
  }
  for (const auto& [value, operand] : next) builder.bind(value, operand);
  builder.count_pass(loop.body);
}

void record_pass(const Node& node, ValueId watched, ValueId record, ProgramBuilder& builder) {
  const std::optional<Operand> seen = builder.operand(watched);
  if (!seen || seen->items || seen->size() == 0) return;
  Lowering lowering = builder.lowering_of(node);
  Operands parts = builder.operand(record) ? *builder.operand(record)->items : Operands();
  parts.push_back(seen->rank() > 1 ? *seen : lowering.reshaped(*seen, {1, seen->size()}));
  // A part is joined only with as much again, so that it is copied few times.
  while (parts.size() >= kPartsJoined) {
    const Operands last(parts.end() - kPartsJoined, parts.end());
    int64_t size = 0;
    for (const Operand& part : last) size += part.size();
    if (2 * last[0].size() > size) break;
    parts.resize(parts.size() - kPartsJoined);
    parts.push_back(padded_and_joined(lowering, last));
  }
  builder.bind(record, Operand::sequence(std::move(parts)));
}

Operand recorded_passes(const Node& node, ValueId record, ProgramBuilder& builder) {
  if (!builder.operand(record)) return Operand::of(Tensor());
  Lowering lowering = builder.lowering_of(node);
  return padded_and_joined(lowering, *builder.operand(record)->items);
}

}  // namespace assay
