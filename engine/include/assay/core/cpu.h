#pragma once

#include <string>
#include <vector>

#include "assay/core/enum_names.h"

namespace assay {

/// A vector path: the instruction set that kernels use. Slowest first.
enum class Isa { Portable, Avx2, AvxVnni, Avx512, Avx512Vnni };

inline constexpr EnumNames<Isa, 5> kIsaNames{"vector path",
                                             {{{Isa::Portable, "portable"},
                                               {Isa::Avx2, "avx2"},
                                               {Isa::AvxVnni, "avx-vnni"},
                                               {Isa::Avx512, "avx512"},
                                               {Isa::Avx512Vnni, "avx512-vnni"}}}};

/// The paths that this CPU can run, slowest first.
std::vector<Isa> supported_isas();

Isa best_isa();

/// Throws an InputError unless this CPU can run `isa`.
void require_supported(Isa isa);

/// The CPU's brand string, with its family and model, since cloud brands are often vague.
std::string cpu_name();

}  // namespace assay
