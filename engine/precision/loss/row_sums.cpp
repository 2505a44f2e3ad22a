#include "engine/precision/loss/row_sums.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

#include "engine/core/vector_loops.h"

namespace assay {
namespace {

// A value below this that does not change is a mask, and would swamp the norm.
constexpr double kMaskValue = -1e8;
// A compiler may not reorder one running total, but it vectorises so many side by side.
constexpr size_t kLanes = 64;
// Below this, eˣ is no normal float.
constexpr float kLeastExponent = -87;
// A class too unlikely for a float may come to matter if its logit rises by more than this.
constexpr float kLargestRise = 50;

// Combines `terms(index)`, which are arrays, over the indices below `length`.
template <class T, size_t Count, class Terms, class Combine>
std::array<T, Count> fold_lanes(size_t length, T start, Terms terms, Combine combine) {
  return with_widest_vectors([=] {
    // A short row should not pay for all the lanes.
    const size_t used = std::min(length, kLanes);
    std::array<std::array<T, kLanes>, Count> lanes;  // NOLINT(*-member-init)
    for (auto& own : lanes) std::fill_n(own.begin(), used, start);
    const Terms own_terms = terms;  // A copy, which no store in the loop can change.
    const auto take = [&](size_t first, size_t count) {
#pragma GCC unroll 1
      for (size_t lane = 0; lane < count; ++lane) {
        const std::array<T, Count> own = own_terms(first + lane);
#pragma GCC unroll 8
        for (size_t k = 0; k < Count; ++k) lanes[k][lane] = combine(lanes[k][lane], own[k]);
      }
    };
    size_t first = 0;
    for (; first + kLanes <= length; first += kLanes) take(first, kLanes);
    take(first, length - first);
    std::array<T, Count> totals{};
    totals.fill(start);
    for (size_t lane = 0; lane < used; ++lane) {
      for (size_t k = 0; k < Count; ++k) totals[k] = combine(totals[k], lanes[k][lane]);
    }
    return totals;
  });
}

template <size_t Count, class Terms>
std::array<double, Count> sum_lanes(size_t length, Terms terms) {
  return fold_lanes<double, Count>(length, 0, terms, std::plus<>());
}

template <class T, size_t Count, class Terms>
std::array<T, Count> largest_in_lanes(size_t length, Terms terms) {
  return fold_lanes<T, Count>(length, -std::numeric_limits<T>::infinity(), terms,
                              [](T most, T own) { return own > most ? own : most; });
}

float largest_of(std::span<const float> row) {
  return largest_in_lanes<float, 1>(row.size(), [=](size_t i) { return std::array{row[i]}; })[0];
}

// eˣ as scale × (1 + rest + curve). Near 0 the scale is 1 and the rest is x, so the curve is
// eˣ − 1 − x with nothing lost to cancellation.
struct Exponential {
  explicit Exponential(float x) {
    // Adding this leaves the nearest integer in the low bits.
    constexpr float kShift = 0x1.8p23F;
    // ln 2 in two parts. The first has few bits, so its multiples are exact.
    constexpr float kLn2High = 355.0F / 512;
    constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - 355.0 / 512);
    const float shifted = x * std::numbers::log2e_v<float> + kShift;
    const float whole = shifted - kShift;
    scale = std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
    rest = x - whole * kLn2High - whole * kLn2Low;
    const float square = rest * rest;
    curve =
        square *
        (0.5F + rest * (1.0F / 6) +
         square * (1.0F / 24 + rest * (1.0F / 120) + square * (1.0F / 720 + rest * (1.0F / 5040))));
  }
  float value() const { return scale * (1 + (rest + curve)); }

  float scale;
  float rest;
  float curve;
};

// For x up to 0.
float vanishing_exponential(float x) {
  const float value = Exponential(x < kLeastExponent ? 0 : x).value();
  return x < kLeastExponent ? 0 : value;
}

// eˣ − 1 − x, which is never negative. Infinite past kLargestRise.
float excess_of_exponential(float x) {
  const Exponential split(x < kLeastExponent ? kLeastExponent : x);
  const float excess = split.scale == 1 ? split.curve : split.value() - 1 - x;
  return x > kLargestRise ? std::numeric_limits<float>::infinity() : excess;
}

// 0 for infinities that agree.
double change_from(double wanted, double got) { return got == wanted ? 0 : got - wanted; }

bool is_infinite(double value) {
  return std::abs(value) == std::numeric_limits<double>::infinity();
}

double log_sum_in_double(std::span<const double> row) {
  const double top = std::ranges::max(row);
  double sum = 0;
  for (const double value : row) sum += std::exp(value - top);
  return top + std::log(sum);
}

}  // namespace

template <class T>
LossTerm squared_difference(std::span<const T> actual, std::span<const T> reference) {
  const auto [plain_error, plain_weight] = sum_lanes<2>(actual.size(), [=](size_t i) {
    const double wanted = reference[i];
    const double change = actual[i] - wanted;
    return std::array{change * change, wanted * wanted};
  });
  // As is usual, there is then no mask or infinity to leave out.
  if (plain_weight < kMaskValue * kMaskValue) return {plain_error, plain_weight};
  const auto [error, weight] = sum_lanes<2>(actual.size(), [=](size_t i) {
    const double wanted = reference[i];
    const double change = change_from(wanted, actual[i]);
    const double finite = std::abs(wanted) < std::numeric_limits<double>::infinity() ? wanted : 0;
    const double counted = (change == 0 ? wanted : 0) < kMaskValue ? 0 : finite;
    return std::array{change * change, counted * counted};
  });
  return {error, weight};
}

