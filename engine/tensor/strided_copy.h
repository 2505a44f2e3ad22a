#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/tensor/loop_nest.h"

namespace assay {

/// Copies between two layouts of one shape, converting the element type as Tensor::cast does.
class StridedCopy {
 public:
  /// Large copies are shared among up to `threads` threads.
  StridedCopy(const Layout& source, const Layout& target, int threads = 1);

  void run(const std::byte* source, std::byte* target) const;

  /// The two innermost loops, with strides in elements.
  struct Plane {
    int64_t columns, source_column, target_column;
    int64_t rows, source_row, target_row;
  };

 private:
  LoopNest loops_;
  void (*copy_plane_)(const Plane&, const std::byte*, std::byte*);
  int64_t source_width_;
  int64_t target_width_;
  int64_t rows_per_task_ = 1;
  int workers_;
};

/// Writes the columns of a matrix of 4-byte elements as rows. Pitches are the distances between
/// rows, in elements.
void transpose_words(const std::byte* source, int64_t source_pitch, int64_t rows, int64_t columns,
                     std::byte* target, int64_t target_pitch);

}  // namespace assay
