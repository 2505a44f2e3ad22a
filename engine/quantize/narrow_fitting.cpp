#include "engine/quantize/narrow_fitting.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <numeric>
#include <utility>

#include "assay/analysis/element_statistics.h"
#include "engine/core/transformed.h"
#include "engine/formats/half.h"
#include "engine/quantize/covariance.h"
#include "engine/quantize/equalization.h"
#include "engine/quantize/grouped_rounding.h"
#include "engine/quantize/weight_rounding.h"

namespace assay {
namespace {

constexpr int64_t kTriedFilters = 48;
constexpr int64_t kTriedTableRows = 512;
constexpr int64_t kTriedPatches = 256;
// A channel's factor is its root mean square to one of these powers, as in AWQ.
constexpr std::array kFactorPowers{0.25F, 0.5F};
constexpr float kMostFactor = 16;
// Factors may cost a pass over the input, so they must leave at most this share of the error.
constexpr double kFactorsShare = 0.9;
// A transformer's first token can be a thousand times as large as the rest, and is normalised right
// after. So no patch counts for more than this many usual ones.
constexpr double kLoudestPatch = 16;
// With as many patches as inputs, a covariance is half noise. Its diagonal is then raised by this
// share, and by less with more patches.
constexpr double kShrinkage = 0.25;
// Of the search samples, this share has patches that are fitted to. See Patches.
constexpr double kFittedShare = 0.75;
// A new input may be this many times as large as any sample, and still fit in a float16.
constexpr float kHalfHeadroom = 8;
// Groups that take more than this have no use beside 16-bit floats.
constexpr double kMostBytesPerWeight = 1.75;

double sum_of_squares(std::span<const float> values) {
  // In lanes, which vectorise.
  std::array<double, 8> sums{};
  for (size_t first = 0; first < values.size(); first += sums.size()) {
    const size_t count = std::min(sums.size(), values.size() - first);
    for (size_t i = 0; i < count; ++i) sums[i] += double{values[first + i]} * values[first + i];
  }
  return std::reduce(sums.begin(), sums.end());
}

double relative_error_of(Tensor actual, const Tensor& exact) {
  std::ranges::transform(actual.values<float>(), exact.values<float>(), actual.data<float>(),
                         std::minus<>());
  const double size = sum_of_squares(exact.values<float>());
  return size > 0 ? sum_of_squares(actual.values<float>()) / size : 0;
}

Tensor spread_rows(const Tensor& matrix, int64_t most) {
  const int64_t count = std::min(matrix.shape()[0], most);
  return matrix.slice(0, 0, count, std::max<int64_t>(matrix.shape()[0] / most, 1)).clone();
}

Tensor with_loud_patches_lowered(const Tensor& patches) {
  Tensor lowered = patches.clone();
  std::vector<double> energies(patches.shape()[0]);
  for (int64_t row = 0; row < std::ssize(energies); ++row)
    energies[row] = sum_of_squares(lowered.row(row).values<float>());
  std::vector<double> nonzero = energies;
  std::erase(nonzero, 0.0);
  if (nonzero.empty()) return lowered;
  const double most = kLoudestPatch * upper_median(std::move(nonzero));
  for (int64_t row = 0; row < std::ssize(energies); ++row) {
    if (energies[row] <= most) continue;
    Tensor patch = lowered.row(row);
    const auto factor = static_cast<float>(std::sqrt(most / energies[row]));
    for (float& value : patch.values<float>()) value *= factor;
  }
  return lowered;
}

// The forms of one with groups, from the largest groups down, without those that waste bytes.
std::vector<Form> sizes_of(const Form& offered, int64_t depth) {
  std::vector<Form> forms;
  for (int size = definition_of(offered.scheme).weights.group_size; size >= offered.group_size;
       size /= 2) {
    Form form = offered;
    form.group_size = size;
    const double bytes = grouped_row_bytes(form, depth);
    std::erase_if(forms,
                  [&](const Form& larger) { return grouped_row_bytes(larger, depth) >= bytes; });
    if (bytes <= kMostBytesPerWeight * static_cast<double>(depth)) forms.push_back(form);
  }
  return forms;
}

// A bit more for each weight quarters the error, so this is what a form loses for its size.
double error_for_size(double error, const Form& form, int64_t depth) {
  return error *
         std::pow(4, CHAR_BIT * grouped_row_bytes(form, depth) / static_cast<double>(depth));
}

// Settles the groups of an offered form by `error_of`.
std::vector<Form> settled_groups(const Form& offered, int64_t depth, bool keeps_sizes,
                                 const std::function<double(const Form&)>& error_of) {
  std::vector<std::pair<double, Form>> best;
  for (Form form : sizes_of(offered, depth)) {
    best.emplace_back(error_for_size(error_of(form), form, depth), form);
    if (!std::exchange(form.has_zero_points, false)) continue;
    best.back() = std::min(best.back(), {error_for_size(error_of(form), form, depth), form});
  }
  // In 8 bits the groups matter little beside the choice of another scheme.
  if (!best.empty() && (!keeps_sizes || offered.weight_bits >= CHAR_BIT))
    best = {std::ranges::min(best)};
  return transformed(best, [](const auto& entry) { return entry.second; });
}

bool fits_in(const Form& form, double largest) {
  return definition_of(form.scheme).weights.element == Element::BFloat || largest <= kLargestHalf;
}

// Forms that differ only in how they run have the same weights.
const NarrowFit::Entry* entry_like(const NarrowFit& fit, const Form& form) {
  for (const auto& [other, entry] : fit.forms) {
    if (std::tie(other.scheme, other.group_size, other.has_zero_points, other.equalized) ==
        std::tie(form.scheme, form.group_size, form.has_zero_points, form.equalized))
      return &entry;
  }
  return nullptr;
}

class LayerFitter {
 public:
  LayerFitter(const NarrowReader& reader, Isa isa)
      : reader_(reader),
        layer_(*reader.layer),
        isa_(isa),
        follows_inputs_(reader.has_range && !reader.is_shared && layer_.groups == 1 &&
                        reader.patches->can_judge()),
        // Of a grouped layer, the first group stands for all.
        some_(spread_rows(layer_.filters.slice(0, 0, layer_.outputs() / layer_.groups),
                          kTriedFilters)),
        fresh_(trial_on(reader.patches->judging)),
        fitted_(trial_on(reader.patches->fitting)) {
    if (!follows_inputs_) return;
    const Tensor inputs = with_loud_patches_lowered(reader.patches->fitting);
    const int64_t count = inputs.shape()[0];
    energies_.resize(layer_.depth());
    for (int64_t row = 0; row < count; ++row) {
      const float* patch = inputs.data<float>() + row * layer_.depth();
      for (size_t i = 0; i < energies_.size(); ++i) energies_[i] += patch[i] * patch[i];
    }
    const auto wants_feedback = [](const Form& form) {
      return has_groups(form.scheme) && form.has_kernel;
    };
    if (std::ranges::none_of(reader.forms, wants_feedback)) return;
    for (const auto [first, size] : blocks_of(layer_.depth())) {
      const double shrinkage = kShrinkage * static_cast<double>(size) / static_cast<double>(count);
      feedback_.emplace_back(inputs.slice(1, first, size), shrinkage, isa);
    }
  }

