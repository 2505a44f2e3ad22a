#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/precision/loss/variation.h"

namespace assay {
namespace {

// A row is another item if it is further off than half the spread between items.
constexpr double kMatchedVarianceShare = 0.25;
// A row is looked for this near to its own place, so that long lists take linear time.
constexpr int64_t kMatchWindow = 512;

// Each item, with the number of its list in front where there are several.
std::vector<Ints> sorted_items(const Tensor& tensor, const Selected& selected) {
  std::vector<Ints> items;
  if (tensor.size() == 0) return items;
  Tensor rows = selected.is_by_column && tensor.rank() == 2 ? tensor.transpose({1, 0}) : tensor;
  const bool has_lists = selected.axis && tensor.rank() > 0;
  if (has_lists) {
    std::vector<int> order(tensor.rank());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[(*selected.axis + tensor.rank()) % tensor.rank()], order.back());
    rows = tensor.transpose(order);
  }
  const Ints all = rows.to_vector<int64_t>();
  const int64_t length = rows.rank() == 0 ? 1 : rows.shape().back();
  for (int64_t at = 0; at < std::ssize(all); at += has_lists ? 1 : length) {
    items.push_back(has_lists ? Ints{at / length, all[at]}
                              : Ints(all.begin() + at, all.begin() + at + length));
  }
  std::ranges::sort(items);
  return items;
}

double squared_distance(std::span<const float> one, std::span<const float> other) {
  double sum = 0;
  for (size_t i = 0; i < one.size(); ++i) {
    if (one[i] != other[i]) sum += std::pow(double{one[i]} - other[i], 2);
  }
  return sum;
}

}  // namespace

LossTerm matched_answers_term(const Tensor& actual, const Tensor& reference,
                              const Selected& selected) {
  const std::vector<Ints> got = sorted_items(actual, selected);
  const std::vector<Ints> wanted = sorted_items(reference, selected);
  std::vector<Ints> shared;
  std::ranges::set_intersection(got, wanted, std::back_inserter(shared));
  const auto count = static_cast<double>(std::max(got.size(), wanted.size()));
  return {count - static_cast<double>(shared.size()), count};
}

LossTerm matched_rows_term(const Tensor& actual, const Tensor& reference,
                           const Variation& variation, bool is_fitted) {
  const int64_t got = actual.shape()[0];
  const int64_t wanted = reference.shape()[0];
  const int64_t length = (wanted > 0 ? reference : actual).shape()[1];
  const auto row = [&](const Tensor& rows, int64_t index) {
    return rows.values<float>().subspan(index * length, length);
  };
  const double row_variance = variation.variance() * static_cast<double>(length);
  Tensor paired = reference.clone();
  std::vector<bool> is_taken(got);
  int64_t pairs = 0;
  for (int64_t own = 0; own < wanted && actual.shape()[1] == length; ++own) {
    std::optional<int64_t> nearest;
    double least = kMatchedVarianceShare * row_variance;
    const int64_t end = std::min(own + kMatchWindow, got);
    for (int64_t other = std::max<int64_t>(own - kMatchWindow, 0); other < end; ++other) {
      if (is_taken[other]) continue;
      if (const double gap = squared_distance(row(actual, other), row(reference, own));
          gap < least) {
        least = gap;
        nearest = other;
      }
    }
    if (!nearest) continue;
    is_taken[*nearest] = true;
    std::ranges::copy(row(actual, *nearest), paired.data<float>() + own * length);
    ++pairs;
  }
  LossTerm term = variation.term(paired, reference, is_fitted);
  const auto count = static_cast<double>(std::max(got, wanted));
  const double size = std::max(term.weight, row_variance);
  if (count > 0) term.error += std::pow(1 - static_cast<double>(pairs) / count, 2) * size;
  // The next input may gain or lose an item, though no sample did.
  term.borderline_error = size / std::pow(static_cast<double>(wanted + 1), 2);
  return term;
}

}  // namespace assay
