#pragma once

#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/micro/vector.h"

// Weights that are stored in 4, 8 or 16 bits.

namespace assay {
namespace {

template <NarrowFormat Format>
struct NarrowGroup {
  static constexpr bool kIsInteger = Format == NarrowFormat::Int4 || Format == NarrowFormat::Int8;
  static constexpr int kBits = Format == NarrowFormat::Int4 ? 4 : kIsInteger ? 8 : 16;
  static constexpr int kPerWord = 32 / kBits;
  /// 2²³, whose lowest bits count in ones. So an integer becomes a float by being put there.
  static constexpr int32_t kUnitBits = 0x4B000000;

  Floats scale{};
  Floats zero{};

  ASSAY_INLINE void start(const std::byte* header) {
    const Ints word = load<Ints>(header);
    scale = bits_as<Floats>(word & ~0xFF);
    zero = bits_as<Floats>((word & 0xFF) | kUnitBits);
  }

  /// The weights at one place of the words, without their scale.
  ASSAY_INLINE Floats weights(Ints words, int place) const {
    if constexpr (kIsInteger) {
      if constexpr (kBits == 4) place = place / 2 + place % 2 * 4;
      return bits_as<Floats>((words >> (place * kBits) & ((1 << kBits) - 1)) | kUnitBits) - zero;
    }
    const Ints top = place == 0 ? bits_as<Ints>(bits_as<Words>(words) << 16) : words & ~0xFFFF;
    if constexpr (Format == NarrowFormat::BFloat) return bits_as<Floats>(top);
    // A subnormal half is first read as if it had a leading one, which is then taken off again.
    const auto normal = bits_as<Floats>(((top & INT32_MAX) >> 3) + (112 << 23));
    const Floats size = lesser(normal, multiply_add(normal, splat(2.0F), splat(-0x1p-14F)));
    return with_sign_of(bits_as<Floats>(top), size);
  }
};

template <NarrowFormat Format>
void widen_as(const NarrowTask& task) {
  using Group = NarrowGroup<Format>;
  const int64_t line_bytes = task.width * kWordBytes;
  const std::byte* line = task.panel;
  float* output = task.output;
  for (int64_t index = 0; index < task.groups; ++index) {
    const std::byte* header = line;
    if constexpr (Group::kIsInteger) line += line_bytes;
    for (int64_t k = 0; k < task.group_size; k += Group::kPerWord) {
      for (int64_t column = 0; column < task.width; column += kLanes) {
        Group group;
        if constexpr (Group::kIsInteger) group.start(header + column * kWordBytes);
        const Ints words = load<Ints>(line + column * kWordBytes);
        ASSAY_UNROLL
        for (int place = 0; place < Group::kPerWord; ++place) {
          const Floats weights = group.weights(words, place);
          store(output + place * task.width + column,
                Group::kIsInteger ? weights * group.scale : weights);
        }
      }
      // What follows is fetched while this block is multiplied.
      for (int64_t at = 0; at < line_bytes; at += 64) {
        __builtin_prefetch(as_pointer(reinterpret_cast<uintptr_t>(line) + at + 8192), 0, 2);
      }
      line += line_bytes;
      output += Group::kPerWord * task.width;
    }
  }
}

template <NarrowFormat Format, int Vectors = kTileVectors>
void multiply_narrow_as(const NarrowTask& task) {
  if constexpr (Vectors > 1) {
    if (task.width < int64_t{Vectors} * kLanes)
      return multiply_narrow_as<Format, Vectors - 1>(task);
  }
  using Group = NarrowGroup<Format>;
  const std::byte* line = task.panel;
  const float* input = task.input;
  Floats totals[Vectors] = {};
  for (int64_t index = 0; index < task.groups; ++index) {
    Group groups[Vectors];
    Floats sums[Vectors] = {};
    if constexpr (Group::kIsInteger) {
      ASSAY_UNROLL
      for (int v = 0; v < Vectors; ++v) groups[v].start(line + v * sizeof(Ints));
      line += Vectors * sizeof(Ints);
    }
    for (int64_t k = 0; k < task.group_size; k += Group::kPerWord) {
      ASSAY_UNROLL
      for (int v = 0; v < Vectors; ++v, line += sizeof(Ints)) {
        __builtin_prefetch(as_pointer(reinterpret_cast<uintptr_t>(line) + kAheadBytes));
        const Ints words = load<Ints>(line);
        ASSAY_UNROLL
        for (int place = 0; place < Group::kPerWord; ++place)
          sums[v] = multiply_add(splat(input[place]), groups[v].weights(words, place), sums[v]);
      }
      input += Group::kPerWord;
    }
    ASSAY_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      totals[v] = Group::kIsInteger ? multiply_add(sums[v], groups[v].scale, totals[v])
                                    : totals[v] + sums[v];
    }
  }
  ASSAY_UNROLL
  for (int v = 0; v < Vectors; ++v) store(task.output + int64_t{v} * kLanes, totals[v]);
}

inline void round_row(const float* input, int64_t groups, int64_t group_size,
                      const RoundedRow& row) {
  std::byte* integers = row.integers;
  for (int64_t group = 0; group < groups; ++group, input += group_size) {
    Floats peaks{};
    for (int64_t i = 0; i < group_size; i += kLanes)
      peaks = maximum(peaks, magnitude(load(input + i)));
    const float step = fold_lanes(peaks, [](Floats a, Floats b) { return maximum(a, b); }) / 127;
    const bool is_normal = __builtin_isnormal(step);
    const Floats inverse = splat(is_normal ? 1 / step : 0.0F);
    Floats sums{};
    for (int64_t i = 0; i < group_size; i += kLanes, integers += 2 * kLanes) {
      const Floats shifted = (is_normal ? load(input + i) * inverse : Floats{}) + kRoundingShift;
      store_as_int16(integers, bits_as<Ints>(shifted) - kRoundingShiftBits);
      sums += shifted - kRoundingShift;
    }
    // A step that is not finite meets these zeros, and makes NaN of every sum.
    row.groups[group] = {step, fold_lanes(sums, [](Floats a, Floats b) { return a + b; })};
  }
}

template <int Vectors>
void multiply_nibbles(const NarrowTask& task, const RoundedRow& row) {
  if constexpr (Vectors > 1) {
    if (task.width < int64_t{Vectors} * kLanes) return multiply_nibbles<Vectors - 1>(task, row);
  }
  constexpr int kPairs = 4;  // In a word.
  const std::byte* line = task.panel;
  const std::byte* input = row.integers;
  Floats totals[Vectors] = {};
  for (int64_t index = 0; index < task.groups; ++index) {
    const std::byte* header = line;
    Ints sums[Vectors] = {};
    ASSAY_UNROLL
    for (int v = 0; v < Vectors; ++v, line += sizeof(Ints))
      __builtin_prefetch(as_pointer(reinterpret_cast<uintptr_t>(line) + kAheadBytes));
    for (int64_t k = 0; k < task.group_size; k += 2 * kPairs, input += kPairs * kWordBytes) {
      ASSAY_UNROLL
      for (int v = 0; v < Vectors; ++v, line += sizeof(Ints)) {
        __builtin_prefetch(as_pointer(reinterpret_cast<uintptr_t>(line) + kAheadBytes));
        const Ints words = load<Ints>(line);
        ASSAY_UNROLL
        for (int pair = 0; pair < kPairs; ++pair) {
          sums[v] = add_pair_products(sums[v], splat(load<int32_t>(input + pair * kWordBytes)),
                                      words >> (4 * pair) & 0x000F000F);
        }
      }
    }
    const auto [step, sum] = row.groups[index];
    ASSAY_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Ints word = load<Ints>(header + v * sizeof(Ints));
      const Floats centered = multiply_add(__builtin_convertvector(word & 0xFF, Floats),
                                           splat(-sum), __builtin_convertvector(sums[v], Floats));
      totals[v] = multiply_add(centered, bits_as<Floats>(word & ~0xFF) * step, totals[v]);
    }
  }
  ASSAY_UNROLL
  for (int v = 0; v < Vectors; ++v) store(task.output + int64_t{v} * kLanes, totals[v]);
}

inline void widen_panel(const NarrowTask& task) {
  using enum NarrowFormat;
  if (task.format == Int4) return widen_as<Int4>(task);
  if (task.format == Int8) return widen_as<Int8>(task);
  if (task.format == Half) return widen_as<Half>(task);
  widen_as<BFloat>(task);
}

inline void multiply_narrow(const NarrowTask& task) {
  using enum NarrowFormat;
  if (task.format == Int4) return multiply_narrow_as<Int4>(task);
  if (task.format == Int8) return multiply_narrow_as<Int8>(task);
  if (task.format == Half) return multiply_narrow_as<Half>(task);
  multiply_narrow_as<BFloat>(task);
}

}  // namespace
}  // namespace assay
