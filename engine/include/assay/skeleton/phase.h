#pragma once

#include "assay/core/enum_names.h"

namespace assay {

/// A decoder with a key-value cache runs once on a whole prompt, and then once for each new token.
/// The first is bound by arithmetic and the second by reading weights, so their best schemes
/// differ.
enum class Phase {
  Whole,  ///< Any other model's run.
  Prompt,
  NewToken,
};

inline constexpr EnumNames<Phase, 3> kPhaseNames{
    "phase", {{{Phase::Whole, "whole"}, {Phase::Prompt, "prompt"}, {Phase::NewToken, "token"}}}};

/// One run of a phase, beside the untouched model's.
struct PhaseSpeed {
  Phase phase = Phase::Whole;
  double time_ms = 0;
  double original_ms = 0;
  double speedup = 1;
};

}  // namespace assay
