#include "engine/ops/sliding_window.h"

#include "assay/core/aligned_buffer.h"
#include "engine/ops/axes.h"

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

/// With no outputs yet.
std::vector<WindowAxis> stated_axes(const Attributes& attributes, const Shape& input,
                                    const Shape& kernel) {
  const size_t count = kernel.size();
  if (input.size() != count + 2) {
    refuse("a window of {} does not go with an input of {}", format_shape(kernel),
           format_shape(input));
  }
  const Ints strides = window_list(attributes, "strides", count, 1);
  const Ints dilations = window_list(attributes, "dilations", count, 1);
  const Ints pads = window_list(attributes, "pads", 2 * count, 0);
  std::vector<WindowAxis> axes(count);
  for (size_t i = 0; i < count; ++i) {
    const int64_t side = checked_size(kernel[i], 1, "a kernel's side");
    axes[i] = {input[i + 2], 0, side, strides[i], dilations[i], pads[i], pads[count + i]};
  }
  return axes;
}

std::string pad_mode(const Attributes& attributes) {
  std::string mode = attributes.text("auto_pad", "NOTSET");
  if (mode.empty()) return "NOTSET";
  if (mode != "NOTSET" && mode != "VALID" && mode != "SAME_UPPER" && mode != "SAME_LOWER") {
    refuse("auto_pad \"{}\" is not supported", mode);
  }
  return mode;
}

void apply_auto_pad(const std::string& mode, WindowAxis& axis) {
  if (mode == "NOTSET") return;
  const int64_t last_start = (ceil_div(axis.input, axis.stride) - 1) * axis.stride;
  const int64_t total =
      mode == "VALID" ? 0 : std::max<int64_t>(last_start + axis.span() - axis.input, 0);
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

std::vector<WindowAxis> sliding_axes(const Attributes& attributes, const Shape& input,
                                     const Shape& kernel) {
  std::vector<WindowAxis> axes = stated_axes(attributes, input, kernel);
  Shape padded = input;
  for (size_t i = 0; i < axes.size(); ++i) {
    WindowAxis& axis = axes[i];
    apply_auto_pad(pad_mode(attributes), axis);
    axis.output = count_windows(axis, attributes.flag("ceil_mode"));
    padded[i + 2] += axis.pad_begin + axis.pad_end;
  }
  // Kernels count places in the padded input, so the limit on tensors holds for that too.
  located_at("its padded input", [&] { return Layout(DType::Float32, padded); });
  return axes;
}

std::vector<WindowAxis> transposed_axes(const Attributes& attributes, const Shape& input,
                                        const Shape& kernel) {
  std::vector<WindowAxis> axes = stated_axes(attributes, input, kernel);
  const Ints extra = window_list(attributes, "output_padding", axes.size(), 0);
  const Ints wanted = window_list(attributes, "output_shape", axes.size(), 0);
  const std::string mode = pad_mode(attributes);
  Shape uncropped = input;
  for (size_t i = 0; i < axes.size(); ++i) {
    WindowAxis& axis = axes[i];
    if (axis.input == 0) refuse("an image with no pixels is not supported");
    const int64_t whole = (axis.input - 1) * axis.stride + axis.span() + extra[i];
    if (mode == "VALID") axis.pad_begin = axis.pad_end = 0;
    axis.output = whole - axis.pad_begin - axis.pad_end;
    if (wanted[i] > 0 || mode.starts_with("SAME")) {
      axis.output = wanted[i] > 0 ? wanted[i] : axis.input * axis.stride;
      const int64_t total = std::max<int64_t>(whole - axis.output, 0);
      axis.pad_begin = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
      axis.pad_end = total - axis.pad_begin;
    }
    if (axis.output < 1) refuse("its padding leaves nothing of an output of {}", whole);
    uncropped[i + 2] = whole;
  }
  located_at("its output before cropping", [&] { return Layout(DType::Float32, uncropped); });
  return axes;
}

int64_t pixel_under(const std::array<WindowAxis, 3>& axes, bool transposed, int64_t output,
                    int64_t tap) {
  int64_t pixel = 0;
  int64_t stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const int64_t reach = tap % axis->kernel * axis->dilation - axis->pad_begin;
    const int64_t place = output % axis->output;
    if (transposed && (place - reach) % axis->stride != 0) return -1;
    const int64_t at = transposed ? (place - reach) / axis->stride : place * axis->stride + reach;
    if (at < 0 || at >= axis->input) return -1;
    pixel += at * stride;
    stride *= axis->input;
    tap /= axis->kernel;
    output /= axis->output;
  }
  return pixel;
}

}  // namespace assay
