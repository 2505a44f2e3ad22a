#include "assay/tuning/layer_sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "assay/core/error.h"
#include "engine/core/transformed.h"

namespace assay {
namespace {

// Tuning holds the input, the output, and a copy of the weights for each method.
constexpr double kMostTunedElements = 1 << 28;
// One run cannot be cancelled, and this many take some seconds.
constexpr double kMostTunedMacs = 5e11;

std::array<WindowAxis, 3> axes_of(const ConvolutionGeometry& geometry) {
  return {geometry.depth, geometry.window.height, geometry.window.width};
}

void require_sizes_in_range(const ConvolutionGeometry& geometry) {
  const auto require = [](std::string_view what, int64_t size, int64_t least = 1) {
    if (size >= least && size <= kLargestLayerSize) return;
    refuse("{} is {}, and must be from {} to {}", what, size, least, kLargestLayerSize);
  };
  require("the batch", geometry.batch);
  require("the number of input channels", geometry.in_channels);
  require("the number of output channels", geometry.out_channels);
  require("the number of groups", geometry.groups);
  for (const WindowAxis& axis : axes_of(geometry)) {
    require("a side of the input", axis.input);
    require("a side of the kernel", axis.kernel);
    require("the stride", axis.stride);
    require("the dilation", axis.dilation);
    require("the padding", axis.pad_begin, -kLargestLayerSize);
    require("the padding", axis.pad_end, -kLargestLayerSize);
  }
}

// In floating point, since these products may overflow any integer.
void require_modest(const ConvolutionGeometry& geometry) {
  const auto batch = static_cast<double>(geometry.batch);
  double padded = batch;
  double outputs = batch;
  double centres = batch;
  auto weights = static_cast<double>(geometry.out_channels * geometry.group_inputs());
  for (const WindowAxis& axis : axes_of(geometry)) {
    const int64_t covered = axis.input + axis.pad_begin + axis.pad_end;
    padded *=
        static_cast<double>(geometry.transposed ? axis.input + axis.span() / axis.stride
                                                : std::max({axis.input, covered, axis.span()}));
    outputs *= static_cast<double>(axis.output);
    centres *= static_cast<double>(geometry.transposed ? axis.input : axis.output);
    weights *= static_cast<double>(axis.kernel);
  }
  const auto require = [](double count, std::string_view what, double most) {
    if (count <= most) return;
    refuse("the layer is too large to time: it has {:.3g} {}, and the limit is {:.3g}", count, what,
           most);
  };
  require(padded * static_cast<double>(geometry.in_channels), "inputs with its padding",
          kMostTunedElements);
  require(outputs * static_cast<double>(geometry.out_channels), "outputs", kMostTunedElements);
  require(weights, "weights", kMostTunedElements);
  require(centres * weights, "multiply-accumulates", kMostTunedMacs);
}

int64_t output_length(const WindowAxis& axis, bool transposed) {
  const int64_t padding = axis.pad_begin + axis.pad_end;
  if (transposed) return (axis.input - 1) * axis.stride + axis.span() - padding;
  if (axis.span() > axis.input + padding) {
    refuse("the kernel is larger than the padded input: it spans {}, and the input {}", axis.span(),
           axis.input + padding);
  }
  return (axis.input + padding - axis.span()) / axis.stride + 1;
}

}  // namespace

ConvolutionGeometry with_outputs(ConvolutionGeometry geometry) {
  require_sizes_in_range(geometry);
  for (WindowAxis* axis : {&geometry.depth, &geometry.window.height, &geometry.window.width}) {
    axis->output = output_length(*axis, geometry.transposed);
  }
  require_tunable(geometry);
  return geometry;
}

ConvolutionGeometry square_layer(int64_t kernel, int64_t channels, int64_t image, int64_t groups) {
  const WindowAxis axis{
      .input = image, .kernel = kernel, .pad_begin = kernel / 2, .pad_end = kernel / 2};
  return with_outputs({1, channels, channels, groups, {axis, axis}});
}

void require_tunable(const ConvolutionGeometry& geometry) {
  require_sizes_in_range(geometry);
  if (geometry.in_channels % geometry.groups != 0 || geometry.out_channels % geometry.groups != 0) {
    refuse("{} groups do not divide the {} input and {} output channels", geometry.groups,
           geometry.in_channels, geometry.out_channels);
  }
  for (const WindowAxis& axis : axes_of(geometry)) {
    if (axis.output < 1) refuse("the padding leaves no output");
  }
  require_modest(geometry);
}

std::string describe_layer(const ConvolutionGeometry& geometry) {
  std::vector<WindowAxis> axes{geometry.window.width};
  if (geometry.is_3d() || geometry.window.height != WindowAxis{}) {
    axes.insert(axes.begin(), geometry.window.height);
  }
  if (geometry.is_3d()) axes.insert(axes.begin(), geometry.depth);
  const auto along_axes = [&](int64_t WindowAxis::* field) {
    return fmt::format("{}", fmt::join(transformed(axes, field), "×"));
  };
  std::string text =
      fmt::format("{}{}{}, {}→{} on {}", axes.size() == 1 ? "1-D " : "",
                  along_axes(&WindowAxis::kernel), geometry.transposed ? " transposed" : "",
                  geometry.in_channels, geometry.out_channels, along_axes(&WindowAxis::input));
  for (const auto& [name, field] :
       {std::pair("stride", &WindowAxis::stride), std::pair("dilation", &WindowAxis::dilation)}) {
    const int64_t last = axes.back().*field;
    if (std::ranges::count(axes, last, field) < std::ssize(axes)) {
      text += fmt::format(", {} {}", name, along_axes(field));
    } else if (last != 1) {
      text += fmt::format(", {} {}", name, last);
    }
  }
  if (geometry.groups > 1) {
    text += geometry.is_depthwise() ? ", depthwise" : fmt::format(", {} groups", geometry.groups);
  }
  if (geometry.batch > 1) text += fmt::format(", batch {}", geometry.batch);
  return text;
}

int64_t kernel_side(const ConvolutionGeometry& geometry) {
  return std::ranges::max(axes_of(geometry), {}, &WindowAxis::kernel).kernel;
}

}  // namespace assay
