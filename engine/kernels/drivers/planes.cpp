#include "engine/kernels/drivers/planes.h"

#include "assay/core/aligned_buffer.h"

namespace assay {
namespace {

class PlaneStackDriver final : public ConvolutionDriver {
 public:
  PlaneStackDriver(const ConvolutionGeometry& geometry, SharedDriver plane)
      : geometry_(geometry), plane_(std::move(plane)) {}

  size_t scratch_bytes() const override { return stack_bytes() + plane_->scratch_bytes(); }
  size_t weight_bytes() const override { return plane_->weight_bytes(); }

  void run(const ConvolutionData& data) const override {
    const auto& [height, width] = geometry_.window;
    const WindowAxis& depth = geometry_.depth;
    auto* stack = reinterpret_cast<float*>(data.scratch);
    for (int64_t plane = 0; plane < geometry_.batch * depth.output; ++plane) {
      stack_planes(data.input + plane / depth.output * depth.input * plane_values(),
                   plane % depth.output, stack);
      const int64_t first = plane * height.output * width.output * geometry_.out_channels;
      plane_->run({stack, data.output + first, data.scratch + stack_bytes(),
                   residual_from(data.residual, first), data.quantization});
    }
  }

 private:
  int64_t plane_values() const {
    return geometry_.window.height.input * geometry_.window.width.input * geometry_.in_channels;
  }

  int64_t stack_bytes() const {
    return round_up(plane_values() * geometry_.depth.kernel * kWordBytes, kAlignment);
  }

  /// Taps are innermost, as in the weights.
  void stack_planes(const float* volume, int64_t output_plane, float* stack) const {
    const WindowAxis& depth = geometry_.depth;
    const int64_t values = plane_values();
    for (int64_t tap = 0; tap < depth.kernel; ++tap) {
      const int64_t z = output_plane * depth.stride - depth.pad_begin + tap * depth.dilation;
      const bool inside = z >= 0 && z < depth.input;
      for (int64_t i = 0; i < values; ++i) {
        stack[i * depth.kernel + tap] = inside ? volume[z * values + i] : 0;
      }
    }
  }

  ConvolutionGeometry geometry_;
  SharedDriver plane_;
};

}  // namespace

ConvolutionGeometry plane_geometry(const ConvolutionGeometry& geometry) {
  if (!geometry.is_3d()) return geometry;
  return {1, geometry.in_channels * geometry.depth.kernel, geometry.out_channels, geometry.groups,
          geometry.window};
}

SharedDriver make_plane_stack(const LayerSource& source, const PartMaker& make_part) {
  LayerSource plane = source;
  plane.shape.geometry = plane_geometry(source.shape.geometry);
  plane.weights = source.weights.reshape(plane.shape.geometry.weights_shape());
  return std::make_shared<PlaneStackDriver>(source.shape.geometry, make_part(plane));
}

}  // namespace assay
