#pragma once

#include <cstddef>
#include <cstdint>

namespace assay {

/// Writes the columns of a matrix of 4-byte elements as rows. Pitches are the distances between
/// rows, in elements.
void transpose_words(const std::byte* source, int64_t source_pitch, int64_t rows, int64_t columns,
                     std::byte* target, int64_t target_pitch);

}  // namespace assay
