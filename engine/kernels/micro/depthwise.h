#pragma once

#include "assay/kernels/micro/arithmetic.h"
#include "assay/kernels/micro/taps.h"

namespace assay {
namespace {

/// What a strip of outputs reads and writes. Places and steps are in bytes.
struct Strip {
  const std::byte* input;
  int64_t start;   ///< The first tap of the first kernel row that is inside. May be in the padding.
  int64_t column;  ///< That tap's column.
  int64_t row_step;
  int64_t kernel_rows;
  const std::byte* weights;  ///< Of that tap.
  float* output;
  int64_t pixels;
};

/// Convolves a strip for every channel. With `Width` taps to a row and a `Stride` known here, each
/// input is loaded once for all the outputs that use it; a Width of 0 takes any window. Only an
/// `Edge` strip may reach into the padding, lack some pixels or have a partial vector.
template <class Arithmetic, int Width, int Stride, bool Edge>
class DepthwiseStrip {
 public:
  static void convolve(const SlidingTask& task, const Strip& strip, const Epilogue& epilogue,
                       int64_t first_channel, int64_t end_channel) {
    const WindowAxis axis = task.window.width;
    const int64_t channels = task.channels;
    for (int64_t channel = first_channel; channel < end_channel; channel += kLanes) {
      const int64_t lanes = Edge ? at_most(channels - channel, kLanes) : kLanes;
      Vector sums[kStripPixels];
      ASSAY_UNROLL
      for (Vector& sum : sums) sum = load<Vector>(epilogue.start + channel * kWordBytes);
      Line line{strip.input, strip.start + channel * kWordBytes, strip.column,
                channels * kWordBytes, first_lanes(lanes)};
      const std::byte* weights = strip.weights + channel * kWordBytes;
      for (int64_t row = 0; row < strip.kernel_rows; ++row) {
        if constexpr (Width == 0) {
          add_any_row(line, axis, weights, sums);
        } else {
          add_fixed_row(line, axis, weights, sums);
        }
        line.start += strip.row_step;
        weights += axis.kernel * line.pixel_bytes;
      }
      Floats results[kStripPixels];
      ASSAY_UNROLL
      for (int i = 0; i < kStripPixels; ++i) {
        results[i] = Arithmetic::result(sums[i], epilogue, channel);
      }
      activate(epilogue.activation, results);
      write(results, Edge ? strip.pixels : kStripPixels, lanes, strip.output + channel, channels);
    }
  }

 private:
  using Vector = typename Arithmetic::Vector;

  struct Line {
    const std::byte* input;
    int64_t start;
    int64_t column;
    int64_t pixel_bytes;
    LaneMask mask;
  };

  /// `column` is not past the end of the input.
  static ASSAY_INLINE Vector read(const Line& line, int64_t column, int64_t at) {
    if constexpr (Edge) {
      if (column < 0) return Vector{};
      return bits_as<Vector>(load_masked(line.input + at, line.mask));
    }
    return load<Vector>(line.input + at);
  }

  static ASSAY_INLINE void add_fixed_row(const Line& line, const WindowAxis& axis,
                                         const std::byte* weights, Vector (&sums)[kStripPixels]) {
    Vector taps[Width];
    ASSAY_UNROLL
    for (int tap = 0; tap < Width; ++tap)
      taps[tap] = load<Vector>(weights + tap * line.pixel_bytes);
    int64_t at = line.start;
    ASSAY_UNROLL
    for (int x = 0; x < (kStripPixels - 1) * Stride + Width; ++x) {
      if (Edge && line.column + x >= axis.input) break;
      const Vector input = read(line, line.column + x, at);
      at += line.pixel_bytes;
      ASSAY_UNROLL
      for (int tap = 0; tap < Width; ++tap) {
        const int pixel = (x - tap) / Stride;
        if (x < tap || (x - tap) % Stride != 0 || pixel >= kStripPixels) continue;
        sums[pixel] = Arithmetic::add_product(sums[pixel], input, taps[tap]);
      }
    }
  }

  static ASSAY_INLINE void add_any_row(const Line& line, const WindowAxis& axis,
                                       const std::byte* weights, Vector (&sums)[kStripPixels]) {
    for (int64_t tap = 0; tap < axis.kernel; ++tap) {
      const auto weight = load<Vector>(weights + tap * line.pixel_bytes);
      ASSAY_UNROLL
      for (int pixel = 0; pixel < kStripPixels; ++pixel) {
        const int64_t x = tap * axis.dilation + pixel * axis.stride;
        if (Edge && line.column + x >= axis.input) break;
        const Vector input = read(line, line.column + x, line.start + x * line.pixel_bytes);
        sums[pixel] = Arithmetic::add_product(sums[pixel], input, weight);
      }
    }
  }

  static ASSAY_INLINE void write(const Floats (&results)[kStripPixels], int64_t pixels,
                                 int64_t lanes, float* output, int64_t stride) {
    ASSAY_UNROLL
    for (int pixel = 0; pixel < kStripPixels; ++pixel) {
      if (pixel >= pixels) break;
      if (lanes == kLanes) {
        store(output + pixel * stride, results[pixel]);
      } else {
        store_first(output + pixel * stride, results[pixel], lanes);
      }
    }
  }
};

template <class Arithmetic, int Width, int Stride>
void convolve_strips(const SlidingTask& task, const std::byte* weights, const Epilogue& epilogue) {
  const WindowAxis& height = task.window.height;
  const WindowAxis& width = task.window.width;
  const int64_t pixel_bytes = task.channels * kWordBytes;
  const int64_t reach = (kStripPixels - 1) * width.stride + (width.kernel - 1) * width.dilation;
  for (int64_t y = 0; y < height.output; ++y) {
    const Taps rows = taps_inside(height, y);
    for (int64_t x = 0; x < width.output; x += kStripPixels) {
      const int64_t column = x * width.stride - width.pad_begin;
      const Strip strip{task.input,
                        (rows.position * width.input + column) * pixel_bytes,
                        column,
                        height.dilation * width.input * pixel_bytes,
                        rows.count,
                        weights + rows.first * width.kernel * pixel_bytes,
                        task.output + (y * width.output + x) * task.channels,
                        at_most(width.output - x, kStripPixels)};
      const bool inside =
          strip.pixels == kStripPixels && column >= 0 && column + reach < width.input;
      const int64_t plain = inside ? task.channels / kLanes * kLanes : 0;
      if (plain > 0) {
        DepthwiseStrip<Arithmetic, Width, Stride, false>::convolve(task, strip, epilogue, 0, plain);
      }
      if (plain < task.channels) {
        DepthwiseStrip<Arithmetic, Width, Stride, true>::convolve(task, strip, epilogue, plain,
                                                                  task.channels);
      }
    }
  }
}

template <class Arithmetic>
void convolve_depthwise(const SlidingTask& task, const std::byte* weights,
                        const Epilogue& epilogue) {
  const WindowAxis& width = task.window.width;
  const auto is = [&](int64_t kernel, int64_t stride) {
    return width.dilation == 1 && width.kernel == kernel && width.stride == stride;
  };
  if (is(3, 1)) return convolve_strips<Arithmetic, 3, 1>(task, weights, epilogue);
  if (is(3, 2)) return convolve_strips<Arithmetic, 3, 2>(task, weights, epilogue);
  if (is(5, 1)) return convolve_strips<Arithmetic, 5, 1>(task, weights, epilogue);
  if (is(5, 2)) return convolve_strips<Arithmetic, 5, 2>(task, weights, epilogue);
  convolve_strips<Arithmetic, 0, 0>(task, weights, epilogue);
}

}  // namespace
}  // namespace assay