  bool may_equalize() const { return !feedback_.empty(); }

  // By input channel, with a median of 1.
  std::vector<float> factors_for(float power) const {
    std::vector<float> sizes(layer_.inputs());
    for (size_t column = 0; column < energies_.size(); ++column)
      sizes[column / layer_.taps] += energies_[column];
    const float usual = upper_median(sizes);
    for (float& size : sizes) {
      size = usual > 0 ? std::clamp(std::pow(size / usual, power / 2), 2 / kMostFactor, kMostFactor)
                       : 1;
    }
    return sizes;
  }

  // Of the scheme's first form, in its middle group size. 1 if it has none.
  double error_with(Scheme scheme, std::span<const float> factors) const {
    const auto offered = std::ranges::find(reader_.forms, scheme, &Form::scheme);
    if (offered == reader_.forms.end()) return 1;
    const std::vector<Form> sizes = sizes_of(*offered, layer_.depth());
    if (sizes.empty()) return 1;
    const Form& form = sizes[(sizes.size() - 1) / 2];
    return error_of(fresh_, form, rounded(form, factors, true), factors);
  }

  void add_grouped(const Form& offered, std::span<const float> factors, bool keeps_sizes,
                   NarrowFit& fit, const Monitor& monitor) const {
    // Every variant of a scheme takes the groups that were settled for the first.
    std::vector<Form> forms;
    for (const auto& [other, entry] : fit.forms) {
      if (other.scheme != offered.scheme) continue;
      Form& form = forms.emplace_back(offered);
      form.group_size = other.group_size;
      form.has_zero_points = other.has_zero_points;
    }
    if (forms.empty()) {
      forms = settled_groups(offered, layer_.depth(), keeps_sizes, [&](const Form& form) {
        Tensor weights = rounded(form, factors, false);
        return follows_inputs_ ? error_of(fresh_, form, weights, factors)
                               : relative_error_of(std::move(weights), some_);
      });
    }
    for (Form& form : forms) {
      monitor.check();
      form.equalized = !factors.empty();
      const NarrowFit::Entry* known = entry_like(fit, form);
      NarrowFit::Entry entry = known != nullptr ? *known : NarrowFit::Entry();
      Tensor weights = rounded(form, factors, entry.compensates);
      if (known == nullptr && !feedback_.empty()) {
        Tensor traded = rounded(form, factors, true);
        entry.compensates = error_of(fresh_, form, traded, factors) <
                            kHelpfulShare * error_of(fresh_, form, weights, factors);
        if (entry.compensates) weights = std::move(traded);
      }
      entry.error = errors_of(form, weights, factors);
      if (known == nullptr) entry.grouped = round(layer_.filters, form, factors, entry.compensates);
      fit.forms[form] = std::move(entry);
    }
  }

