#pragma once

#include "assay/ops/program.h"

namespace assay {

/// Leaves an int8 layer's output in levels wherever only int8 layers read it, all with one scale.
/// Those would have rounded it alike, so no finite result changes. Returns how many it found.
int link_int8_layers(Program& program);

}  // namespace assay
