#include "assay/precision/knapsack.h"

#include <algorithm>
#include <numeric>

namespace assay {
namespace {

constexpr size_t kRestarts = 16;

struct Filling {
  std::set<size_t> chosen;
  double gain = 0;
};

Filling fill_in_order(std::span<const KnapsackItem> items, size_t first,
                      const std::vector<size_t>& order, double limit) {
  Filling filling;
  std::vector<double> room(items[first].weights.size(), limit);
  const auto try_add = [&](size_t index) {
    const std::vector<double>& weights = items[index].weights;
    if (filling.chosen.contains(index) || !std::ranges::equal(weights, room, std::less_equal<>())) {
      return;
    }
    std::ranges::transform(room, weights, room.begin(), std::minus<>());
    filling.chosen.insert(index);
    filling.gain += items[index].gain;
  };
  try_add(first);
  std::ranges::for_each(order, try_add);
  return filling;
}

}  // namespace

double KnapsackItem::largest_weight() const {
  return weights.empty() ? 0 : std::ranges::max(weights);
}

std::vector<size_t> by_gain_per_weight(std::span<const KnapsackItem> items) {
  std::vector<size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::less<>(), [&](size_t index) {
    const double weight = items[index].largest_weight();
    return weight == 0 ? 0 : weight / items[index].gain;
  });
  return order;
}

std::set<size_t> fill_knapsack(std::span<const KnapsackItem> items, double limit) {
  if (items.empty()) return {};
  const std::vector<size_t> order = by_gain_per_weight(items);
  Filling best = fill_in_order(items, order.front(), order, limit);
  std::vector<size_t> left_out = order;
  std::erase_if(left_out, [&](size_t index) {
    return best.chosen.contains(index) || items[index].largest_weight() > limit;
  });
  std::ranges::stable_sort(left_out, std::greater<>(),
                           [&](size_t index) { return items[index].gain; });
  left_out.resize(std::min(left_out.size(), kRestarts));
  for (const size_t first : left_out) {
    Filling filling = fill_in_order(items, first, order, limit);
    if (filling.gain > best.gain) best = std::move(filling);
  }
  return best.chosen;
}

}  // namespace assay
