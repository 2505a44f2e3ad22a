#include "engine/tensor/strided_copy.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "assay/core/aligned_buffer.h"
#include "assay/core/parallel.h"

namespace assay {
namespace {

constexpr int64_t kWord = 4;
constexpr int64_t kSide = 4;
// Every 64-bit processor has vectors of this size, and memory is the limit well before they are.
using FourWords = uint32_t __attribute__((vector_size(kSide * kWord)));

// Pitches are in bytes. With three rows, the fourth word of each result is spare.
template <int Rows>
void transpose_tile(const std::byte* source, int64_t source_pitch, std::byte* target,
                    int64_t target_pitch) {
  FourWords in[kSide];
  for (int row = 0; row < kSide; ++row) {
    std::memcpy(&in[row], source + std::min(row, Rows - 1) * source_pitch, sizeof(FourWords));
  }
  const FourWords upper_left = __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5);
  const FourWords upper_right = __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7);
  const FourWords lower_left = __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5);
  const FourWords lower_right = __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7);
  const FourWords out[kSide] = {__builtin_shufflevector(upper_left, lower_left, 0, 1, 4, 5),
                                __builtin_shufflevector(upper_left, lower_left, 2, 3, 6, 7),
                                __builtin_shufflevector(upper_right, lower_right, 0, 1, 4, 5),
                                __builtin_shufflevector(upper_right, lower_right, 2, 3, 6, 7)};
  for (int row = 0; row < kSide; ++row) {
    std::memcpy(target + row * target_pitch, &out[row], sizeof(FourWords));
  }
}

constexpr size_t kTarget = 0;
constexpr size_t kSource = 1;
// Below this many elements, handing work to another thread costs more than it saves.
constexpr int64_t kElementsPerWorker = 8192;
// A block of a transposition whose source and target both stay in the first-level cache.
constexpr int64_t kBlockElements = 2048;
constexpr int64_t kMinBlockRows = 16;

template <class To, class From>
To convert_element(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    // A plain cast is undefined outside the target's range.
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

template <class To, class From>
void convert_plane(const StridedCopy::Plane& plane, const std::byte* source, std::byte* target) {
  for (int64_t row = 0; row < plane.rows; ++row) {
    const From* from = reinterpret_cast<const From*>(source) + row * plane.source_row;
    To* to = reinterpret_cast<To*>(target) + row * plane.target_row;
    if (std::is_same_v<To, float> && plane.source_column == 1 && plane.target_column == 1) {
      // Pixels and masks on their way into a model. Without the strides, this is vectorised.
      for (int64_t i = 0; i < plane.columns; ++i) to[i] = convert_element<To>(from[i]);
      continue;
    }
    for (int64_t i = 0; i < plane.columns; ++i) {
      to[i * plane.target_column] = convert_element<To>(from[i * plane.source_column]);
    }
  }
}

// A source step known when compiling lets the row be vectorised.
template <class T, int SourceStep>
void copy_rows(const StridedCopy::Plane& plane, const T* source, T* target) {
  for (int64_t row = 0; row < plane.rows; ++row) {
    const T* __restrict from = source + row * plane.source_row;
    T* __restrict to = target + row * plane.target_row;
    for (int64_t i = 0; i < plane.columns; ++i) to[i] = from[i * SourceStep];
  }
}

template <class T>
void copy_plane(const StridedCopy::Plane& plane, const std::byte* source, std::byte* target) {
  const T* from = reinterpret_cast<const T*>(source);
  T* to = reinterpret_cast<T*>(target);
  if (plane.target_column == 1) {
    if (plane.source_column == 0) return copy_rows<T, 0>(plane, from, to);
    if (plane.source_column == 1) return copy_rows<T, 1>(plane, from, to);
    if (plane.source_column == 2) return copy_rows<T, 2>(plane, from, to);
    if (sizeof(T) == sizeof(float) && plane.source_row == 1) {
      return transpose_words(source, plane.source_column, plane.columns, plane.rows, target,
                             plane.target_row);
    }
  }
  if (plane.columns >= plane.rows) return convert_plane<T, T>(plane, source, target);
  const StridedCopy::Plane turned{plane.rows,    plane.source_row,    plane.target_row,
                                  plane.columns, plane.source_column, plane.target_column};
  convert_plane<T, T>(turned, source, target);
}

auto plane_copier(DType source, DType target) {
  // A bool is a byte of 0 or 1, and the compiler vectorises only bytes.
  if (source == DType::Bool && target != DType::Bool) source = DType::UInt8;
  return visit_dtype(source, [&]<class From>(From /*zero*/) {
    if (source == target) return &copy_plane<From>;
    return visit_dtype(target, []<class To>(To /*zero*/) { return &convert_plane<To, From>; });
  });
}

}  // namespace

