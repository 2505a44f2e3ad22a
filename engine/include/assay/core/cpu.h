#pragma once

#include <string>
#include <vector>

#include "assay/core/enum_names.h"

namespace assay {

/// A vector path: the instruction set that kernels use. Those of x86-64 come before those of
/// Arm64, and within each a later one is preferred.
enum class Isa { Portable, Avx2, AvxVnni, Avx512, Avx512Vnni, Amx, Neon, NeonDot, NeonI8mm };

inline constexpr EnumNames<Isa, 9> kIsaNames{"vector path",
                                             {{{Isa::Portable, "portable"},
                                               {Isa::Avx2, "avx2"},
                                               {Isa::AvxVnni, "avx-vnni"},
                                               {Isa::Avx512, "avx512"},
                                               {Isa::Avx512Vnni, "avx512-vnni"},
                                               {Isa::Amx, "amx"},
                                               {Isa::Neon, "neon"},
                                               {Isa::NeonDot, "neon-dot"},
                                               {Isa::NeonI8mm, "neon-i8mm"}}}};

/// The paths whose instructions this CPU has and the system allows, ending with the preferred one.
///
/// On a CPU with AMX, the first call asks Linux to let the process use it. That makes a signal's
/// frame 8 KiB larger, so from then on sigaltstack() refuses a stack that could not hold one: size
/// yours by sysconf(_SC_SIGSTKSZ). If a thread already has such a stack, `amx` is left out instead.
std::vector<Isa> detected_isas();

/// The paths that can be used: those detected, less `amx` if it fails a check of its results. The
/// kernels define this, as they make that check.
std::vector<Isa> supported_isas();

Isa best_isa();

/// Throws an InputError unless this CPU can run `isa`.
void require_supported(Isa isa);

/// The CPU's brand string, with its family and model, since cloud brands are often vague. On Arm,
/// the kinds of core that it has.
std::string cpu_name();

}  // namespace assay
