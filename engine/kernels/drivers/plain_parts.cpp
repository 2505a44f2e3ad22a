#include "engine/kernels/drivers/plain_parts.h"

#include <algorithm>
#include <numeric>

#include "assay/core/aligned_buffer.h"
#include "assay/core/parallel.h"
#include "engine/kernels/drivers/quantized_values.h"
#include "engine/kernels/drivers/workers.h"

namespace assay {
namespace {

class PlaneStackDriver final : public ConvolutionDriver {
 public:
  PlaneStackDriver(const ConvolutionGeometry& geometry, SharedDriver plane)
      : geometry_(geometry), plane_(std::move(plane)) {}

  size_t scratch_bytes() const override { return stack_bytes() + plane_->scratch_bytes(); }
  size_t weight_bytes() const override { return plane_->weight_bytes(); }

  void run(const ConvolutionData& data) const override {
    const auto& [height, width] = geometry_.window;
    const WindowAxis& depth = geometry_.depth;
    auto* stack = reinterpret_cast<float*>(data.scratch);
    for (int64_t plane = 0; plane < geometry_.batch * depth.output; ++plane) {
      stack_planes(data.input + plane / depth.output * depth.input * plane_values(),
                   plane % depth.output, stack);
      const int64_t first = plane * height.output * width.output * geometry_.out_channels;
      plane_->run({stack, data.output + first, data.scratch + stack_bytes(),
                   residual_from(data.residual, first), data.quantization});
    }
  }

 private:
  int64_t plane_values() const {
    return geometry_.window.height.input * geometry_.window.width.input * geometry_.in_channels;
  }

  int64_t stack_bytes() const {
    return round_up(plane_values() * geometry_.depth.kernel * kWordBytes, kAlignment);
  }

  /// Taps are innermost, as in the weights.
  void stack_planes(const float* volume, int64_t output_plane, float* stack) const {
    const WindowAxis& depth = geometry_.depth;
    const int64_t values = plane_values();
    for (int64_t tap = 0; tap < depth.kernel; ++tap) {
      const int64_t z = output_plane * depth.stride - depth.pad_begin + tap * depth.dilation;
      const bool inside = z >= 0 && z < depth.input;
      for (int64_t i = 0; i < values; ++i) {
        stack[i * depth.kernel + tap] = inside ? volume[z * values + i] : 0;
      }
    }
  }

  ConvolutionGeometry geometry_;
  SharedDriver plane_;
};

struct AxisPhase {
  Phase::Axis place;
  WindowAxis window;
};

std::vector<AxisPhase> axis_phases(const WindowAxis& axis) {
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t tap_step = axis.stride / common;
  std::vector<AxisPhase> phases;
  for (int64_t tap = 0; tap < std::min(axis.kernel, tap_step); ++tap) {
    const int64_t taps = ceil_div(axis.kernel - tap, tap_step);
    const int64_t last_tap = tap + (taps - 1) * tap_step;
    const int64_t reach = last_tap * axis.dilation - axis.pad_begin;  // Of the first input.
    const int64_t first = (reach % axis.stride + axis.stride) % axis.stride;
    if (first >= axis.output) continue;
    phases.push_back({{first, last_tap, tap_step},
                      {.input = axis.input,
                       .output = ceil_div(axis.output - first, axis.stride),
                       .kernel = taps,
                       .dilation = taps == 1 ? 1 : axis.dilation / common,
                       .pad_begin = (reach - first) / axis.stride}});
  }
  return phases;
}

class TransposedDriver final : public ConvolutionDriver {
 public:
  TransposedDriver(const LayerSource& source, const PartMaker& make_part)
      : shape_(source.shape), phases_(transposed_phases(shape_.geometry)) {
    const ConvolutionGeometry& geometry = shape_.geometry;
    LayerSource part = source;
    if (is_quantized(shape_.scheme) && source.options->weight_scales.empty()) {
      part.weight_peaks = channel_peaks(source.weights);
    }
    int64_t reached = 0;
    for (const Phase& phase : phases_) {
      part.shape.geometry = phase.geometry;
      part.weights = source.weights;
      for (int axis = 0; axis < 3; ++axis) {
        part.weights = part.weights.slice(2 + axis, phase.axes[axis].last_tap,
                                          phase.geometry.weights_shape()[2 + axis],
                                          -phase.axes[axis].tap_step);
      }
      drivers_.push_back(make_part(part));
      const int64_t pixels = phase.geometry.output_pixels();
      reached += pixels;
      result_bytes_ = std::max(result_bytes_,
                               round_up(pixels * geometry.out_channels * kWordBytes, kAlignment));
      part_bytes_ = std::max(part_bytes_, drivers_.back()->scratch_bytes());
    }
    if (reached * geometry.batch < geometry.output_pixels()) find_untouched(*source.options);
  }

