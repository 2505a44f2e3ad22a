#pragma once

// Multiplying in bfloat16 is an extra of two x86 paths, and has no path of its own.

namespace assay {

#if defined(__x86_64__)
/// Whether the CPU has AVX-512 BF16.
bool has_bfloat_vectors();

/// Whether it has AMX-BF16. Only detected_isas() tells whether tiles may be used.
bool has_bfloat_tiles();
#endif

}  // namespace assay
