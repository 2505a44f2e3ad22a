#pragma once

#include <string>
#include <vector>

#include "assay/core/enum_names.h"

namespace assay {

/// A vector path: the instruction set that kernels use. Those of x86-64 come before those of
/// Arm64, and within each a later one is preferred.
enum class Isa { Portable, Avx2, AvxVnni, Avx512, Avx512Vnni, Neon, NeonDot, NeonI8mm };

inline constexpr EnumNames<Isa, 8> kIsaNames{"vector path",
                                             {{{Isa::Portable, "portable"},
                                               {Isa::Avx2, "avx2"},
                                               {Isa::AvxVnni, "avx-vnni"},
                                               {Isa::Avx512, "avx512"},
                                               {Isa::Avx512Vnni, "avx512-vnni"},
                                               {Isa::Neon, "neon"},
                                               {Isa::NeonDot, "neon-dot"},
                                               {Isa::NeonI8mm, "neon-i8mm"}}}};

/// The paths that this CPU can run, ending with the preferred one.
std::vector<Isa> supported_isas();

Isa best_isa();

/// Throws an InputError unless this CPU can run `isa`.
void require_supported(Isa isa);

/// The CPU's brand string, with its family and model, since cloud brands are often vague. On Arm,
/// the kinds of core that it has.
std::string cpu_name();

}  // namespace assay
