#pragma once

#include <string>

#include "engine/precision/loss/loss_table.h"

namespace assay {

/// Such as "0.42%", to two or three figures.
std::string format_loss(double loss);

/// The same for an upper bound, which may be rounded up.
std::string format_bound(double loss);

/// Such as "at most 13% of inputs lose more than 2.4%".
std::string describe_tail(const LossTail& tail);

/// Such as "0.425 ms" or "5630 ms".
std::string format_time(double ms);

/// Such as "1.66× ± 0.04", or "1.66×" with no noise.
std::string format_speedup(double speedup, double noise);

}  // namespace assay