  void add_half(const Form& form, const RoundedValue& input, NarrowFit& fit) {
    if (!largest_) largest_ = largest_values(input);
    if (!fits_in(form, form.narrows_activations ? largest_->anywhere : largest_->weight)) return;
    const Element element = definition_of(form.scheme).weights.element;
    fit.forms[form] = {errors_of(form, rounded_to_16_bits(element, some_), {})};
  }

 private:
  struct Trial {
    Tensor patches;
    Tensor exact;
  };
  struct Largest {
    double weight;
    double anywhere;  // Of its weights, its input and any partial sum.
  };

  Trial trial_on(const Tensor& patches) const {
    Tensor some =
        with_loud_patches_lowered(spread_rows(patches.slice(1, 0, layer_.depth()), kTriedPatches));
    return {some, filter_responses(some, some_, 1, isa_)};
  }

  // No sum of inputs within the channels' ranges can pass the sum of its terms' magnitudes.
  Largest largest_values(const RoundedValue& input) const {
    const double weight = ElementStatistics::of(layer_.filters).largest_magnitude();
    const auto has_narrow_sums = [](const Form& form) {
      return form.narrows_activations && !fits_in(form, HUGE_VAL);
    };
    if (!reader_.has_range) return {weight, HUGE_VAL};
    if (std::ranges::none_of(reader_.forms, has_narrow_sums)) return {weight, weight};
    const auto peak_of = [](const Interval& range) { return std::max(-range.low, range.high); };
    const float peak = peak_of(input.span());
    Tensor peaks = Tensor::from_scalar(peak, {1, layer_.depth()});
    for (int64_t k = 0;
         layer_.groups == 1 && std::ssize(input.channels) == layer_.inputs() && k < layer_.depth();
         ++k)
      peaks.data<float>()[k] = peak_of(input.channels[k / layer_.taps]);
    double largest = std::max<double>(weight, kHalfHeadroom * peak);
    for (int64_t first = 0; first < layer_.outputs(); first += kRoundedFilters) {
      const int64_t count = std::min(kRoundedFilters, layer_.outputs() - first);
      Tensor sizes = layer_.filters.slice(0, first, count).clone();
      for (float& size : sizes.values<float>()) size = std::abs(size);
      const Tensor sums = filter_responses(peaks, sizes, 1, isa_);
      for (int64_t i = 0; i < count; ++i)
        largest =
            std::max<double>(largest, sums.data<float>()[i] + std::abs(layer_.bias[first + i]));
    }
    return {weight, largest};
  }

  GroupedWeights round(const Tensor& filters, const Form& form, std::span<const float> factors,
                       bool compensates) const {
    std::vector<float> by_column;
    for (const float factor : factors) by_column.insert(by_column.end(), layer_.taps, factor);
    return round_weights_in_groups(
        filters, form,
        {energies_, by_column, std::span(feedback_).first(compensates ? feedback_.size() : 0)});
  }

  Tensor rounded(const Form& form, std::span<const float> factors, bool compensates) const {
    return round(some_, form, factors, compensates).widened();
  }

  double error_of(const Trial& trial, const Form& form, const Tensor& weights,
                  std::span<const float> factors) const {
    const Element element = definition_of(form.scheme).weights.element;
    Tensor patches = trial.patches;
    if (!factors.empty() || form.narrows_activations) patches = equalized_patches(patches, factors);
    auto* values = patches.data<float>();
    const bool is_narrow_half = form.narrows_activations && is_half(form.scheme);
    if (is_narrow_half) {
      round_to_16_bits(element, values, patches.size(), values);
    } else if (form.narrows_activations) {
      round_in_groups(values, patches.shape()[0], layer_.depth(), form.group_size, values);
    }
    const Tensor sums = filter_responses(patches, weights, 1, isa_);
    return relative_error_of(is_narrow_half ? rounded_to_16_bits(element, sums) : sums,
                             trial.exact);
  }

  FormError errors_of(const Form& form, const Tensor& weights,
                      std::span<const float> factors) const {
    const double fresh = error_of(fresh_, form, weights, factors);
    if (!follows_inputs_ || !has_groups(form.scheme)) return {fresh, fresh};
    // The two sets of patches differ in more than whether they were fitted to, which weights that
    // were fitted to neither show.
    const Tensor plain = round_weights_in_groups(some_, form).widened();
    const double before = error_of(fitted_, form, plain, {});
    const double fitted = before > 0 ? error_of(fitted_, form, weights, factors) / before *
                                           error_of(fresh_, form, plain, {})
                                     : fresh;
    return {std::min(kFittedShare * fitted + (1 - kFittedShare) * fresh, fresh), fresh};
  }

