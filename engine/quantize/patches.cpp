#include "engine/quantize/patches.h"

#include <algorithm>
#include <random>

#include "assay/core/aligned_buffer.h"
#include "assay/kernels/gemm.h"
#include "assay/rewrites/rewrites.h"
#include "engine/core/transformed.h"
#include "engine/ops/axes.h"
#include "engine/ops/sliding_window.h"
#include "engine/skeleton/sample_runner.h"

namespace assay {
namespace {

// Enough to estimate the covariance of a patch's elements, within these bounds.
constexpr int64_t kPatchesPerElement = 10;
constexpr int64_t kFewestPatches = 2048;
constexpr int64_t kMostPatches = 4608;
constexpr int64_t kMostPatchBytes = int64_t{96} << 20;
constexpr int64_t kMostJudgedPatches = 640;
constexpr size_t kMostPatchSamples = 256;

// `wanted` of the numbers below `count`, one from each of so many equal parts.
std::vector<int64_t> spread_choice(int64_t count, int64_t wanted, std::mt19937_64& random) {
  std::vector<int64_t> chosen(std::min(count, wanted));
  for (int64_t part = 0; part < std::ssize(chosen); ++part) {
    const int64_t first = part * count / std::ssize(chosen);
    const int64_t end = (part + 1) * count / std::ssize(chosen);
    chosen[part] = first + static_cast<int64_t>(random() % (end - first));
  }
  return chosen;
}

// The window's axes, for an input that may have another size than the geometry's.
std::array<WindowAxis, 3> axes_for(const ConvolutionGeometry& geometry, const Shape& input) {
  std::array axes{geometry.depth, geometry.window.height, geometry.window.width};
  for (size_t back = 1; back + 2 <= input.size(); ++back) {
    WindowAxis& axis = axes[3 - back];
    const int64_t growth = input[input.size() - back] - axis.input;
    axis.input += growth;
    axis.output += geometry.transposed ? growth * axis.stride : growth / axis.stride;
    axis.output = std::max<int64_t>(axis.output, 1);
  }
  return axes;
}

std::vector<float> take_patches(const PatchSource& source, const Tensor& input, int64_t wanted,
                                std::mt19937_64& random) {
  const int64_t taps = source.layer->taps;
  const int64_t channels = source.layer->inputs();
  const AxisSplit split =
      split_around(input.layout(), resolve_axis(source.layer->channel_axis, input.rank()));
  const WindowAxis plain{split.inner, split.inner};
  const std::array<WindowAxis, 3> axes = source.geometry
                                             ? axes_for(*source.geometry, input.shape())
                                             : std::array{WindowAxis{}, WindowAxis{}, plain};
  const int64_t outputs = axes[0].output * axes[1].output * axes[2].output;
  const std::vector<int64_t> places = spread_choice(split.outer * outputs, wanted, random);
  std::vector<float> patches(places.size() * channels * taps);
  float* patch = patches.data();
  for (const int64_t place : places) {
    const float* image =
        input.data<float>() + (place / outputs * split.length + source.first_channel) * split.inner;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t pixel =
          pixel_under(axes, source.geometry && source.geometry->transposed, place % outputs, tap);
      if (pixel < 0) continue;
      if (taps == 1 && split.inner == 1) {
        std::copy_n(image, channels, patch);
        continue;
      }
      for (int64_t channel = 0; channel < channels; ++channel)
        patch[channel * taps + tap] = image[channel * split.inner + pixel];
    }
    patch += channels * taps;
  }
  return patches;
}

// Every fourth sample's patches are judged on, or with fewer samples, every fourth patch.
Patches divide_patches(std::vector<std::vector<float>> by_sample, int64_t width) {
  std::erase_if(by_sample, [](const std::vector<float>& patches) { return patches.empty(); });
  int64_t total = 0;
  for (const std::vector<float>& patches : by_sample) total += std::ssize(patches) / width;
  const int64_t kept_every = ceil_div(std::max<int64_t>(total / 4, 1), kMostJudgedPatches);
  Tensor all(DType::Float32, {total, width});
  int64_t fitting = 0;
  int64_t judging = 0;
  int64_t number = 0;
  for (size_t sample = 0; sample < by_sample.size(); ++sample) {
    const std::vector<float> patches = std::move(by_sample[sample]);
    for (auto patch = patches.begin(); patch != patches.end(); patch += width, ++number) {
      const bool is_judged =
          (by_sample.size() < 4 ? number : static_cast<int64_t>(sample)) % 4 == 3;
      if (is_judged && number % kept_every != kept_every - 1) continue;
      std::copy_n(patch, width,
                  all.data<float>() + (is_judged ? total - ++judging : fitting++) * width);
    }
  }
  const Tensor first = all.slice(0, 0, fitting);
  return {first, judging > 0 ? all.slice(0, total - judging, judging) : first};
}

}  // namespace

