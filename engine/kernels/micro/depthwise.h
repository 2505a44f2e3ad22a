#pragma once

#include "engine/kernels/micro/arithmetic.h"
#include "engine/kernels/micro/quantize.h"
#include "engine/kernels/micro/taps.h"

namespace assay {
namespace {

/// What a stack of strips of outputs reads and writes. Addresses are numbers, since a strip may
/// start before its buffer, in the padding.
struct Strips {
  struct Row {
    uintptr_t start;  ///< Of the first input row that is inside.
    int64_t kernel_rows;
    const std::byte* weights;  ///< Of that row.
  };

  Row rows[kStackedStrips];
  int64_t count;
  int64_t column;  ///< Of the first tap.
  int64_t pixels;
  int64_t output;  ///< Its first element's place.
};

/// Convolves strips for whole vectors of channels. With a `Stride` known here, each input is loaded
/// once for all the outputs that use it; a Stride of 0 takes any window, and a partial vector. A
/// `Width` of 0 takes any number of taps to a row. Unless it is `Ragged`, a strip has all its
/// pixels, and reaches no further into the padding than half a window. An
/// `Element` of the input is a float, or an int8 quantised value.
template <class Element, int Width, int Stride, int Pixels, bool Ragged>
class DepthwiseStrip {
 public:
  static void convolve(const SlidingTask& task, const Strips& strips, const Epilogue& epilogue,
                       int64_t first_channel, int64_t end_channel) {
    const WindowAxis axis = task.window.width;
    const int64_t channels = task.channels;
    const int64_t pixel_bytes = channels * kElementBytes;
    const Ints zero_point = splat(epilogue.input_zero_point);
    const int64_t row_step = task.window.height.dilation * axis.input * pixel_bytes;
    const int64_t column = strips.column;
    for (int64_t channel = first_channel; channel < end_channel; channel += kLanes) {
      const int64_t lanes = Stride == 0 ? at_most(channels - channel, kLanes) : kLanes;
      const int64_t first = column * pixel_bytes + channel * kElementBytes;
      int64_t output = strips.output + channel;
      for (const Strips::Row* row = strips.rows; row != strips.rows + strips.count; ++row) {
        Floats sums[Pixels];
        ASSAY_UNROLL
        for (Floats& sum : sums) sum = load(epilogue.start + channel * kWordBytes);
        Line line{row->start + first, column, axis.input, pixel_bytes, zero_point};
        const std::byte* weights = row->weights + channel * kWordBytes;
        const bool is_apart = Width == 0 && task.sums_rows_apart;
        Ints totals[Pixels] = {};
        for (int64_t left = row->kernel_rows; left > 0; --left) {
          add_row(line, axis, lanes, weights, sums);
          if (is_apart) carry(sums, totals);
          line.start += row_step;
          weights += axis.kernel * line.tap_bytes();
        }
        if (is_apart) {
          ASSAY_UNROLL
          for (int i = 0; i < Pixels; ++i) sums[i] = __builtin_convertvector(totals[i], Floats);
        }
        if (epilogue.scales != nullptr) {
          ASSAY_UNROLL
          for (Floats& sum : sums) sum = dequantized(sum, epilogue, channel);
          requantize<1>(epilogue.requantization, channel, sums);
        }
        activate(epilogue.activation, sums);
        write(task, sums, Ragged ? strips.pixels : Pixels, lanes, output);
        output += axis.output * channels;
      }
    }
  }

 private:
  static constexpr int64_t kElementBytes = sizeof(Element);

  struct Line {
    uintptr_t start;
    int64_t column;
    int64_t columns;
    int64_t pixel_bytes;
    Ints zero_point;

    ASSAY_INLINE int64_t tap_bytes() const { return pixel_bytes * (kWordBytes / kElementBytes); }

    /// Quantised values are followed by room for a whole last vector.
    ASSAY_INLINE Floats read(uintptr_t address) const {
      if constexpr (kElementBytes == kWordBytes) return load(as_pointer(address));
      const Ints integers = load_uint8(static_cast<const std::byte*>(as_pointer(address)));
      return __builtin_convertvector(integers - zero_point, Floats);
    }

    ASSAY_INLINE bool has(int64_t x) const {
      return static_cast<uint64_t>(column + x) < static_cast<uint64_t>(columns);
    }
  };

