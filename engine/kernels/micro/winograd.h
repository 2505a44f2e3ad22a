#pragma once

#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/micro/arithmetic.h"
#include "engine/kernels/micro/quantize.h"

// Winograd's input and output transforms, on a vector of channels at a time. Positions are in the
// order 0, +p₁, −p₁, +p₂, −p₂ … ∞, and each pair of points shares its even and its odd terms.

namespace assay {
namespace {

/// The coefficients in x², lowest first, of the product of (x² − p²) over some points.
struct EvenPolynomial {
  float terms[kMaxWinogradSide / 2];
};

template <int Pairs>
consteval EvenPolynomial product_without(int skipped) {
  double terms[kMaxWinogradSide / 2] = {1};
  for (int pair = 0; pair < Pairs; ++pair) {
    if (pair == skipped) continue;
    const double square = kWinogradPoints[Pairs - 1][pair] * kWinogradPoints[Pairs - 1][pair];
    for (int i = Pairs; i >= 0; --i) terms[i] = (i > 0 ? terms[i - 1] : 0) - square * terms[i];
  }
  EvenPolynomial result{};
  for (int i = 0; i <= Pairs; ++i) result.terms[i] = static_cast<float>(terms[i]);
  return result;
}

/// Takes every other value from `first`. The leading coefficient is 1.
template <int Degree>
ASSAY_INLINE Floats weigh(const EvenPolynomial& polynomial, const Floats* first) {
  Floats sum = first[int64_t{2} * Degree];
  ASSAY_UNROLL
  for (int64_t i = 0; i < Degree; ++i)
    sum = multiply_add(splat(polynomial.terms[i]), first[2 * i], sum);
  return sum;
}

template <int Side>
ASSAY_INLINE void evaluate_line(const Floats (&in)[Side], Floats (&out)[Side]) {
  constexpr int kPairs = Side / 2 - 1;
  static constexpr EvenPolynomial kAll = product_without<kPairs>(-1);
  static constexpr EvenPolynomial kOthers[] = {
      product_without<kPairs>(0), product_without<kPairs>(1), product_without<kPairs>(2)};
  out[0] = weigh<kPairs>(kAll, in);
  out[Side - 1] = weigh<kPairs>(kAll, in + 1);
  ASSAY_UNROLL
  for (int pair = 0; pair < kPairs; ++pair) {
    const Floats even = weigh<kPairs - 1>(kOthers[pair], in + 2);
    const Floats odd = weigh<kPairs - 1>(kOthers[pair], in + 1);
    const Floats point = splat(static_cast<float>(kWinogradPoints[kPairs - 1][pair]));
    out[2 * pair + 1] = multiply_add(point, odd, even);
    out[2 * pair + 2] = multiply_add(-point, odd, even);
  }
}

template <int Side, int Outputs>
ASSAY_INLINE void interpolate_line(const Floats (&in)[Side], Floats (&out)[Outputs]) {
  constexpr int kPairs = Side / 2 - 1;
  ASSAY_UNROLL
  for (int pair = 0; pair < kPairs; ++pair) {
    const Floats parts[2] = {in[2 * pair + 1] + in[2 * pair + 2],
                             in[2 * pair + 1] - in[2 * pair + 2]};
    float power = 1;
    ASSAY_UNROLL
    for (int i = 0; i < Outputs; ++i) {
      const Floats part = parts[i % 2];
      if (pair > 0) {
        out[i] = power == 1 ? out[i] + part : multiply_add(splat(power), part, out[i]);
      } else if (i == Outputs - 1) {
        out[i] = multiply_add(splat(power), part, in[Side - 1]);
      } else {
        out[i] = i == 0 ? in[0] + part : power * part;
      }
      power *= static_cast<float>(kWinogradPoints[kPairs - 1][pair]);
    }
  }
}

template <int Side>
ASSAY_INLINE void load_line(const void* const* row, int64_t channel, int64_t channels,
                            Floats (&line)[Side]) {
  if (channel + kLanes <= channels) {
    ASSAY_UNROLL
    for (int x = 0; x < Side; ++x) line[x] = load(static_cast<const float*>(row[x]) + channel);
    return;
  }
  ASSAY_UNROLL
  for (int x = 0; x < Side; ++x)
    line[x] = load_first(static_cast<const float*>(row[x]) + channel, channels - channel);
}

/// Transforms one vector of each pixel, along the rows and then down the columns. `read(y, line)`
/// loads a row, and `evaluate(in, out)` transforms a line.
template <class Vector, int Side, class Read, class Evaluate>
ASSAY_INLINE void evaluate_square(Read read, Evaluate evaluate, float* output,
                                  int64_t position_stride) {
  Vector across[Side][Side];
  for (int y = 0; y < Side; ++y) {
    Vector line[Side];
    read(y, line);
    evaluate(line, across[y]);
  }
  for (int x = 0; x < Side; ++x) {
    Vector line[Side];
    Vector values[Side];
    ASSAY_UNROLL
    for (int y = 0; y < Side; ++y) line[y] = across[y][x];
    evaluate(line, values);
    float* target = output + x * position_stride;
    ASSAY_UNROLL
    for (int y = 0; y < Side; ++y) store(target + y * (Side * position_stride), values[y]);
  }
}

template <int Side>
void evaluate_tile(const WinogradInputTask& shared) {
  const WinogradInputTask task = shared;  // The stores cannot alias a copy.
  for (int64_t channel = 0; channel < task.channels; channel += kLanes) {
    evaluate_square<Floats, Side>(
        [&](int y, auto& line) ASSAY_INLINE_LAMBDA {
          load_line(task.pixels + int64_t{Side} * y, channel, task.channels, line);
        },
        [](const auto& in, auto& out) ASSAY_INLINE_LAMBDA { evaluate_line(in, out); },
        task.output + channel, task.position_stride);
  }
}

template <bool InIntegers, int Outputs>
ASSAY_INLINE void finish_line(const WinogradOutputTask& task, Floats (&results)[Outputs], int64_t y,
                              int64_t channel) {
  const int64_t lanes = at_most(task.channels - channel, kLanes);
  const int64_t at = y * task.row_stride + channel;
  const auto add = [&](auto residual_at) ASSAY_INLINE_LAMBDA {
    const auto load_floats = [mask = first_lanes(lanes)](const float* addend)
                                 ASSAY_INLINE_LAMBDA { return load_masked(addend, mask); };
    ASSAY_UNROLL
    for (int x = 0; x < Outputs; ++x) {
      if (x >= task.columns) break;
      results[x] += residual_at(at + x * task.column_stride, channel, load_floats);
    }
  };
  with_residual<InIntegers>(task, task.epilogue.residual_rounding, add);
  activate(task.epilogue.activation, results);
  if (InIntegers && task.quantized.first != nullptr) {
    ResultQuantizer quantizer(task.quantized, task.epilogue, channel);
    ASSAY_UNROLL
    for (int x = 0; x < Outputs; ++x) {
      if (x >= task.columns) break;
      quantizer.write(task.quantized.first + at + x * task.column_stride, results[x], lanes);
    }
    return quantizer.finish();
  }
  if (lanes == kLanes && task.columns == Outputs) {
    ASSAY_UNROLL
    for (int x = 0; x < Outputs; ++x) store(task.output + at + x * task.column_stride, results[x]);
    return;
  }
  ASSAY_UNROLL
  for (int x = 0; x < Outputs; ++x) {
    if (x >= task.columns) break;
    store_first(task.output + at + x * task.column_stride, results[x], lanes);
  }
}

/// Transforms one vector of the products back, down the columns and then along the rows.
/// `interpolate(in, out)` transforms a line, and `finish(y, sums)` takes a row of the square.
template <class Vector, int Side, int Outputs, class Interpolate, class Finish>
ASSAY_INLINE void interpolate_square(const WinogradOutputTask& task, int64_t channel,
                                     Interpolate interpolate, Finish finish) {
  Vector down[Side][Outputs];
  for (int x = 0; x < Side; ++x) {
    const float* source = task.products + x * task.position_stride + channel;
    Vector line[Side];
    ASSAY_UNROLL
    for (int y = 0; y < Side; ++y)
      line[y] = load<Vector>(source + y * (Side * task.position_stride));
    interpolate(line, down[x]);
  }
  for (int64_t y = 0; y < task.rows; ++y) {
    Vector line[Side];
    Vector sums[Outputs];
    ASSAY_UNROLL
    for (int x = 0; x < Side; ++x) line[x] = down[x][y];
    interpolate(line, sums);
    finish(y, sums);
  }
}

template <int Side, int Outputs>
void interpolate_tile(const WinogradOutputTask& shared) {
  if constexpr (Outputs > 2) {
    if (shared.outputs < Outputs) return interpolate_tile<Side, Outputs - 2>(shared);
  }
  const WinogradOutputTask task = shared;  // The stores cannot alias a copy.
  for (int64_t channel = 0; channel < task.channels; channel += kLanes) {
    const Floats bias = load(task.epilogue.bias + channel);
    interpolate_square<Floats, Side, Outputs>(
        task, channel,
        [](const auto& in, auto& out) ASSAY_INLINE_LAMBDA { interpolate_line(in, out); },
        [&](int64_t y, auto& results) ASSAY_INLINE_LAMBDA {
          ASSAY_UNROLL
          for (Floats& result : results) result += bias;
          finish_line<false>(task, results, y, channel);
        });
  }
}

inline void winograd_input(const WinogradInputTask& task) {
  if (task.side == 4) return evaluate_tile<4>(task);
  if (task.side == 6) return evaluate_tile<6>(task);
  evaluate_tile<8>(task);
}

inline void winograd_output(const WinogradOutputTask& task) {
  if (task.side == 4) return interpolate_tile<4, 2>(task);
  if (task.side == 6) return interpolate_tile<6, 4>(task);
  interpolate_tile<8, 6>(task);
}

}  // namespace
}  // namespace assay