int64_t PatchSource::wanted() const {
  const int64_t fitting =
      kMostPatchBytes / (layer->inputs() * layer->taps * int64_t{sizeof(float)});
  return std::min(std::clamp(kPatchesPerElement * layer->depth(), kFewestPatches, kMostPatches),
                  std::max<int64_t>(fitting, 1));
}

int64_t PatchSource::bytes() const {
  return wanted() * layer->inputs() * layer->taps * int64_t{sizeof(float)};
}

std::vector<Patches> sample_patches(const Calibration& calibration,
                                    std::span<const PatchSource> sources, uint64_t seed,
                                    const Monitor& monitor) {
  const std::vector<Sample> samples = spread_samples(calibration.samples, kMostPatchSamples);
  const std::vector<ValueId> inputs = transformed(sources, &PatchSource::input);
  std::vector taken(sources.size(), std::vector<std::vector<float>>(samples.size()));
  const SkeletonCompiler& model = calibration.model;
  const Padding padding(model, inputs, samples, calibration.target, monitor);
  SampleRunner(model.for_variant(cut(model.graph(), inputs)), {}, calibration.target)
      .run(samples, monitor, [&](size_t sample, const std::vector<Tensor>& seen) {
        for (size_t i = 0; i < sources.size(); ++i) {
          const Tensor real = with_all_channels(padding, seen[i], inputs[i], sample,
                                                sources[i].layer->channel_axis);
          if (real.size() == 0) continue;
          // Seeded for each, so that it does not matter which layers are sampled together.
          std::mt19937_64 random(seed + sample);
          const int64_t wanted = ceil_div(sources[i].wanted(), std::ssize(samples));
          taken[i][sample] = take_patches(sources[i], real, wanted, random);
        }
      });
  std::vector<Patches> patches;
  patches.reserve(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    const LinearLayer& layer = *sources[i].layer;
    patches.push_back(divide_patches(std::move(taken[i]), layer.inputs() * layer.taps));
  }
  return patches;
}

Tensor multiply_matrices(const Tensor& a, const Tensor& b, Isa isa) {
  Shape shape = a.shape();
  shape.back() = b.shape().back();
  Tensor product = Tensor::zeros(DType::Float32, shape);
  if (a.size() == 0) return product;
  const Gemm gemm(a.layout(), b.layout(), {isa, 1});
  gemm.run(a.data<float>(), b.data<float>(), product.data<float>(),
           AlignedBuffer(gemm.scratch_bytes()).data());
  return product;
}

Tensor filter_responses(const Tensor& patches, const Tensor& filters, int64_t groups, Isa isa) {
  const int64_t depth = filters.shape()[1];
  return multiply_matrices(
      patches.reshape({patches.shape()[0], groups, depth}).transpose({1, 0, 2}),
      filters.reshape({groups, filters.shape()[0] / groups, depth}).transpose({0, 2, 1}), isa);
}

}  // namespace assay