  size_t scratch_bytes() const override { return result_bytes_ + part_bytes_; }

  size_t weight_bytes() const override {
    size_t bytes = 0;
    for (const SharedDriver& driver : drivers_) bytes += driver->weight_bytes();
    return bytes;
  }

  void run(const ConvolutionData& data) const override {
    const ConvolutionGeometry& geometry = shape_.geometry;
    for (int64_t pixel = 0; !untouched_.empty() && pixel < geometry.output_pixels(); ++pixel) {
      std::ranges::copy(untouched_, data.output + pixel * geometry.out_channels);
    }
    auto* results = reinterpret_cast<float*>(data.scratch);
    for (int64_t image = 0; image < geometry.batch; ++image) {
      const int64_t inputs = geometry.input_pixels() / geometry.batch * geometry.in_channels;
      const int64_t outputs = geometry.output_pixels() / geometry.batch * geometry.out_channels;
      for (size_t i = 0; i < phases_.size(); ++i) {
        drivers_[i]->run({data.input + image * inputs, results, data.scratch + result_bytes_,
                          nullptr, data.quantization});
        interleave(phases_[i], results, data.output + image * outputs);
      }
    }
  }

 private:
  void find_untouched(const ConvolutionOptions& options) {
    const int64_t channels = shape_.geometry.out_channels;
    std::vector<float> bias = options.bias;
    bias.resize(channels + kMaxLanes);
    const std::vector<float> zeros(bias.size());
    untouched_.resize(channels);
    shape_.path->finish({zeros.data(), 0, 1, channels, bias.data(), options.activation,
                         untouched_.data(), nullptr, 0});
  }

  void interleave(const Phase& phase, const float* results, float* image) const {
    const ConvolutionGeometry& whole = shape_.geometry;
    const int64_t channels = whole.out_channels;
    const int64_t height = phase.geometry.window.height.output;
    const int64_t width = phase.geometry.window.width.output;
    const int64_t rows = phase.geometry.depth.output * height;
    const int workers = workers_for(rows * width * channels / shape_.path->lanes, shape_.threads);
    parallel_for(rows, workers, [&](int64_t row, int /*worker*/) {
      const int64_t z = phase.axes[0].first_output + row / height * whole.depth.stride;
      const int64_t y = phase.axes[1].first_output + row % height * whole.window.height.stride;
      const int64_t first = (z * whole.window.height.output + y) * whole.window.width.output +
                            phase.axes[2].first_output;
      for (int64_t x = 0; x < width; ++x) {
        std::copy_n(results + (row * width + x) * channels, channels,
                    image + (first + x * whole.window.width.stride) * channels);
      }
    });
  }

  LayerShape shape_;
  std::vector<Phase> phases_;
  std::vector<SharedDriver> drivers_;
  std::vector<float> untouched_;  ///< The pixel for outputs that no tap reaches, if there are any.
  int64_t result_bytes_ = 0;
  size_t part_bytes_ = 0;
};

}  // namespace

ConvolutionGeometry plane_geometry(const ConvolutionGeometry& geometry) {
  if (!geometry.is_3d()) return geometry;
  return {1, geometry.in_channels * geometry.depth.kernel, geometry.out_channels, geometry.groups,
          geometry.window};
}

SharedDriver make_plane_stack(const LayerSource& source, const PartMaker& make_part) {
  LayerSource plane = source;
  plane.shape.geometry = plane_geometry(source.shape.geometry);
  plane.weights = source.weights.reshape(plane.shape.geometry.weights_shape());
  return std::make_shared<PlaneStackDriver>(source.shape.geometry, make_part(plane));
}

std::vector<Phase> transposed_phases(const ConvolutionGeometry& geometry) {
  std::vector<Phase> phases;
  for (const AxisPhase& z : axis_phases(geometry.depth)) {
    for (const AxisPhase& y : axis_phases(geometry.window.height)) {
      for (const AxisPhase& x : axis_phases(geometry.window.width)) {
        phases.push_back({{1,
                           geometry.in_channels,
                           geometry.out_channels,
                           geometry.groups,
                           {y.window, x.window},
                           z.window},
                          {z.place, y.place, x.place}});
      }
    }
  }
  return phases;
}

SharedDriver make_transposed(const LayerSource& source, const PartMaker& make_part) {
  return std::make_shared<TransposedDriver>(source, make_part);
}

}  // namespace assay
