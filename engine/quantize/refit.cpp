#include "engine/quantize/refit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/quantize/covariance.h"

namespace assay {
namespace {

// A trial takes so many filters of a group. They share a covariance, so fewer would save little.
// It takes every group, since a depthwise layer's gain is often all in a few channels.
constexpr int64_t kTrialFilters = 64;
// A gain must be so many standard errors, as a speed-up must.
constexpr double kSureErrors = 2;

// In steps from the zero point, as the kernels round it.
class StepRounder {
 public:
  explicit StepRounder(const Quantization& input)
      : inverse_(1 / input.scale),
        least_(static_cast<float>(-input.zero_point)),
        most_(static_cast<float>(kQuantizedMax - input.zero_point)) {}

  float exact(float value) const { return value * inverse_; }
  float rounded(float value) const { return nearest_integer(exact(value), least_, most_); }

 private:
  float inverse_;
  float least_;
  float most_;
};

// What the quantised values stand for.
Tensor rounded_values(const Tensor& patches, const Quantization& input) {
  const StepRounder rounder(input);
  Tensor values = patches.clone();
  for (float& value : values.values<float>()) value = rounder.rounded(value) * input.scale;
  return values;
}

// `filters` and `bias` are one group's, and `patches` has the columns that this block of the
// filters multiplies. It changes both in place.
void refit_block(Tensor filters, std::span<float> bias, const Tensor& patches,
                 const Quantization& input, Isa isa) {
  auto [steps, errors] = RoundedPatches::of(patches, input);
  // With the inputs centred, the bias is left to take back the mean error.
  const std::vector<float> means = column_means(steps);
  centre_columns(steps, means);
  const Tensor columns = steps.transpose({1, 0});
  std::vector<int64_t> order(means.size());
  std::iota(order.begin(), order.end(), 0);
  const double damping = kRefitDamping * static_cast<double>(patches.shape()[0]);
  const std::vector<double> factors =
      factor_covariance(multiply_matrices(columns, steps, isa), order, damping);
  const auto solved_for = [&](const Tensor& targets) {
    return solve_factored(factors, multiply_matrices(columns, targets, isa));
  };
  const auto times_weights = [&](const Tensor& left) {
    return multiply_matrices(left, filters.transpose({1, 0}), isa);
  };
  // The changes are linear in the weights, so many filters share one solution.
  const Tensor changes = bias.size() > means.size() ? times_weights(solved_for(errors))
                                                    : solved_for(times_weights(errors));

  const std::vector<float> mean_targets =
      times_weights(Tensor::from_values(column_means(errors)).reshape({1, std::ssize(means)}))
          .to_vector<float>();
  const auto* change = changes.data<float>();
  for (size_t filter = 0; filter < bias.size(); ++filter) {
    float* weights = filters.data<float>() + filter * filters.layout().stride(0);
    double shift = mean_targets[filter];
    for (size_t i = 0; i < means.size(); ++i) {
      weights[i] += change[i * bias.size() + filter];
      shift -= double{means[i]} * change[i * bias.size() + filter];
    }
    bias[filter] += static_cast<float>(shift * input.scale);
  }
}

// As filter_responses() gives them, with `shifts` added to each output channel.
Tensor shifted_responses(const Tensor& patches, const Tensor& filters,
                         std::span<const float> shifts, int64_t groups, Isa isa) {
  Tensor responses = filter_responses(patches, filters, groups, isa);
  const int64_t width = filters.shape()[0] / groups;
  auto* response = responses.data<float>();
  for (int64_t line = 0; line < groups * patches.shape()[0]; ++line) {
    const float* shift = &shifts[line / patches.shape()[0] * width];
    for (int64_t i = 0; i < width; ++i) *response++ += shift[i];
  }
  return responses;
}

Tensor outputs_of(const LinearLayer& layer, const Tensor& patches, Isa isa) {
  return shifted_responses(patches, layer.filters, layer.bias, layer.groups, isa);
}

double squared_distance(const Tensor& a, const Tensor& b) {
  const std::span<const float> first = a.values<float>();
  const std::span<const float> second = b.values<float>();
  double sum = 0;
  for (size_t i = 0; i < first.size(); ++i) sum += std::pow(double{first[i]} - second[i], 2);
  return sum;
}

// Whether the patches' errors fall by more than luck would have them. A layer after a global pool
// has one patch for each sample, and on so few, 5% is no evidence.
bool surely_falls(std::span<const double> before, std::span<const double> after) {
  const auto count = static_cast<double>(before.size());
  double sum = 0;
  double squares = 0;
  for (size_t i = 0; i < before.size(); ++i) {
    sum += before[i] - after[i];
    squares += std::pow(before[i] - after[i], 2);
  }
  const double variance = std::max(squares - sum * sum / count, 0.0) / std::max(count - 1, 1.0);
  return count > 1 && sum > kSureErrors * std::sqrt(variance * count);
}

}  // namespace

RoundedPatches RoundedPatches::of(const Tensor& patches, const Quantization& input) {
  const StepRounder rounder(input);
  RoundedPatches parts{Tensor(DType::Float32, patches.shape()), patches.clone()};
  auto* steps = parts.steps.data<float>();
  const std::span<float> values = parts.errors.values<float>();
  for (size_t i = 0; i < values.size(); ++i) {
    steps[i] = rounder.rounded(values[i]);
    values[i] = rounder.exact(values[i]) - steps[i];
  }
  return parts;
}

LinearLayer refitted_layer(const LinearLayer& layer, const Tensor& patches,
                           const Quantization& input, Isa isa) {
  LinearLayer refitted = layer;
  refitted.filters = layer.filters.clone();
  const int64_t filters = layer.outputs() / layer.groups;
  for (int64_t group = 0; group < layer.groups; ++group) {
    for (const auto [first, size] : blocks_of(layer.depth())) {
      refit_block(refitted.filters.slice(0, group * filters, filters).slice(1, first, size),
                  std::span(refitted.bias).subspan(group * filters, filters),
                  patches.slice(1, group * layer.depth() + first, size), input, isa);
    }
  }
  return refitted;
}

bool has_enough_to_refit(const LinearLayer& layer, const Patches& patches) {
  return patches.can_judge() && patches.fitting.shape()[0] >= blocks_of(layer.depth()).back().size;
}

bool promises_refit(const LinearLayer& layer, const Patches& patches, const Quantization& input,
                    Isa isa) {
  const int64_t size = blocks_of(layer.depth()).front().size;
  const int64_t filters = layer.outputs() / layer.groups;
  const int64_t taken = std::min(filters, kTrialFilters);
  double before = 0;
  double after = 0;
  for (int64_t group = 0; group < layer.groups; ++group) {
    const LinearLayer part{
        layer.filters.slice(0, group * filters, taken, filters / taken).slice(1, 0, size).clone(),
        std::vector<float>(taken)};
    const int64_t column = group * layer.depth();
    const LinearLayer refitted =
        refitted_layer(part, patches.fitting.slice(1, column, size), input, isa);
    const Tensor judging = patches.judging.slice(1, column, size).clone();
    const Tensor rounded = rounded_values(judging, input);
    const Tensor exact = outputs_of(part, judging, isa);
    before += squared_distance(outputs_of(part, rounded, isa), exact);
    after += squared_distance(outputs_of(refitted, rounded, isa), exact);
  }
  return after < kHelpfulShare * before;
}

LayerRefit::LayerRefit(const LinearLayer& layer, const Patches& patches, const Quantization& input,
                       Isa isa)
    : isa_(isa),
      refitted_(refitted_layer(layer, patches.fitting, input, isa)),
      rounded_{rounded_values(patches.fitting, input), rounded_values(patches.judging, input)},
      exact_outputs_(outputs_of(layer, patches.judging, isa)),
      gain_(squared_distance(outputs_of(layer, rounded_.judging, isa), exact_outputs_) -
            squared_distance(outputs_of(refitted_, rounded_.judging, isa), exact_outputs_)) {}

std::optional<FittedWeights> LayerRefit::improve_on(const QuantizedWeights& rival, int top,
                                                    const FittingOptions& options) const {
  const std::vector<double> before = errors_of(rival);
  const double rival_error = std::reduce(before.begin(), before.end());
  const double most_error = kHelpfulShare * rival_error;
  // Rounding is the slow part, and adds about as much error to either.
  if (!(rival_error - gain_ < most_error)) return std::nullopt;
  FittedWeights fitted = fit_weights(refitted_, rounded_, top, isa_, options);
  const std::vector<double> after = errors_of(fitted.weights);
  if (!(std::reduce(after.begin(), after.end()) < most_error) || !surely_falls(before, after))
    return std::nullopt;
  fitted.refits = true;
  return fitted;
}

std::vector<double> LayerRefit::errors_of(const QuantizedWeights& weights) const {
  const Tensor outputs = shifted_responses(rounded_.judging, dequantized_filters(weights),
                                           weights.bias, refitted_.groups, isa_);
  const auto* actual = outputs.data<float>();
  const auto* exact = exact_outputs_.data<float>();
  const int64_t width = refitted_.outputs() / refitted_.groups;
  std::vector<double> errors(rounded_.judging.shape()[0]);
  for (int64_t group = 0; group < refitted_.groups; ++group) {
    for (double& error : errors) {
      for (int64_t i = 0; i < width; ++i) error += std::pow(double{*actual++} - *exact++, 2);
    }
  }
  return errors;
}

}  // namespace assay