  const NarrowReader& reader_;
  const LinearLayer& layer_;
  Isa isa_;
  bool follows_inputs_;
  Tensor some_;
  Trial fresh_;
  Trial fitted_;
  std::vector<float> energies_;
  std::vector<ErrorFeedback> feedback_;
  std::optional<Largest> largest_;
};

// The mean over the layers, of the error with the factors over that without.
double share_left(std::span<const LayerFitter> fitters, Scheme scheme,
                  std::span<const float> factors, std::span<const double> plain) {
  double sum = 0;
  for (size_t i = 0; i < fitters.size(); ++i)
    sum += plain[i] > 0 ? fitters[i].error_with(scheme, factors) / plain[i] : 1;
  return sum / static_cast<double>(fitters.size());
}

}  // namespace

std::vector<NarrowFit> fit_narrow_layers(const RoundedValue& input,
                                         std::span<const NarrowReader> readers,
                                         const NarrowOptions& options, const Monitor& monitor) {
  std::vector<LayerFitter> fitters;
  fitters.reserve(readers.size());
  for (const NarrowReader& reader : readers) fitters.emplace_back(reader, options.isa);

  // The scheme with the fewest bits, which is listed last, chooses the factors.
  std::vector<float> factors;
  std::set<Scheme> equalized;
  const bool may_equalize = !fitters.empty() && input.channel_axis &&
                            std::ranges::all_of(fitters, &LayerFitter::may_equalize);
  for (auto entry = kSchemeList.rbegin(); may_equalize && entry != kSchemeList.rend(); ++entry) {
    const Scheme scheme = entry->first;
    if (!has_groups(scheme)) continue;
    monitor.check();
    const std::vector<double> plain =
        transformed(fitters, [&](const LayerFitter& one) { return one.error_with(scheme, {}); });
    std::vector<std::vector<float>> tried{factors};
    if (factors.empty())
      tried =
          transformed(kFactorPowers, [&](float power) { return fitters[0].factors_for(power); });
    double least = kFactorsShare;
    for (std::vector<float>& own : tried) {
      const double share = share_left(fitters, scheme, own, plain);
      if (!(share < least)) continue;
      least = share;
      factors = std::move(own);
      equalized.insert(scheme);
    }
  }

  std::vector<NarrowFit> fits(readers.size(), {{}, factors});
  for (size_t i = 0; i < readers.size(); ++i) {
    for (const Form& form : readers[i].forms) {
      if (is_half(form.scheme)) {
        fitters[i].add_half(form, input, fits[i]);
        continue;
      }
      fitters[i].add_grouped(
          form, std::span(factors).first(equalized.contains(form.scheme) ? factors.size() : 0),
          options.keeps_group_sizes, fits[i], monitor);
    }
  }
  return fits;
}

NarrowFit fit_narrow_table(const Tensor& table, std::span<const Form> forms, const NarrowFit* host,
                           const NarrowOptions& options, const Monitor& monitor) {
  const ElementStatistics statistics = ElementStatistics::of(table);
  if (!statistics.all_finite()) return {};
  const Tensor some = spread_rows(table, kTriedTableRows);
  const int64_t step = std::max<int64_t>(table.shape()[0] / kTriedTableRows, 1);
  NarrowFit fit = host != nullptr ? *host : NarrowFit();
  for (const Form& offered : forms.first(host != nullptr ? 0 : forms.size())) {
    if (is_half(offered.scheme)) {
      if (fits_in(offered, statistics.largest_magnitude())) fit.forms[offered] = {};
      continue;
    }
    const auto error_of = [&](const Form& form) {
      return relative_error_of(round_weights_in_groups(some, form).widened(), some);
    };
    for (const Form& form :
         settled_groups(offered, table.shape()[1], options.keeps_group_sizes, error_of)) {
      monitor.check();
      fit.forms[form].grouped = round_weights_in_groups(table, form);
    }
  }
  for (auto& [form, entry] : fit.forms) {
    Tensor rows = entry.grouped
                      ? Tensor(some.layout())
                      : rounded_to_16_bits(definition_of(form.scheme).weights.element, some);
    for (int64_t row = 0; entry.grouped && row < rows.shape()[0]; ++row)
      entry.grouped->widen_row(row * step, rows.row(row).data<float>());
    if (form.equalized) rows = equalized_patches(rows, fit.factors);
    const double error = relative_error_of(std::move(rows), some);
    entry.error = {error, error};
  }
  return fit;
}

}  // namespace assay
