#include "engine/ops/axes.h"
#include "engine/ops/gather_along.h"
#include "engine/ops/operator.h"
#include "engine/ops/registry.h"

namespace assay {
namespace {

// Each insertion copies the list, and an empty tensor may claim any number of parts.
constexpr int64_t kMostSequenceItems = 10'000;

const Operands& sequence_input(const Lowering& lowering) {
  const Operand& given = lowering.any_input(0);
  if (!given.items || given.is_absent) refuse("input 0 is not a sequence");
  return *given.items;
}

// It may count from the end.
int64_t position_input(const Lowering& lowering, size_t index, int64_t absent) {
  if (!lowering.has_input(index)) return absent;
  if (lowering.input(index).size() != 1) refuse("its position must be one number");
  return lowering.ints_input(index)[0];
}

Operands lower_sequence_construct(Lowering& lowering) {
  Operands items;
  items.reserve(lowering.input_count());
  for (size_t index = 0; index < lowering.input_count(); ++index)
    items.push_back(lowering.input(index));
  return {Operand::sequence(std::move(items))};
}

Operands lower_sequence_insert(Lowering& lowering) {
  Operands items = sequence_input(lowering);
  const int64_t end = std::ssize(items);
  if (end >= kMostSequenceItems) refuse("more than {} items are not supported", kMostSequenceItems);
  const int64_t position = position_input(lowering, 2, end);
  items.insert(items.begin() + (position == end ? end : resolve_index(position, end)),
               lowering.input(1));
  return {Operand::sequence(std::move(items))};
}

Operands lower_sequence_erase(Lowering& lowering) {
  Operands items = sequence_input(lowering);
  items.erase(items.begin() + resolve_index(position_input(lowering, 1, -1), std::ssize(items)));
  return {Operand::sequence(std::move(items))};
}

Operands lower_sequence_at(Lowering& lowering) {
  const Operands& items = sequence_input(lowering);
  std::ignore = lowering.input(1);
  return {items[resolve_index(position_input(lowering, 1, 0), std::ssize(items))]};
}

Operands lower_sequence_length(Lowering& lowering) {
  return {Operand::of(Tensor::from_scalar<int64_t>(std::ssize(sequence_input(lowering))))};
}

// The second input is the parts' sizes, or one size for all.
Operands lower_split_to_sequence(Lowering& lowering) {
  const Operand& data = lowering.input(0);
  const int axis = lowering.axis_attribute(0);
  const int64_t extent = data.extent(axis);
  Ints sizes = lowering.ints_input(1);
  if (!lowering.has_input(1) || lowering.input(1).rank() == 0) {
    const int64_t size = sizes.empty() ? 1 : checked_size(sizes[0], 1, "its size");
    if (extent / size > kMostSequenceItems)
      refuse("more than {} parts are not supported", kMostSequenceItems);
    sizes.assign(extent / size, size);
    if (extent % size > 0) sizes.push_back(extent % size);
  }
  const bool drops_axis = !lowering.has_input(1) && !lowering.attributes().flag("keepdims", true);
  Operands items;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    const Operand part = data.sliced(axis, start, size);
    items.push_back(drops_axis ? part.viewed(part.layout.without_axis(axis)) : part);
    start += size;
  }
  if (start != extent) refuse("the parts add up to {}, not {}", start, extent);
  return {Operand::sequence(std::move(items))};
}

Operands lower_concat_from_sequence(Lowering& lowering) {
  Operands items = sequence_input(lowering);
  if (items.empty()) refuse("its sequence is empty");
  if (lowering.attributes().flag("new_axis")) {
    for (Operand& item : items) {
      Shape shape = item.shape();
      shape.insert(shape.begin() + resolve_axis(lowering.attributes().require<int64_t>("axis"),
                                                item.rank() + 1),
                   1);
      item = lowering.reshaped(item, shape);
    }
  }
  return {lower_as(lowering, "Concat", items, lowering.attributes())};
}

// An optional that holds something is just that thing.
Operands lower_optional(Lowering& lowering) {
  if (lowering.has_input(0)) return {lowering.any_input(0)};
  Operand nothing = Operand::sequence({});
  nothing.is_absent = true;
  return {nothing};
}

Operands lower_has_element(Lowering& lowering) {
  return {
      Operand::of(Tensor::from_scalar(lowering.has_input(0) && !lowering.any_input(0).is_absent))};
}

Operands lower_get_element(Lowering& lowering) {
  if (lowering.any_input(0).is_absent) refuse("its optional holds nothing");
  return {lowering.any_input(0)};
}

}  // namespace

std::vector<Operator> sequence_operators() {
  return {{"SequenceEmpty", 0, {"dtype"}, lower_sequence_construct},
          {"SequenceConstruct", kAnyInputs, {}, lower_sequence_construct},
          {"SequenceInsert", 3, {}, lower_sequence_insert},
          {"SequenceErase", 2, {}, lower_sequence_erase},
          {"SequenceAt", 2, {}, lower_sequence_at},
          {"SequenceLength", 1, {}, lower_sequence_length},
          {"SplitToSequence", 2, {"axis", "keepdims"}, lower_split_to_sequence},
          {"ConcatFromSequence", 1, {"axis", "new_axis"}, lower_concat_from_sequence},
          {"Optional", 1, {}, lower_optional},
          {"OptionalHasElement", 1, {}, lower_has_element},
          {"OptionalGetElement", 1, {}, lower_get_element}};
}

}  // namespace assay
