#include <algorithm>
#include <cstring>

#include "engine/tensor/strided_copy.h"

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

}  // namespace assay
