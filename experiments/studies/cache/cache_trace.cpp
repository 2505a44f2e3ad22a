#include "experiments/studies/cache/cache_trace.h"

#include <algorithm>
#include <numeric>

namespace assay {
namespace {

// These bound a result's size whatever the trace's, at about what a chart can show.
constexpr int64_t kMostCheckpoints = 200;
constexpr size_t kMostPopularShapes = 32;
constexpr int64_t kMostHistogramBins = 100;

std::vector<int64_t> even_checkpoints(int64_t requests) {
  const int64_t count = std::min(requests, kMostCheckpoints);
  std::vector<int64_t> checkpoints(count);
  for (int64_t i = 0; i < count; ++i) checkpoints[i] = requests * (i + 1) / count;
  return checkpoints;
}

SizeHistogram histogram_of(const Trace& trace, size_t column) {
  const std::vector<int64_t> sizes = trace.column(column);
  const auto [least, most] = std::ranges::minmax(sizes);
  const int64_t width = (most - least) / kMostHistogramBins + 1;
  std::vector<int64_t> counts((most - least) / width + 1);
  for (const int64_t size : sizes) ++counts[(size - least) / width];
  return {trace.columns[column], least, width, std::move(counts)};
}

}  // namespace

PreparedTrace::PreparedTrace(Trace source, std::string name, size_t histogram_column)
    : trace(std::move(source)), keys(TraceKeys::of(trace)) {
  summary.name = std::move(name);
  summary.columns = trace.columns;
  summary.requests = std::ssize(keys.of_request);
  summary.shapes = std::ssize(keys.first_request);
  summary.checkpoints = even_checkpoints(summary.requests);
  summary.histogram = histogram_of(trace, histogram_column);

  std::vector<int64_t> requests(summary.shapes);
  for (const size_t key : keys.of_request) ++requests[key];
  std::vector<size_t> all_keys(summary.shapes);
  std::iota(all_keys.begin(), all_keys.end(), 0);
  popular_keys.resize(std::min(all_keys.size(), kMostPopularShapes));
  std::ranges::partial_sort_copy(all_keys, popular_keys, [&](size_t a, size_t b) {
    return std::pair(-requests[a], a) < std::pair(-requests[b], b);
  });
  for (const size_t key : popular_keys) {
    const std::span<const int64_t> sizes = trace.row(keys.first_request[key]);
    summary.popular.push_back({{sizes.begin(), sizes.end()}, requests[key]});
  }
}

}  // namespace assay
