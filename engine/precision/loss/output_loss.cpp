#include "engine/precision/loss/output_loss.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "assay/core/error.h"

namespace assay {
namespace {

// A value below this that does not change is a mask, and would swamp the norm.
constexpr double kMaskValue = -1e8;

double count_differences(std::span<const int64_t> a, std::span<const int64_t> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus<>(),
                            std::not_equal_to<>());
}

template <class T>
LossTerm squared_difference(std::span<const T> actual, std::span<const T> reference) {
  LossTerm term;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double wanted = reference[i];
    if (actual[i] != reference[i]) term.error += (actual[i] - wanted) * (actual[i] - wanted);
    const bool is_mask = wanted < kMaskValue && actual[i] == reference[i];
    if (std::isfinite(wanted) && !is_mask) term.weight += wanted * wanted;
  }
  return term;
}

double squared_norm(const Tensor& tensor) {
  double sum = 0;
  for (const double value : tensor.to_vector<double>())
    sum += std::isinf(value) ? 0 : value * value;
  return sum;
}

// Sums `loss_of(actual row, reference row)`. A row that is missing counts as `wrong`.
template <class RowLoss>
LossTerm sum_over_rows(const Tensor& actual, const Tensor& reference, double wrong,
                       const RowLoss& loss_of) {
  const auto rows_in = [](const Tensor& tensor) {
    return tensor.size() == 0 || tensor.rank() == 0 ? tensor.size()
                                                    : tensor.size() / tensor.shape().back();
  };
  const int64_t rows = std::max(rows_in(actual), rows_in(reference));
  LossTerm term{0, static_cast<double>(rows)};
  if (rows == 0) return term;
  if (actual.shape() != reference.shape()) return {wrong * term.weight, term.weight};
  std::vector<double> got = actual.to_vector<double>();
  std::vector<double> wanted = reference.to_vector<double>();
  const size_t length = got.size() / rows;
  for (size_t first = 0; first < got.size(); first += length) {
    const std::span one = std::span(got).subspan(first, length);
    const std::span other = std::span(wanted).subspan(first, length);
    if (!std::ranges::equal(one, other)) term.error += std::max(loss_of(one, other), 0.0);
  }
  return term;
}

void take_log_softmax(std::span<double> row) {
  const double top = std::ranges::max(row);
  double sum = 0;
  for (const double value : row) sum += std::exp(value - top);
  const double log_sum = top + std::log(sum);
  for (double& value : row) value -= log_sum;
}

}  // namespace

LossTerm difference_term(const Tensor& actual, const Tensor& reference) {
  if (actual.layout() != reference.layout()) {
    if (is_floating(actual.dtype()) && is_floating(reference.dtype())) {
      return {squared_norm(actual) + squared_norm(reference), squared_norm(reference)};
    }
    const auto count = static_cast<double>(std::max(actual.size(), reference.size()));
    return {count, count};
  }
  if (actual.dtype() == DType::Float32) {
    return squared_difference(actual.values<float>(), reference.values<float>());
  }
  if (actual.dtype() == DType::Float64) {
    return squared_difference(actual.values<double>(), reference.values<double>());
  }
  return top1_term(actual, reference);
}