void transpose_words(const std::byte* source, int64_t source_pitch, int64_t rows, int64_t columns,
                     std::byte* target, int64_t target_pitch) {
  const auto from = [&](int64_t row, int64_t column) {
    return source + (row * source_pitch + column) * kWord;
  };
  const auto to = [&](int64_t row, int64_t column) {
    return target + (column * target_pitch + row) * kWord;
  };
  int64_t column = 0;
  if (rows == 3 && target_pitch == 3) {
    // Colour planes become pixels. Each spare word is overwritten by the next pixel.
    for (; column + kSide < columns; column += kSide) {
      transpose_tile<3>(from(0, column), source_pitch * kWord, to(0, column), target_pitch * kWord);
    }
  } else if (rows >= kSide && columns >= kSide) {
    // The last tiles overlap the ones before them.
    for (; column < columns; column += kSide) {
      const int64_t left = std::min(column, columns - kSide);
      for (int64_t row = 0; row < rows; row += kSide) {
        const int64_t top = std::min(row, rows - kSide);
        transpose_tile<kSide>(from(top, left), source_pitch * kWord, to(top, left),
                              target_pitch * kWord);
      }
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t rest = column; rest < columns; ++rest)
      std::memcpy(to(row, rest), from(row, rest), kWord);
  }
}

StridedCopy::StridedCopy(const Layout& source, const Layout& target, int threads)
    : loops_(std::array{target, source}),
      copy_plane_(plane_copier(source.dtype(), target.dtype())),
      source_width_(element_bytes(source.dtype())),
      target_width_(element_bytes(target.dtype())),
      workers_(static_cast<int>(
          std::clamp<int64_t>(target.size() / kElementsPerWorker, 1, std::max(threads, 1)))) {
  // In a transposition, pair the target's fastest loop with the source's, so that both use
  // whole cache lines.
  const auto reach = [&](int loop) { return std::abs(loops_.stride(loop, kSource)); };
  for (int loop = 2; loop < loops_.depth(); ++loop) {
    if (reach(loop) != 0 && reach(loop) < std::min(reach(0), reach(1))) loops_.swap_loops(1, loop);
  }
  rows_per_task_ = std::max(kMinBlockRows, kBlockElements / std::max<int64_t>(loops_.extent(0), 1));
}

void StridedCopy::run(const std::byte* source, std::byte* target) const {
  if (loops_.trips(0) == 0) return;
  const int64_t blocks = ceil_div(loops_.extent(1), rows_per_task_);
  // One long row is shared too.
  const int64_t pieces = loops_.trips(2) * blocks < workers_ ? workers_ : 1;
  parallel_for(loops_.trips(2) * blocks * pieces, workers_, [&](int64_t piece, int /*worker*/) {
    const int64_t task = piece / pieces;
    const int64_t first_row = task % blocks * rows_per_task_;
    const int64_t first_column = loops_.extent(0) * (piece % pieces) / pieces;
    const Plane plane{loops_.extent(0) * (piece % pieces + 1) / pieces - first_column,
                      loops_.stride(0, kSource),
                      loops_.stride(0, kTarget),
                      std::min(rows_per_task_, loops_.extent(1) - first_row),
                      loops_.stride(1, kSource),
                      loops_.stride(1, kTarget)};
    const auto start = [&](size_t side) {
      return loops_.offset(2, task / blocks, side) + first_row * loops_.stride(1, side) +
             first_column * loops_.stride(0, side);
    };
    copy_plane_(plane, source + start(kSource) * source_width_,
                target + start(kTarget) * target_width_);
  });
}

}  // namespace assay
