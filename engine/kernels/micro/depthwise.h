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
    int64_t first_row;  ///< Of the kernel.
  };

  const std::byte* weights;
  Row rows[kStackedStrips];
  int64_t count;
  int64_t column;  ///< Of the first tap.
  int64_t pixels;
  int64_t output;  ///< Its first element's place.
};

/// The inputs under one row of a strip's windows.
struct PixelLine {
  uintptr_t start;
  int64_t column;
  int64_t columns;
  int64_t pixel_bytes;
  int64_t row_bytes;  ///< To the line under the next row.
  Ints zero_point;

  ASSAY_INLINE bool has(int64_t x) const {
    return static_cast<uint64_t>(column + x) < static_cast<uint64_t>(columns);
  }
};

// The kinds of input, each with its arithmetic.

struct FloatPixels : FloatArithmetic {
  static constexpr int64_t kBytes = kWordBytes;

  template <int Rows>
  static ASSAY_INLINE Floats read(const PixelLine& /*line*/, uintptr_t address) {
    return load(as_pointer(address));
  }
};

/// Quantised values, which are followed by room for a whole last vector.
struct BytePixels : FloatArithmetic {
  static constexpr int64_t kBytes = 1;

  template <int Rows>
  static ASSAY_INLINE Floats read(const PixelLine& line, uintptr_t address) {
    const Ints integers = load_uint8(static_cast<const std::byte*>(as_pointer(address)));
    return __builtin_convertvector(integers - line.zero_point, Floats);
  }
};

/// Convolves strips for whole vectors of channels. With a `Stride` known here, each input is loaded
/// once for all the outputs that use it; a Stride of 0 takes any window, and a partial vector. A
/// `Width` of 0 takes any number of taps to a row. Unless it is `Ragged`, a strip has all its
/// pixels, and reaches no further into the padding than half a window.
template <class Input, int Width, int Stride, int Pixels, bool Ragged>
class DepthwiseStrip {
 public:
  static void convolve(const SlidingTask& task, const Strips& strips, const Epilogue& epilogue,
                       int64_t first_channel, int64_t end_channel) {
    const WindowAxis axis = task.window.width;
    const int64_t channels = task.channels;
    const int64_t pixel_bytes = channels * Input::kBytes;
    const int64_t row_bytes = task.window.height.dilation * axis.input * pixel_bytes;
    const Ints zero_point = splat(epilogue.input_zero_point);
    const int64_t column = strips.column;
    for (int64_t channel = first_channel; channel < end_channel; channel += kLanes) {
      const int64_t lanes = Stride == 0 ? at_most(channels - channel, kLanes) : kLanes;
      const int64_t first = column * pixel_bytes + channel * Input::kBytes;
      const std::byte* weights = strips.weights + channel * kWordBytes;
      int64_t output = strips.output + channel;
      for (const Strips::Row* row = strips.rows; row != strips.rows + strips.count; ++row) {
        const PixelLine line{row->start + first, column,    axis.input,
                             pixel_bytes,        row_bytes, zero_point};
        Floats results[Pixels];
        if constexpr (Input::kInIntegers) {
          sum_in_integers(task, *row, line, lanes, weights, results);
        } else {
          ASSAY_UNROLL
          for (Floats& sum : results) sum = load(epilogue.start + channel * kWordBytes);
          sum_in_floats(task, *row, line, lanes, weights, results);
        }
        if (Input::kBytes == 1 || epilogue.scales != nullptr) {
          ASSAY_UNROLL
          for (Floats& sum : results) sum = dequantized(sum, epilogue, channel);
          requantize<1>(epilogue.requantization, channel, results);
        }
        activate(epilogue.activation, results);
        write(task, epilogue, results, Ragged ? strips.pixels : Pixels, channel, lanes, output);
        output += axis.output * channels;
      }
    }
  }

 private:
  using Vector = typename Input::Vector;

  static ASSAY_INLINE int64_t tap_bytes(const PixelLine& line) {
    return line.pixel_bytes * (kWordBytes / Input::kBytes);
  }

  static ASSAY_INLINE void sum_in_floats(const SlidingTask& task, const Strips::Row& row,
                                         PixelLine line, int64_t lanes, const std::byte* weights,
                                         Floats (&sums)[Pixels]) {
    const WindowAxis& axis = task.window.width;
    const int64_t row_weights = axis.kernel * tap_bytes(line);
    const bool is_apart = Width == 0 && task.sums_rows_apart;
    Ints totals[Pixels] = {};
    weights += row.first_row * row_weights;
    for (int64_t left = row.kernel_rows; left > 0; --left) {
      add_rows<1>(line, axis, lanes, weights, sums);
      line.start += line.row_bytes;
      weights += row_weights;
      if (!is_apart) continue;
      ASSAY_UNROLL
      for (int i = 0; i < Pixels; ++i) {
        totals[i] += __builtin_convertvector(sums[i], Ints);
        sums[i] = Floats{};
      }
    }
    if (!is_apart) return;
    ASSAY_UNROLL
    for (int i = 0; i < Pixels; ++i) sums[i] = __builtin_convertvector(totals[i], Floats);
  }