Tensor with_channels_last(const Tensor& image) {
  if (image.rank() < 3) return image;
  std::vector<int> order(image.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return image.transpose(order).contiguous();
}

bool has_answers(const Tensor& scores) { return !is_floating(scores.dtype()) || scores.size() > 1; }

std::vector<int64_t> top_answers(const Tensor& scores) {
  if (!is_floating(scores.dtype()) || scores.size() == 0) return scores.to_vector<int64_t>();
  // Images have their channels first.
  const Tensor rows =
      scores.rank() >= 4 && scores.shape()[1] > 1 ? with_channels_last(scores) : scores;
  int64_t classes = 1;
  for (const int64_t extent : rows.shape()) classes = extent > 1 ? extent : classes;
  const std::vector<float> values = rows.to_vector<float>();
  std::vector<int64_t> answers;
  for (auto row = values.begin(); row != values.end(); row += classes) {
    answers.push_back(std::max_element(row, row + classes) - row);
  }
  return answers;
}

LossTerm top1_term(const Tensor& actual, const Tensor& reference) {
  const std::vector<int64_t> answers = top_answers(actual);
  const std::vector<int64_t> wanted = top_answers(reference);
  const auto count = static_cast<double>(std::max(answers.size(), wanted.size()));
  return {actual.shape() == reference.shape() ? count_differences(answers, wanted) : count, count};
}

LossTerm accuracy_term(const Tensor& actual, const Tensor& reference,
                       std::span<const int64_t> labels) {
  const std::vector<int64_t> answers = top_answers(reference);
  if (labels.size() != answers.size()) {
    refuse("the accuracy metric needs an array \"labels\" with {} for each sample, and it has {}",
           answers.size(), labels.size());
  }
  const int64_t classes = is_floating(reference.dtype())
                              ? reference.size() / std::max<int64_t>(std::ssize(answers), 1)
                              : INT64_MAX;
  if (std::ranges::any_of(labels, [&](int64_t label) { return label < 0 || label >= classes; })) {
    refuse("a label is not one of the output's classes, which count from 0 to {}", classes - 1);
  }
  const auto count = static_cast<double>(labels.size());
  const double wrong =
      actual.shape() == reference.shape() ? count_differences(top_answers(actual), labels) : count;
  return {wrong - count_differences(answers, labels), count};
}

LossTerm cosine_term(const Tensor& actual, const Tensor& reference) {
  return sum_over_rows(actual, reference, 1, [](std::span<double> got, std::span<double> wanted) {
    double product = 0;
    double got_norm = 0;
    double wanted_norm = 0;
    for (size_t i = 0; i < got.size(); ++i) {
      if (got[i] == wanted[i] && got[i] < kMaskValue) continue;
      product += got[i] * wanted[i];
      got_norm += got[i] * got[i];
      wanted_norm += wanted[i] * wanted[i];
    }
    return got_norm * wanted_norm == 0 ? 1 : 1 - product / std::sqrt(got_norm * wanted_norm);
  });
}

LossTerm kl_term(const Tensor& actual, const Tensor& reference, bool are_probabilities) {
  const auto divergence = [&](std::span<double> got, std::span<double> wanted) {
    for (const std::span row : {got, wanted}) {
      // A probability of 0 is one that float32 could not hold.
      for (double& value : are_probabilities ? row : std::span<double>())
        value = std::log(std::max<double>(value, std::numeric_limits<float>::min()));
      take_log_softmax(row);
    }
    double sum = 0;
    for (size_t i = 0; i < got.size(); ++i) {
      if (const double chance = std::exp(wanted[i]); chance != 0)
        sum += chance * (wanted[i] - got[i]);
    }
    return sum;
  };
  return sum_over_rows(actual, reference, std::numeric_limits<double>::infinity(), divergence);
}

bool lie_from_0_to_1(const Tensor& scores) {
  return is_floating(scores.dtype()) &&
         std::ranges::all_of(scores.to_vector<float>(), [](float p) { return p >= 0 && p <= 1; });
}

bool rows_add_up_to_one(const Tensor& scores) {
  // Wide enough for a softmax in float16.
  constexpr double kSumTolerance = 1e-2;
  if (scores.rank() == 0) return false;
  const std::vector<float> all = scores.to_vector<float>();
  for (auto row = all.begin(); row != all.end(); row += scores.shape().back()) {
    if (std::abs(std::accumulate(row, row + scores.shape().back(), 0.0) - 1) > kSumTolerance)
      return false;
  }
  return true;
}

NearestCall nearest_call(const Tensor& actual, const Tensor& reference) {
  if (actual.layout() != reference.layout() || reference.dtype() != DType::Float32 ||
      reference.size() == 0) {
    return {};
  }
  const std::span<const float> wanted = reference.values<float>();
  // Floats are coarse near 1, so of two classes the less likely one is the better witness.
  const auto doubt = [](float p) { return p > 0.5F ? (1 - p) / 2 : p; };
  const size_t nearest = std::ranges::max_element(wanted, {}, doubt) - wanted.begin();
  if (doubt(wanted[nearest]) <= 0) return {};
  const auto log_odds = [](float p) {
    const double held = std::clamp(p, std::numeric_limits<float>::min(), std::nextafter(1.F, 0.F));
    return std::log(held / (1 - held));
  };
  const double odds = log_odds(wanted[nearest]);
  return {std::abs(odds), log_odds(actual.values<float>()[nearest]) - odds};
}

}  // namespace assay
