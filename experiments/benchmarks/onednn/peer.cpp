// A convolution in oneDNN 2 or 3.

#include "experiments/benchmarks/onednn/peer.h"

#include <algorithm>
#include <dnnl.hpp>
#include <string>

// Declared here because clang-tidy cannot read GCC's omp.h.
extern "C" void omp_set_num_threads(int threads);

namespace assay {
namespace {

using Memory = dnnl::memory;
using Type = Memory::data_type;
using Tag = Memory::format_tag;

class OneDnnLayer final : public PeerLayer {
 public:
  explicit OneDnnLayer(const PeerRequest& request) {
    const ConvolutionGeometry& layer = request.geometry;
    const auto& [h, w] = layer.window;
    const Memory::dims input{layer.batch, layer.in_channels, h.input, w.input};
    Memory::dims weights{layer.group_outputs(), layer.group_inputs(), h.kernel, w.kernel};
    if (layer.groups > 1) weights.insert(weights.begin(), layer.groups);
    output_ = {layer.batch, layer.out_channels, h.output, w.output};
    const auto chosen = describe(request, input, weights);
    convolution_ = dnnl::convolution_forward(chosen);

    const int64_t weight_count = layer.out_channels * layer.group_inputs() * layer.taps();
    arguments_[DNNL_ARG_SRC] =
        converted(request.input, layer.input_pixels() * layer.in_channels,
                  request.is_int8 ? 255 : 1, {input, Type::f32, Tag::nhwc}, chosen.src_desc());
    arguments_[DNNL_ARG_WEIGHTS] = converted(
        request.weights, weight_count, request.is_int8 ? 127 : 1,
        {weights, Type::f32, layer.groups > 1 ? Tag::goihw : Tag::oihw}, chosen.weights_desc());
    arguments_[DNNL_ARG_BIAS] = filled(layer.out_channels, 0);
    arguments_[DNNL_ARG_DST] = Memory(chosen.dst_desc(), engine_);
  }

  void run() override {
    convolution_.execute(stream_, arguments_);
    stream_.wait();
  }

  void read_output(float* output) override {
    Memory plain({output_, Type::f32, Tag::nhwc}, engine_, output);
    dnnl::reorder(arguments_[DNNL_ARG_DST], plain)
        .execute(stream_, arguments_[DNNL_ARG_DST], plain);
    stream_.wait();
  }

 private:
  dnnl::convolution_forward::primitive_desc describe(const PeerRequest& request,
                                                     const Memory::dims& input,
                                                     const Memory::dims& weights) {
    const ConvolutionGeometry& layer = request.geometry;
    const auto& [h, w] = layer.window;
    const Type activations = request.is_int8 ? Type::u8 : Type::f32;
    const auto with_layer = [&](auto make) {
      return make(dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_auto,
                  Memory::desc(input, activations, Tag::any),
                  Memory::desc(weights, request.is_int8 ? Type::s8 : Type::f32, Tag::any),
                  Memory::desc({layer.out_channels}, Type::f32, Tag::x),
                  Memory::desc(output_, activations, Tag::any), Memory::dims{h.stride, w.stride},
                  Memory::dims{h.dilation - 1, w.dilation - 1},
                  Memory::dims{h.pad_begin, w.pad_begin}, Memory::dims{h.pad_end, w.pad_end});
    };
    // In int8 each channel has a scale of its own, as in Assay.
    constexpr float kScale = 1e-4F;
    dnnl::primitive_attr attributes;
#if DNNL_VERSION_MAJOR >= 3
    if (request.is_int8) {
      attributes.set_scales_mask(DNNL_ARG_WEIGHTS, layer.groups > 1 ? 3 : 1);
      arguments_[DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS] = filled(layer.out_channels, kScale);
    }
    return with_layer([&](const auto&... parts) {
      return dnnl::convolution_forward::primitive_desc(engine_, parts..., attributes);
    });
#else
    if (request.is_int8) attributes.set_output_scales(2, std::vector(layer.out_channels, kScale));
    return with_layer([&](const auto&... parts) {
      return dnnl::convolution_forward::primitive_desc({parts...}, attributes, engine_);
    });
#endif
  }

  Memory filled(int64_t count, float value) {
    Memory memory({{count}, Type::f32, Tag::x}, engine_);
    std::fill_n(static_cast<float*>(memory.get_data_handle()), count, value);
    return memory;
  }

  Memory converted(const float* values, int64_t count, float factor, const Memory::desc& from,
                   const Memory::desc& to) {
    Memory source(from, engine_);
    std::transform(values, values + count, static_cast<float*>(source.get_data_handle()),
                   [&](float value) { return value * factor; });
    Memory target(to, engine_);
    dnnl::reorder(source, target).execute(stream_, source, target);
    stream_.wait();
    return target;
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  Memory::dims output_;
  dnnl::convolution_forward convolution_;
  std::unordered_map<int, Memory> arguments_;
};

}  // namespace

PeerLayer* make_peer_layer(const PeerRequest& request) {
  omp_set_num_threads(request.threads);
  return new OneDnnLayer(request);
}

const char* peer_version() {
  const dnnl::version_t& version = *dnnl::version();
  static const std::string text = "oneDNN " + std::to_string(version.major) + "." +
                                  std::to_string(version.minor) + "." +
                                  std::to_string(version.patch);
  return text.c_str();
}

}  // namespace assay
