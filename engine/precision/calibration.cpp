#include "assay/precision/calibration.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "assay/precision/sample_runner.h"
#include "assay/rewrites/rewrites.h"

namespace assay {

void ValueRange::include(std::span<const float> values) {
  ValueRange seen{.empty = values.empty()};
  for (const float value : values) {
    seen.low = std::min(seen.low, value);
    seen.high = std::max(seen.high, value);
    seen.finite &= std::isfinite(value);
  }
  include(seen);
}

void ValueRange::include(const ValueRange& other) {
  *this = {std::min(low, other.low), std::max(high, other.high), finite && other.finite,
           empty && other.empty};
}

Quantization ValueRange::quantization() const {
  constexpr double kSteps = 255;
  const auto scale = static_cast<float>((static_cast<double>(high) - low) / kSteps);
  // Kernels multiply by 1 / scale. A range too narrow for that is as good as all zeros.
  if (!std::isnormal(scale)) return {};
  return {scale,
          static_cast<int32_t>(std::min(std::round(-low / static_cast<double>(scale)), kSteps))};
}

void require_finite(const Graph& graph, std::span<const Sample> samples, const Monitor& monitor) {
  for (const Sample& sample : samples) {
    monitor.check();
    const std::vector<Tensor> inputs = sample.inputs();
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (!is_floating(inputs[index].dtype())) continue;
      const std::vector<double> values = inputs[index].to_vector<double>();
      const auto bad = std::ranges::find_if(values, [](double x) { return !std::isfinite(x); });
      if (bad == values.end()) continue;
      refuse("{}: \"{}\" has {} at element {}, and calibration needs finite values", sample.origin,
             graph.values[graph.inputs.at(index).value].name,
             std::isnan(*bad) ? "NaN" : "an infinity", bad - values.begin());
    }
  }
}

std::vector<ValueRange> calibrate(const Graph& graph, const std::vector<ValueId>& values,
                                  std::span<const Sample> samples, const Target& target,
                                  const Monitor& monitor) {
  std::vector<ValueRange> ranges(values.size());
  std::mutex mutex;
  SampleRunner(SkeletonCompiler(cut(graph, values)), {}, target)
      .run(samples, monitor, [&](size_t /*index*/, const std::vector<Tensor>& outputs) {
        for (size_t i = 0; i < outputs.size(); ++i) {
          ValueRange range;
          range.include(outputs[i].values<float>());
          const std::scoped_lock lock(mutex);
          ranges[i].include(range);
        }
      });
  return ranges;
}

}  // namespace assay
