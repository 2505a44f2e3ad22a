#pragma once

#include <array>

#include "engine/kernels/drivers/planes.h"

namespace assay {

/// The outputs of a transposed layer that lie whole strides apart all use the same taps, so an
/// ordinary layer computes them without multiplying by inserted zeros.
struct Phase {
  struct Axis {
    int64_t first_output;
    int64_t last_tap;  ///< The ordinary layer takes the taps backwards from here.
    int64_t tap_step;
  };

  ConvolutionGeometry geometry;  ///< For one image.
  std::array<Axis, 3> axes;      ///< Depth, height and width.
};

/// Leaves out the phases that no tap reaches.
std::vector<Phase> transposed_phases(const ConvolutionGeometry& geometry);

SharedDriver make_transposed(const LayerSource& source, const PartMaker& make_part);

}  // namespace assay