template <class T>
double cosine_distance(std::span<const T> actual, std::span<const T> reference) {
  const auto [product, got_norm, wanted_norm] = sum_lanes<3>(actual.size(), [=](size_t i) {
    const double own = actual[i];
    const double other = reference[i];
    const bool is_mask = (own == other ? own : 0) < kMaskValue;
    const double got = is_mask ? 0 : own;
    const double wanted = is_mask ? 0 : other;
    return std::array{got * wanted, got * got, wanted * wanted};
  });
  return got_norm * wanted_norm == 0 ? 1 : 1 - product / std::sqrt(got_norm * wanted_norm);
}

// Let p be the reference's probabilities, and x the changes of the logits less their mean under p.
// Then the divergence is ln Σ p·eˣ = ln(1 + Σ p·(eˣ − 1 − x)). No term of that sum is negative, so
// floats will do, where the usual Σ p·(ln p − ln q) would cancel all their digits.
double softmax_divergence(std::span<const float> actual, std::span<const float> reference,
                          std::span<float> scratch) {
  const float top = largest_of(reference);
  with_widest_vectors([=] {
    const float offset = top;
    for (size_t i = 0; i < reference.size(); ++i)
      scratch[i] = vanishing_exponential(reference[i] - offset);
  });
  const auto [total, moved] = sum_lanes<2>(actual.size(), [=](size_t i) {
    const double odds = scratch[i];
    return std::array{odds, odds * change_from(reference[i], actual[i])};
  });
  const double mean = moved / total;
  const auto [excess] = sum_lanes<1>(actual.size(), [=](size_t i) {
    const auto change = static_cast<float>(change_from(reference[i], actual[i]) - mean);
    return std::array{double{scratch[i]} * excess_of_exponential(change)};
  });
  if (std::isfinite(excess)) return std::log1p(excess / total);
  return softmax_divergence(std::vector<double>(actual.begin(), actual.end()),
                            std::vector<double>(reference.begin(), reference.end()));
}

double softmax_divergence(std::span<const double> actual, std::span<const double> reference) {
  const double got_log_sum = log_sum_in_double(actual);
  const double wanted_log_sum = log_sum_in_double(reference);
  double sum = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double wanted = reference[i] - wanted_log_sum;
    if (const double chance = std::exp(wanted); chance != 0)
      sum += chance * (wanted - (actual[i] - got_log_sum));
  }
  return sum;
}

double log_sum_of_exponentials(std::span<const float> row) {
  const float top = largest_of(row);
  const auto [sum] = sum_lanes<1>(row.size(), [=](size_t i) {
    return std::array{double{vanishing_exponential(row[i] - top)}};
  });
  return top + std::log(sum);
}

size_t place_of_largest(std::span<const float> row) {
  const auto found = std::ranges::find(row, largest_of(row));
  return found == row.end() ? 0 : found - row.begin();
}

template <class T>
Extremes extremes_of(std::span<const T> values) {
  const auto [negated_low, high] = largest_in_lanes<T, 2>(
      values.size(), [=](size_t i) { return std::array{-values[i], values[i]}; });
  return {-negated_low, high};
}

template <class T>
RowDeviation deviation_of(std::span<const T> actual, std::span<const T> reference,
                          std::span<const double> means, float mask_limit) {
  const double limit = mask_limit;
  const std::array sums = sum_lanes<8>(actual.size(), [=](size_t i) {
    const double wanted = reference[i];
    const double change = change_from(wanted, actual[i]);
    const double from_mean = wanted - means[i];
    const double rounding = 4 * std::numeric_limits<T>::epsilon() * std::abs(wanted);
    const double finite = is_infinite(wanted) ? 0 : 1;
    const double count = wanted < limit ? 0 : finite;
    const double error = count == 0 ? 0 : change;
    const double distance = count == 0 ? 0 : from_mean;
    const double size = count == 0 ? 0 : wanted;
    // What was added to a huge mask is lost in its rounding.
    const double noticed = std::abs(change) < rounding ? 0 : change;
    const double mask_error = count == 0 ? noticed : 0;
    return std::array{count,
                      error,
                      error * error,
                      distance,
                      distance * distance,
                      size * size,
                      mask_error * mask_error,
                      std::abs(distance) > rounding ? 1.0 : 0.0};
  });
  return {sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7] > 0};
}

template <class T>
void add_unmasked(std::span<const T> row, float mask_limit, std::span<double> sums,
                  std::span<double> counts) {
  with_widest_vectors([=] {
    const double limit = mask_limit;
    for (size_t i = 0; i < row.size(); ++i) {
      const double value = row[i];
      const double finite = is_infinite(value) ? 0 : 1;
      const double count = value < limit ? 0 : finite;
      sums[i] += count == 0 ? 0 : value;
      counts[i] += count;
    }
  });
}

template LossTerm squared_difference(std::span<const float>, std::span<const float>);
template LossTerm squared_difference(std::span<const double>, std::span<const double>);
template double cosine_distance(std::span<const float>, std::span<const float>);
template double cosine_distance(std::span<const double>, std::span<const double>);
template Extremes extremes_of(std::span<const float>);
template Extremes extremes_of(std::span<const double>);
template RowDeviation deviation_of(std::span<const float>, std::span<const float>,
                                   std::span<const double>, float);
template RowDeviation deviation_of(std::span<const double>, std::span<const double>,
                                   std::span<const double>, float);
template void add_unmasked(std::span<const float>, float, std::span<double>, std::span<double>);
template void add_unmasked(std::span<const double>, float, std::span<double>, std::span<double>);

}  // namespace assay
