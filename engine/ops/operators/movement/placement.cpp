// Operators that put their input's elements in new places, which they work out as indices.

#include "engine/ops/axes.h"
#include "engine/ops/composition.h"
#include "engine/ops/operator.h"
#include "engine/ops/sliding_window.h"

namespace assay {
namespace {

Operands lower_center_crop_pad(Lowering& lowering) {
  Term x = Term::input(lowering, 0);
  const Ints sizes = lowering.ints_input(1);
  const auto named = lowering.attributes().find<Ints>("axes");
  const std::vector<int> axes = named ? resolve_axes(*named, x.rank()) : all_axes(x.rank());
  if (sizes.size() != axes.size()) refuse("it has {} sizes for {} axes", sizes.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t more = checked_size(sizes[i], 0, "a size") - x.shape()[axes[i]];
    x = more < 0 ? x.sliced(axes[i], -more / 2, sizes[i])
                 : padded(x, axes[i], more / 2, more - more / 2);
  }
  return {x};
}

Operands lower_reverse_sequence(Lowering& lowering) {
  const Term given = Term::input(lowering, 0);
  const int64_t batch_axis = lowering.attributes().integer("batch_axis", 1);
  if (given.rank() < 2 || batch_axis < 0 || batch_axis > 1 ||
      lowering.attributes().integer("time_axis", 0) != 1 - batch_axis)
    refuse("its batch and time must be the first two axes");
  std::vector<int> order = all_axes(given.rank());
  std::swap(order[0], order[batch_axis]);
  const Term x = given.transposed(order);
  const Term lengths = Term::input(lowering, 1).cast(DType::Int64).reshaped({x.shape()[0], 1});
  const Term steps = Term::counting(lowering, x.shape()[1]);
  return {taken_by_batch(x, 1, where(less(steps, lengths), lengths - steps + -1, steps))
              .transposed(order)};
}

// Each place of the cache takes its own element, or the update's that is written there.
Operands lower_tensor_scatter(Lowering& lowering) {
  const Term cache = Term::input(lowering, 0);
  const Term update = input_of_rank(lowering, 1, cache.rank());
  const int axis = lowering.axis_attribute(-2);
  const std::string mode = lowering.attributes().text("mode", "linear");
  if (axis == 0 || (mode != "linear" && mode != "circular"))
    refuse("the mode \"{}\" along axis {} is not supported", mode, axis);
  const int64_t room = cache.shape()[axis];
  const int64_t count = update.shape()[axis];
  if (count > room) refuse("an update of {} does not fit a cache of {}", count, room);
  const Term places = Term::counting(lowering, room).reshaped({1, room});
  Term starts = lowering.has_input(2)
                    ? Term::input(lowering, 2).cast(DType::Int64).reshaped({cache.shape()[0], 1})
                    : places.literal(0);
  // This refuses a start from which the update would run past the end.
  if (mode == "linear") starts = taken(Term::counting(lowering, room - count + 1), 0, starts);
  const Term steps = applied("Mod", {places - starts, places.literal(static_cast<double>(room))});
  const Term sources = where(less(steps, places.literal(static_cast<double>(count))),
                             steps + static_cast<double>(room), places);
  return {taken_by_batch(concatenated({cache, update}, axis), axis, sources)};
}

// `attribute` has `count` values, or is missing and they are all `fallback`.
Ints window_sizes(const Lowering& lowering, const char* attribute, size_t count, int64_t fallback) {
  Ints values = lowering.attributes().find<Ints>(attribute).value_or(Ints(count, fallback));
  if (values.size() != count) refuse("{} must have {} values", attribute, count);
  for (const int64_t value : values) checked_size(value, fallback, attribute);
  return values;
}

Operands lower_max_unpool(Lowering& lowering) {
  const Term x = Term::input(lowering, 0);
  const size_t axes = std::max(x.rank(), 2) - 2;
  const Ints kernel = window_sizes(lowering, "kernel_shape", axes, 1);
  const Ints strides = window_sizes(lowering, "strides", axes, 1);
  const Ints pads = window_sizes(lowering, "pads", 2 * axes, 0);
  Shape shape = x.shape();
  for (size_t i = 0; i < axes; ++i)
    shape[2 + i] = (shape[2 + i] - 1) * strides[i] + kernel[i] - pads[i] - pads[axes + i];
  if (lowering.has_input(2)) shape = lowering.ints_input(2);
  const Term zeros = x.literal(0).broadcast_to({Layout(x.dtype(), shape).size()});
  const Shape flat{x.operand().size()};
  return {
      applied("ScatterElements", {zeros, Term::input(lowering, 1).reshaped(flat), x.reshaped(flat)})
          .reshaped(shape)};
}

// The blocks are added into the padded image, whose padding is then cut off.
Operands lower_col2im(Lowering& lowering) {
  const Term columns = input_of_rank(lowering, 0, 3);
  const Ints block = lowering.ints_input(2);
  Shape shape = lowering.ints_input(1);
  if (shape.size() != block.size()) refuse("its image and its blocks differ in their axes");
  for (const int64_t size : shape) checked_size(size, 1, "its image's size");
  shape.insert(shape.begin(), {1, 1});
  const std::vector<WindowAxis> window = sliding_axes(lowering.attributes(), shape, block);
  const int axes = static_cast<int>(window.size());
  Term pixels(lowering, Operand::of(Tensor::from_scalar(int64_t{0})));
  for (int axis = 0; axis < axes; ++axis) {
    const WindowAxis& along = window[axis];
    shape[2 + axis] += along.pad_begin + along.pad_end;
    pixels = pixels * static_cast<double>(shape[2 + axis]) +
             Term::counting(lowering, along.kernel).along(axis, 2 * axes) *
                 static_cast<double>(along.dilation) +
             Term::counting(lowering, along.output).along(axes + axis, 2 * axes) *
                 static_cast<double>(along.stride);
  }
  shape[0] = columns.shape()[0];
  shape[1] = columns.shape()[1] / extent_product(block, 0, axes);
  const Shape lines{shape[0] * shape[1], pixels.operand().size()};
  const Term zeros = columns.literal(0).broadcast_to(shape).reshaped(
      {lines[0], extent_product(shape, 2, axes + 2)});
  Term image =
      applied("ScatterElements",
              {zeros, pixels.reshaped({lines[1]}).broadcast_to(lines), columns.reshaped(lines)},
              {{{"axis", int64_t{1}}, {"reduction", "add"}}})
          .reshaped(shape);
  for (int axis = 0; axis < axes; ++axis)
    image = image.sliced(2 + axis, window[axis].pad_begin, window[axis].input);
  return {image};
}

}  // namespace

std::vector<Operator> placement_operators() {
  return {{"CenterCropPad", 2, {"axes"}, lower_center_crop_pad},
          {"ReverseSequence", 2, {"batch_axis", "time_axis"}, lower_reverse_sequence},
          {"TensorScatter", 3, {"axis", "mode"}, lower_tensor_scatter},
          {"MaxUnpool", 3, {"kernel_shape", "pads", "strides"}, lower_max_unpool},
          {"Col2Im", 3, {"dilations", "pads", "strides"}, lower_col2im}};
}

}  // namespace assay
