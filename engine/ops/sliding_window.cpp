#include "assay/ops/sliding_window.h"

#include "assay/core/aligned_buffer.h"
#include "assay/ops/axes.h"

namespace assay {
namespace {

Ints window_list(const Attributes& attributes, const std::string& name, size_t count,
                 int64_t least) {
  Ints values = attributes.find<Ints>(name).value_or(Ints{});
  if (values.empty()) values.assign(count, least);
  if (values.size() != count) refuse("\"{}\" has {} values, not {}", name, values.size(), count);
  for (const int64_t value : values) checked_size(value, least, name);
  return values;
}

void apply_auto_pad(const std::string& mode, WindowAxis& axis) {
  if (mode == "NOTSET" || mode.empty()) return;
  int64_t total = 0;
  if (mode == "SAME_UPPER" || mode == "SAME_LOWER") {
    const int64_t last_start = (ceil_div(axis.input, axis.stride) - 1) * axis.stride;
    total = std::max<int64_t>(last_start + axis.span() - axis.input, 0);
  } else if (mode != "VALID") {
    refuse("auto_pad \"{}\" is not supported", mode);
  }
  axis.pad_begin = mode == "SAME_LOWER" ? total - total / 2 : total / 2;
  axis.pad_end = total - axis.pad_begin;
}

int64_t count_windows(const WindowAxis& axis, bool round_up) {
  const int64_t padded = axis.pad_begin + axis.input + axis.pad_end;
  const int64_t room = padded - axis.span() + (round_up ? axis.stride - 1 : 0);
  if (axis.input == 0) refuse("an image with no pixels is not supported");
  if (room < 0) {
    refuse("a window of {} does not fit the padded input of {}", axis.span(), padded);
  }
  const int64_t last = room / axis.stride;
  // Rounding up never adds a window that starts past the input.
  return round_up && last * axis.stride >= axis.pad_begin + axis.input ? last : last + 1;
}

}  // namespace

Window sliding_window(const Attributes& attributes, const Shape& input, const Shape& kernel) {
  const size_t axes = kernel.size();
  if (input.size() != axes + 2) {
    refuse("a window of {} does not go with an input of {}", format_shape(kernel),
           format_shape(input));
  }
  if (axes != 1 && axes != 2) refuse("a {}-D window is not supported", axes);
  const Ints strides = window_list(attributes, "strides", axes, 1);
  const Ints dilations = window_list(attributes, "dilations", axes, 1);
  const Ints pads = window_list(attributes, "pads", 2 * axes, 0);

  Window window;
  Shape padded = input;
  for (size_t i = 0; i < axes; ++i) {
    WindowAxis& axis = i + 1 == axes ? window.width : window.height;
    axis = {input[i + 2],
            0,
            checked_size(kernel[i], 1, "a kernel's side"),
            strides[i],
            dilations[i],
            pads[i],
            pads[axes + i]};
    apply_auto_pad(attributes.text("auto_pad", "NOTSET"), axis);
    axis.output = count_windows(axis, attributes.flag("ceil_mode"));
    padded[i + 2] += axis.pad_begin + axis.pad_end;
  }
  // Kernels stage padded rows, so the limit on tensors holds for those too.
  std::ignore = Layout(DType::Float32, padded);
  return window;
}

Operand allocate_window_output(Lowering& lowering, const Operand& input, int64_t channels,
                               const Window& window) {
  Shape shape{input.extent(0), channels, window.height.output, window.width.output};
  if (input.rank() == 3) shape.erase(shape.begin() + 2);
  return lowering.allocate(Layout::channels_last(DType::Float32, std::move(shape)));
}

}  // namespace assay