  static ASSAY_INLINE void carry(Floats (&sums)[Pixels], Ints (&totals)[Pixels]) {
    ASSAY_UNROLL
    for (int i = 0; i < Pixels; ++i) {
      totals[i] += __builtin_convertvector(sums[i], Ints);
      sums[i] = Floats{};
    }
  }

  static ASSAY_INLINE void add_row(const Line& line, const WindowAxis& axis, int64_t lanes,
                                   const std::byte* weights, Floats (&sums)[Pixels]) {
    if constexpr (Stride == 0) {
      add_any_row(line, axis, first_lanes(lanes), weights, sums);
    } else if constexpr (Width == 0) {
      add_long_row(line, axis.kernel, weights, sums);
    } else {
      add_taps<Width>(line, weights, sums);
    }
  }

  template <int Count>
  static ASSAY_INLINE void add_taps(const Line& line, const std::byte* weights,
                                    Floats (&sums)[Pixels]) {
    constexpr int kInputs = (Pixels - 1) * Stride + Count;
    // So many loads share a base address, which saves both additions and registers.
    constexpr int kLoadsPerBase = 3;
    Floats taps[Count];
    ASSAY_UNROLL
    for (int tap = 0; tap < Count; ++tap) taps[tap] = load(weights + tap * line.tap_bytes());
    uintptr_t base = line.start;
    ASSAY_UNROLL
    for (int x = 0; x < kInputs; ++x) {
      if (x % kLoadsPerBase == 0) {
        if (x > 0) base += kLoadsPerBase * line.pixel_bytes;
        keep_in_register(base);
      }
      const bool may_be_padding = Ragged || x < Width / 2 || x >= kInputs - Width / 2;
      if (may_be_padding && __builtin_expect(!line.has(x), 0)) continue;
      const Floats input = line.read(base + x % kLoadsPerBase * line.pixel_bytes);
      ASSAY_UNROLL
      for (int tap = 0; tap < Count; ++tap) {
        const int pixel = (x - tap) / Stride;
        if (x < tap || (x - tap) % Stride != 0 || pixel >= Pixels) continue;
        sums[pixel] = FloatArithmetic::add_product(sums[pixel], input, taps[tap]);
      }
    }
  }

  static ASSAY_INLINE void add_long_row(Line line, int64_t taps, const std::byte* weights,
                                        Floats (&sums)[Pixels]) {
    const auto take = [&]<int Count>() ASSAY_INLINE_LAMBDA {
      for (; taps >= Count; taps -= Count) {
        add_taps<Count>(line, weights, sums);
        line.start += Count * line.pixel_bytes;
        line.column += Count;
        weights += Count * line.tap_bytes();
      }
    };
    if constexpr (kTileVectors > 2) take.template operator()<8>();  // There are registers enough.
    take.template operator()<4>();
    take.template operator()<1>();
  }

  static ASSAY_INLINE void add_any_row(const Line& line, const WindowAxis& axis, LaneMask mask,
                                       const std::byte* weights, Floats (&sums)[Pixels]) {
    for (int64_t tap = 0; tap < axis.kernel; ++tap) {
      const Floats weight = load(weights + tap * line.tap_bytes());
      ASSAY_UNROLL
      for (int pixel = 0; pixel < Pixels; ++pixel) {
        const int64_t x = tap * axis.dilation + pixel * axis.stride;
        if (Ragged && !line.has(x)) continue;
        const uintptr_t address = line.start + x * line.pixel_bytes;
        const Floats input = kElementBytes == kWordBytes ? load_masked(as_pointer(address), mask)
                                                         : line.read(address);
        sums[pixel] = FloatArithmetic::add_product(sums[pixel], input, weight);
      }
    }
  }

