#pragma once

#include "assay/kernels/convolution_geometry.h"

namespace assay {

/// A 2-D layer that is not transposed.
struct PeerRequest {
  ConvolutionGeometry geometry;
  bool is_int8;
  int threads;
  const float* input;    ///< Channels last, from 0 to 1.
  const float* weights;  ///< Output channels first, from −1 to 1.
};

/// A layer in another library, with its input and weights already in the layouts that it prefers.
class PeerLayer {
 public:
  virtual ~PeerLayer() = default;
  virtual void run() = 0;
  /// Channels last.
  virtual void read_output(float* output) = 0;
};

/// The caller owns the result.
using PeerMaker = PeerLayer*(const PeerRequest&);

extern "C" __attribute__((visibility("default"))) PeerMaker make_peer_layer;
extern "C" __attribute__((visibility("default"))) const char* peer_version();

}  // namespace assay
