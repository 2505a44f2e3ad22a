#include "engine/precision/loss/output_loss.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "assay/core/error.h"

namespace assay {
namespace {

double count_differences(std::span<const int64_t> a, std::span<const int64_t> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus<>(),
                            std::not_equal_to<>());
}

double squared_norm(const Tensor& tensor) {
  double sum = 0;
  for (const double value : tensor.to_vector<double>())
    sum += std::isinf(value) ? 0 : value * value;
  return sum;
}

// Sums `loss_of(actual row, reference row)`. A row that is missing counts as `wrong`.
template <class T, class RowLoss>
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
  const Tensor got = actual.cast(dtype_of<T>());
  const Tensor wanted = reference.cast(dtype_of<T>());
  const int64_t length = got.size() / rows;
  for (int64_t first = 0; first < got.size(); first += length) {
    const std::span<const T> one = got.values<T>().subspan(first, length);
    const std::span<const T> other = wanted.values<T>().subspan(first, length);
    if (!std::ranges::equal(one, other)) term.error += std::max(loss_of(one, other), 0.0);
  }
  return term;
}

std::vector<double> logits_of(std::span<const double> probabilities) {
  std::vector<double> logits(probabilities.size());
  // A probability of 0 is one that float32 could not hold.
  std::ranges::transform(probabilities, logits.begin(), [](double chance) {
    return std::log(std::max<double>(chance, std::numeric_limits<float>::min()));
  });
  return logits;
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
  const Tensor values = rows.cast(DType::Float32).contiguous();
  std::vector<int64_t> answers;
  for (int64_t first = 0; first < values.size(); first += classes) {
    answers.push_back(
        static_cast<int64_t>(place_of_largest(values.values<float>().subspan(first, classes))));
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
  return reference.dtype() == DType::Float32
             ? sum_over_rows<float>(actual, reference, 1, cosine_distance<float>)
             : sum_over_rows<double>(actual, reference, 1, cosine_distance<double>);
}

LossTerm kl_term(const Tensor& actual, const Tensor& reference, bool are_probabilities) {
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  if (are_probabilities || reference.dtype() != DType::Float32) {
    return sum_over_rows<double>(actual, reference, kWrong, [&](auto got, auto wanted) {
      return are_probabilities ? softmax_divergence(logits_of(got), logits_of(wanted))
                               : softmax_divergence(got, wanted);
    });
  }
  std::vector<float> scratch;
  return sum_over_rows<float>(actual, reference, kWrong, [&](auto got, auto wanted) {
    scratch.resize(got.size());
    return softmax_divergence(got, wanted, scratch);
  });
}

bool lie_from_0_to_1(const Tensor& scores) {
  if (!is_floating(scores.dtype())) return false;
  const Tensor floats = scores.cast(DType::Float32).contiguous();
  return std::ranges::all_of(floats.values<float>(), [](float p) { return p >= 0 && p <= 1; });
}

Extremes extremes_of(const Tensor& tensor) {
  const Tensor floats =
      (tensor.dtype() == DType::Float32 ? tensor : tensor.cast(DType::Float64)).contiguous();
  return floats.dtype() == DType::Float32 ? extremes_of(floats.values<float>())
                                          : extremes_of(floats.values<double>());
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