  static ASSAY_INLINE void write(const SlidingTask& task, const Floats (&results)[Pixels],
                                 int64_t pixels, int64_t lanes, int64_t place) {
    const int64_t stride = task.channels;
    if (task.quantized.first != nullptr) {
      std::byte* bytes = task.quantized.first + place;
      ResultQuantizer quantizer(task.quantized);
      ASSAY_UNROLL
      for (int pixel = 0; pixel < Pixels; ++pixel) {
        if (pixel < pixels) quantizer.write(bytes + pixel * stride, results[pixel], lanes);
      }
      return quantizer.finish();
    }
    float* output = task.output + place;
    ASSAY_UNROLL
    for (int pixel = 0; pixel < Pixels; ++pixel) {
      if (pixel >= pixels) break;
      if (lanes == kLanes) {
        store(output + pixel * stride, results[pixel]);
      } else {
        store_first(output + pixel * stride, results[pixel], lanes);
      }
    }
  }
};

template <class Element, int Width, int Stride, int Pixels>
void convolve_stack(const SlidingTask& task, Strips strips, const Epilogue& epilogue) {
  const WindowAxis& width = task.window.width;
  const int64_t reach = (Pixels - 1) * width.stride + (width.kernel - 1) * width.dilation;
  const int64_t whole = task.channels / kLanes * kLanes;
  const int64_t output = strips.output;
  strips.pixels = at_most(width.output, Pixels);
  // The last strip and the last vector overlap those before them, which is quicker than ending
  // short.
  for (int64_t next = 0; next < width.output; next += Pixels) {
    const int64_t x = at_most(next, width.output - strips.pixels);
    strips.column = x * width.stride - width.pad_begin;
    strips.output = output + x * task.channels;
    if (whole == 0) {
      DepthwiseStrip<Element, 0, 0, kStripPixels, true>::convolve(task, strips, epilogue, 0,
                                                                  task.channels);
      continue;
    }
    const bool is_ragged = strips.pixels < Pixels || strips.column < -Width / 2 ||
                           strips.column + reach >= width.input + Width / 2;
    const auto convolve = is_ragged
                              ? DepthwiseStrip<Element, Width, Stride, kStripPixels, true>::convolve
                              : DepthwiseStrip<Element, Width, Stride, Pixels, false>::convolve;
    convolve(task, strips, epilogue, 0, whole);
    if (whole < task.channels)
      convolve(task, strips, epilogue, task.channels - kLanes, task.channels);
  }
}

/// Strips are a pixel shorter if it then takes no more of them to cover a row.
template <class Element, int Width, int Stride>
auto even_stack(int64_t outputs) {
  const bool shorter = (outputs + kStripPixels - 1) / kStripPixels * (kStripPixels - 1) >= outputs;
  return shorter ? convolve_stack<Element, Width, Stride, kStripPixels - 1>
                 : convolve_stack<Element, Width, Stride, kStripPixels>;
}

template <class Element>
auto stack_kernel(const SlidingTask& task) {
  const WindowAxis& width = task.window.width;
  const auto is = [&](int64_t kernel, int64_t stride) {
    return width.dilation == 1 && width.kernel == kernel && width.stride == stride;
  };
  const auto any_width = is(width.kernel, 1) ? convolve_stack<Element, 0, 1, kStripPixels>
                                             : convolve_stack<Element, 0, 0, kStripPixels>;
  if (task.sums_rows_apart) return any_width;
  if (is(3, 1)) return even_stack<Element, 3, 1>(width.output);
  if (is(3, 2)) return even_stack<Element, 3, 2>(width.output);
  if (is(5, 1)) return even_stack<Element, 5, 1>(width.output);
  if (is(5, 2)) return even_stack<Element, 5, 2>(width.output);
  if (is(7, 1)) return even_stack<Element, 7, 1>(width.output);
  return any_width;
}

template <class Element>
void convolve_depthwise(const SlidingTask& task, const std::byte* weights,
                        const Epilogue& epilogue) {
  const WindowAxis& height = task.window.height;
  const WindowAxis& width = task.window.width;
  const int64_t pixel_bytes = task.channels * int64_t{sizeof(Element)};
  const auto convolve = stack_kernel<Element>(task);
  for (int64_t y = 0; y < height.output; y += kStackedStrips) {
    Strips strips{};
    strips.count = at_most(height.output - y, kStackedStrips);
    strips.output = y * width.output * task.channels;
    for (int64_t row = 0; row < strips.count; ++row) {
      const Taps taps = taps_inside(height, y + row);
      strips.rows[row] = {
          reinterpret_cast<uintptr_t>(task.input) + taps.position * width.input * pixel_bytes,
          taps.count, weights + taps.first * width.kernel * task.channels * kWordBytes};
    }
    convolve(task, strips, epilogue);
  }
}

}  // namespace
}  // namespace assay
