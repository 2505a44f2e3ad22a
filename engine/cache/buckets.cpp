#include "engine/cache/buckets.h"

#include <algorithm>
#include <bit>

#include "assay/core/error.h"
#include "engine/formats/trace.h"

// Choosing edges is a shortest path over the sorted distinct lengths, where a step from j to i is
// one bucket and costs length[i] * (requests_up_to[i] - requests_up_to[j]). These costs form a
// Monge array, so the least total is convex in the number of steps. In place of a table with a row
// for each number, every step is charged a price, and the price is bisected until the best path has
// the number wanted.

namespace assay {
namespace {

// Comparing slopes multiplies a padded total by a number of requests.
__extension__ using WideCost = __int128;

// Entry 0 stands for "no lengths yet".
struct LengthCounts {
  std::vector<int64_t> length{0};
  std::vector<int64_t> requests_up_to{0};
};

// Indices into LengthCounts, from 0 to the last. Each after the first is an edge.
using EdgePath = std::vector<size_t>;

void check_bucket_length(int64_t length) {
  if (length < 1 || length > kMaxTraceSize) {
    refuse("a length must be from 1 to {}, not {}", kMaxTraceSize, length);
  }
}

LengthCounts count_lengths(std::span<const int64_t> lengths) {
  std::vector<int64_t> sorted(lengths.begin(), lengths.end());
  std::ranges::sort(sorted);
  LengthCounts counts;
  for (const int64_t length : sorted) {
    check_bucket_length(length);
    if (length != counts.length.back()) {
      counts.length.push_back(length);
      counts.requests_up_to.push_back(counts.requests_up_to.back());
    }
    ++counts.requests_up_to.back();
  }
  return counts;
}

// The best path when each edge costs `price` and a half. The half, kept whole by doubling every
// cost, means that paths with different numbers of edges never tie for best.
class PricedEdgeSearch {
 public:
  explicit PricedEdgeSearch(const LengthCounts& counts)
      : counts_(counts), best_(counts.length.size()), previous_(counts.length.size()) {}

  // Each j offers a cost that is a line in length[i], so only the lines' lower hull matters.
  EdgePath best_path(int64_t price) {
    hull_.assign(1, 0);
    size_t front = 0;
    for (size_t i = 1; i < best_.size(); ++i) {
      while (front + 1 < hull_.size() && cost(hull_[front + 1], i) <= cost(hull_[front], i))
        ++front;
      previous_[i] = hull_[front];
      best_[i] = cost(previous_[i], i) + 2 * WideCost{price} + 1;
      while (front + 1 < hull_.size() && is_hidden(hull_[hull_.size() - 2], hull_.back(), i)) {
        hull_.pop_back();
      }
      hull_.push_back(i);
    }
    EdgePath path{best_.size() - 1};
    while (path.back() != 0) path.push_back(previous_[path.back()]);
    std::ranges::reverse(path);
    return path;
  }

 private:
  int64_t requests(size_t from, size_t to) const {
    return counts_.requests_up_to[to] - counts_.requests_up_to[from];
  }
  WideCost cost(size_t from, size_t to) const {
    return best_[from] + WideCost{2 * counts_.length[to]} * requests(from, to);
  }
  bool is_hidden(size_t left, size_t middle, size_t right) const {
    return (best_[middle] - best_[left]) * requests(middle, right) >=
           (best_[right] - best_[middle]) * requests(left, middle);
  }

  const LengthCounts& counts_;
  std::vector<WideCost> best_;
  std::vector<size_t> previous_;
  std::vector<size_t> hull_;
};

// Both paths are best at one price, with `count` between their numbers of edges. Crossing from one
// to the other, where a bucket of `many` lies within a bucket of `few`, gives another best path.
EdgePath splice_paths(const EdgePath& few, EdgePath many, size_t count) {
  const size_t extra = count - (few.size() - 1);
  size_t crossing = 1;
  while (many[crossing + extra] > few[crossing]) ++crossing;
  many.resize(crossing + extra);
  many.insert(many.end(), few.begin() + static_cast<ptrdiff_t>(crossing), few.end());
  return many;
}

// `count` is below the number of distinct lengths.
EdgePath best_path_with(const LengthCounts& counts, size_t count) {
  PricedEdgeSearch search(counts);
  // At the low price every length is an edge, and at the high one only the longest.
  int64_t low = 0;
  int64_t high = counts.length.back() * counts.requests_up_to.back();
  while (high - low > 1) {
    const int64_t price = low + (high - low) / 2;
    EdgePath path = search.best_path(price);
    if (path.size() - 1 == count) return path;
    (path.size() - 1 > count ? low : high) = price;
  }
  const EdgePath few = search.best_path(high);
  return splice_paths(few, search.best_path(low), count);
}

}  // namespace

Buckets Buckets::learn(std::span<const int64_t> lengths, int64_t count) {
  if (count < 1) refuse("the number of buckets must be at least 1, not {}", count);
  if (lengths.empty()) refuse("there are no requests to learn buckets from");
  const LengthCounts counts = count_lengths(lengths);
  Buckets buckets;
  if (static_cast<size_t>(count) >= counts.length.size() - 1) {
    buckets.edges_.assign(counts.length.begin() + 1, counts.length.end());
    return buckets;
  }
  const EdgePath path = best_path_with(counts, count);
  for (const size_t i : std::span(path).subspan(1)) buckets.edges_.push_back(counts.length[i]);
  return buckets;
}

int64_t Buckets::round_up(int64_t length) const {
  check_bucket_length(length);
  const auto edge = std::ranges::lower_bound(edges_, length);
  if (edge != edges_.end()) return *edge;
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(length)));
}

std::vector<int64_t> Buckets::round_up(std::span<const int64_t> lengths) const {
  std::vector<int64_t> padded(lengths.begin(), lengths.end());
  for (int64_t& length : padded) length = round_up(length);
  return padded;
}

double Buckets::padding_percent(std::span<const int64_t> lengths) const {
  int64_t total = 0;
  int64_t padding = 0;
  for (const int64_t length : lengths) {
    padding += round_up(length) - length;
    total += length;
  }
  return total == 0 ? 0 : 100 * static_cast<double>(padding) / static_cast<double>(total);
}

}  // namespace assay
