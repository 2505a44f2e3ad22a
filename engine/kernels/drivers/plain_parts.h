#pragma once

#include <array>
#include <functional>

#include "engine/kernels/drivers/algorithm.h"

namespace assay {

// Algorithms see only plain layers, so 3-D and transposed ones are cut into such parts.

/// A 3-D layer makes each plane of its output with this 2-D one, whose channels are those of all
/// the input planes in the window. Any other layer is returned as it is.
ConvolutionGeometry plane_geometry(const ConvolutionGeometry& geometry);

using PartMaker = std::function<SharedDriver(const LayerSource&)>;

SharedDriver make_plane_stack(const LayerSource& source, const PartMaker& make_part);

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
