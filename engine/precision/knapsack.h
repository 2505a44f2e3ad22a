#pragma once

#include <set>
#include <span>
#include <vector>

namespace assay {

struct KnapsackItem {
  double gain = 0;
  std::vector<double> weights;  ///< One for each limit; all items have the same number.

  double largest_weight() const;
};

/// The items' indices, most gain for their largest weight first.
std::vector<size_t> by_gain_per_weight(std::span<const KnapsackItem> items);

/// Items with a large total gain, whose weights add up to at most `limit` in every position.
/// It is greedy, but restarts from each of the largest gains, which greed alone would crowd out.
std::set<size_t> fill_knapsack(std::span<const KnapsackItem> items, double limit);

}  // namespace assay
