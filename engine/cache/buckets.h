#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace assay {

/// A rule that rounds lengths up, so that many requests share one shape. Functions throw an
/// InputError for a length that is not from 1 to kMaxTraceSize.
class Buckets {
 public:
  /// The baseline, which has no edges.
  static Buckets powers_of_two() { return {}; }

  /// The `count` edges that give `lengths` the least padded total, exactly. The last is the longest
  /// length. With no more than `count` distinct lengths, each is an edge. After sorting, it takes
  /// some 50 passes over the distinct lengths, whatever the count.
  static Buckets learn(std::span<const int64_t> lengths, int64_t count);

  /// In increasing order.
  const std::vector<int64_t>& edges() const { return edges_; }

  /// The smallest edge that is not below `length`. Past the last edge, the smallest power of two.
  int64_t round_up(int64_t length) const;
  std::vector<int64_t> round_up(std::span<const int64_t> lengths) const;

  /// 100 * (padded total / true total - 1), or 0 for no lengths.
  double padding_percent(std::span<const int64_t> lengths) const;

 private:
  std::vector<int64_t> edges_;
};

}  // namespace assay
