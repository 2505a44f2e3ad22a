#pragma once

#include <string>

namespace assay {

/// Such as "0.42%", to two or three figures.
std::string format_loss(double loss);

}  // namespace assay