  static ASSAY_INLINE void sum_in_integers(const SlidingTask& task, const Strips::Row& row,
                                           PixelLine line, int64_t lanes, const std::byte* weights,
                                           Floats (&results)[Pixels]) {
    const WindowAxis& axis = task.window.width;
    const int64_t row_weights = axis.kernel * tap_bytes(line);
    const std::byte* above =
        weights + task.window.height.kernel * row_weights + row.first_row * tap_bytes(line);
    const Ints start = (load<Ints>(above) - load<Ints>(above + row.kernel_rows * tap_bytes(line))) *
                       line.zero_point;
    Ints sums[Pixels];
    ASSAY_UNROLL
    for (Ints& sum : sums) sum = start;
    weights += row.first_row * row_weights;
    int64_t left = row.kernel_rows;
    const auto take = [&]<int Rows>() ASSAY_INLINE_LAMBDA {
      for (; left >= Rows; left -= Rows) {
        add_rows<Rows>(line, axis, lanes, weights, sums);
        line.start += Rows * line.row_bytes;
        weights += Rows * row_weights;
      }
    };
    // Each size is more code, so a kernel gets those that a square one has most use for.
    if constexpr (Width != 3 && Width != 5) take.template operator()<4>();
    if constexpr (Width != 0) take.template operator()<3>();
    if constexpr (Width == 5) take.template operator()<2>();
    take.template operator()<1>();
    ASSAY_UNROLL
    for (int i = 0; i < Pixels; ++i) results[i] = __builtin_convertvector(sums[i], Floats);
  }

  /// In integers the padding counts, since the sums' start cancels a zero point under every tap.
  template <int Rows>
  static ASSAY_INLINE Vector padding(const PixelLine& line) {
    return bits_as<Vector>(bits_as<Words>(line.zero_point) * (0x01010101U >> (32 - 8 * Rows)));
  }

  template <int Rows>
  static ASSAY_INLINE void add_rows(const PixelLine& line, const WindowAxis& axis, int64_t lanes,
                                    const std::byte* weights, Vector (&sums)[Pixels]) {
    if constexpr (Stride == 0) {
      add_any_row<Rows>(line, axis, first_lanes(lanes), weights, sums);
    } else if constexpr (Width == 0) {
      add_long_row<Rows>(line, axis.kernel, weights, sums);
    } else {
      add_taps<Rows, Width>(line, weights, sums);
    }
  }

  template <int Rows, int Count>
  static ASSAY_INLINE void add_taps(const PixelLine& line, const std::byte* weights,
                                    Vector (&sums)[Pixels]) {
    constexpr int kInputs = (Pixels - 1) * Stride + Count;
    // So many loads share a base address, which saves both additions and registers.
    constexpr int kLoadsPerBase = Rows == 1 ? 3 : 1;
    Vector taps[Count];
    ASSAY_UNROLL
    for (int tap = 0; tap < Count; ++tap) taps[tap] = load<Vector>(weights + tap * tap_bytes(line));
    uintptr_t base = line.start;
    ASSAY_UNROLL
    for (int x = 0; x < kInputs; ++x) {
      if (x % kLoadsPerBase == 0) {
        if (x > 0) base += kLoadsPerBase * line.pixel_bytes;
        keep_in_register(base);
      }
      const bool may_be_padding = Ragged || x < Width / 2 || x >= kInputs - Width / 2;
      const bool is_padding = may_be_padding && __builtin_expect(!line.has(x), 0);
      if (is_padding && !Input::kInIntegers) continue;
      const Vector input = is_padding ? padding<Rows>(line)
                                      : Input::template read<Rows>(
                                            line, base + x % kLoadsPerBase * line.pixel_bytes);
      ASSAY_UNROLL
      for (int tap = 0; tap < Count; ++tap) {
        const int pixel = (x - tap) / Stride;
        if (x < tap || (x - tap) % Stride != 0 || pixel >= Pixels) continue;
        sums[pixel] = Input::add_product(sums[pixel], input, taps[tap]);
      }
    }
  }

  template <int Rows>
  static ASSAY_INLINE void add_long_row(PixelLine line, int64_t taps, const std::byte* weights,
                                        Vector (&sums)[Pixels]) {
    const auto take = [&]<int Count>() ASSAY_INLINE_LAMBDA {
      for (; taps >= Count; taps -= Count) {
        add_taps<Rows, Count>(line, weights, sums);
        line.start += Count * line.pixel_bytes;
        line.column += Count;
        weights += Count * tap_bytes(line);
      }
    };
    // Longer pieces load each input fewer times. Kernels are mostly odd, and so is what is left.
    if constexpr (kTileVectors > 2) take.template operator()<8>();
    if constexpr (kTileVectors > 2) take.template operator()<5>();
    if constexpr (kTileVectors == 2) take.template operator()<4>();
    take.template operator()<3>();
    take.template operator()<1>();
  }

  template <int Rows>
  static ASSAY_INLINE void add_any_row(const PixelLine& line, const WindowAxis& axis, LaneMask mask,
                                       const std::byte* weights, Vector (&sums)[Pixels]) {
    for (int64_t tap = 0; tap < axis.kernel; ++tap) {
      const auto weight = load<Vector>(weights + tap * tap_bytes(line));
      ASSAY_UNROLL
      for (int pixel = 0; pixel < Pixels; ++pixel) {
        const int64_t x = tap * axis.dilation + pixel * axis.stride;
        const bool is_padding = Ragged && !line.has(x);
        if (is_padding && !Input::kInIntegers) continue;
        const uintptr_t address = line.start + x * line.pixel_bytes;
        Vector input;
        if constexpr (Input::kBytes == kWordBytes) {
          input = load_masked(as_pointer(address), mask);
        } else {
          input = is_padding ? padding<Rows>(line) : Input::template read<Rows>(line, address);
        }
        sums[pixel] = Input::add_product(sums[pixel], input, weight);
      }
    }
  }

  static ASSAY_INLINE void write(const SlidingTask& task, const Epilogue& epilogue,
                                 const Floats (&results)[Pixels], int64_t pixels, int64_t channel,
                                 int64_t lanes, int64_t place) {
    const int64_t stride = task.channels;
    if (task.quantized.first != nullptr) {
      std::byte* bytes = task.quantized.first + place;
      ResultQuantizer quantizer(task.quantized, epilogue, channel);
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

template <class Input, int Width, int Stride, int Pixels>
void convolve_stack(const SlidingTask& task, Strips strips, const Epilogue& epilogue) {
  const WindowAxis& width = task.window.width;
  constexpr int kRaggedPixels = Pixels < kStripPixels ? kStripPixels : Pixels;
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
      DepthwiseStrip<Input, 0, 0, kRaggedPixels, true>::convolve(task, strips, epilogue, 0,
                                                                 task.channels);
      continue;
    }
    const bool is_ragged = strips.pixels < Pixels || strips.column < -Width / 2 ||
                           strips.column + reach >= width.input + Width / 2;
    const auto convolve = is_ragged
                              ? DepthwiseStrip<Input, Width, Stride, kRaggedPixels, true>::convolve
                              : DepthwiseStrip<Input, Width, Stride, Pixels, false>::convolve;
    convolve(task, strips, epilogue, 0, whole);
    if (whole < task.channels)
      convolve(task, strips, epilogue, task.channels - kLanes, task.channels);
  }
}

/// Strips are a pixel shorter if it then takes no more of them to cover a row.
template <class Input, int Width, int Stride>
auto even_stack(int64_t outputs) {
  const bool shorter = (outputs + kStripPixels - 1) / kStripPixels * (kStripPixels - 1) >= outputs;
  return shorter ? convolve_stack<Input, Width, Stride, kStripPixels - 1>
                 : convolve_stack<Input, Width, Stride, kStripPixels>;
}

template <class Input>
auto stack_kernel(const SlidingTask& task) {
  const WindowAxis& width = task.window.width;
  const auto is = [&](int64_t kernel, int64_t stride) {
    return width.dilation == 1 && width.kernel == kernel && width.stride == stride;
  };
  const auto any_width = is(width.kernel, 1) ? convolve_stack<Input, 0, 1, kStripPixels>
                                             : convolve_stack<Input, 0, 0, kStripPixels>;
  if (task.sums_rows_apart) return any_width;
  // A long window does not stay in the first-level cache, so longer strips save the most loads.
  constexpr int kLongStripPixels = kTileVectors > 2 ? 14 : kStripPixels;
  if (width.kernel > 7 && is(width.kernel, 1) && width.output >= kLongStripPixels)
    return convolve_stack<Input, 0, 1, kLongStripPixels>;
  if (is(3, 1)) return even_stack<Input, 3, 1>(width.output);
  if (is(3, 2)) return even_stack<Input, 3, 2>(width.output);
  if (is(5, 1)) return even_stack<Input, 5, 1>(width.output);
  if (is(5, 2)) return even_stack<Input, 5, 2>(width.output);
  if (is(7, 1)) return even_stack<Input, 7, 1>(width.output);
  return any_width;
}

template <class Input>
void convolve_depthwise(const SlidingTask& task, const std::byte* weights,
                        const Epilogue& epilogue) {
  const WindowAxis& height = task.window.height;
  const WindowAxis& width = task.window.width;
  const int64_t pixel_bytes = task.channels * Input::kBytes;
  const auto convolve = stack_kernel<Input>(task);
  for (int64_t y = 0; y < height.output; y += kStackedStrips) {
    Strips strips{};
    strips.weights = weights;
    strips.count = at_most(height.output - y, kStackedStrips);
    strips.output = y * width.output * task.channels;
    for (int64_t row = 0; row < strips.count; ++row) {
      const Taps taps = taps_inside(height, y + row);
      strips.rows[row] = {
          reinterpret_cast<uintptr_t>(task.input) + taps.position * width.input * pixel_bytes,
          taps.count, taps.count > 0 ? taps.first : 0};
    }
    convolve(task, strips, epilogue);
  }
}

}  // namespace
}  // namespace assay
