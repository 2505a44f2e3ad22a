#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <unordered_set>

#include "engine/core/transformed.h"
#include "engine/formats/file.h"
#include "engine/precision/evidence/measurement.h"

namespace assay {
namespace {

void require_finite(const Tensor& input, const std::string& name, const Sample& sample) {
  if (!is_floating(input.dtype())) return;
  const std::vector<double> values = input.to_vector<double>();
  const auto bad = std::ranges::find_if(values, [](double x) { return !std::isfinite(x); });
  if (bad == values.end()) return;
  refuse("{}: \"{}\" has {} at element {}, and calibration needs finite values", sample.origin,
         name, std::isnan(*bad) ? "NaN" : "an infinity", bad - values.begin());
}

size_t drop_repeats(const Graph& graph, std::vector<Sample>& samples, const Monitor& monitor) {
  std::unordered_set<std::string> seen;
  std::vector<Sample> distinct;
  for (Sample& sample : samples) {
    monitor.check();
    std::string key;
    for (size_t index = 0; const Tensor& input : sample.inputs()) {
      require_finite(input, graph.values[graph.inputs.at(index++).value].name, sample);
      key += fmt::format("{}:{};", fmt::join(input.shape(), "x"),
                         content_hash(input.contiguous().bytes()));
    }
    if (seen.insert(content_hash(key)).second) distinct.push_back(std::move(sample));
  }
  const size_t dropped = samples.size() - distinct.size();
  samples = std::move(distinct);
  return dropped;
}

}  // namespace

size_t held_out_count(size_t samples) {
  // Past this many, ranges and the search gain less from another sample than the bound does.
  constexpr size_t kEnoughToSearch = 42;
  if (samples < 2) return 0;
  return std::max((samples + 2) / 3,
                  std::min(samples - std::min(samples, kEnoughToSearch), samples / 2));
}

size_t split_for_check(const Graph& graph, std::vector<Sample>& samples, uint64_t seed,
                       const Monitor& monitor) {
  const size_t repeats = drop_repeats(graph, samples, monitor);
  const size_t held = held_out_count(samples.size());
  std::vector<size_t> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  // std::shuffle differs between standard libraries, and a seed must mean the same everywhere.
  std::mt19937_64 random(seed);
  for (size_t count = order.size(); count > 1; --count) {
    std::swap(order[count - 1], order[random() % count]);
  }
  std::ranges::sort(std::span(order).first(order.size() - held));
  std::ranges::sort(std::span(order).last(held));
  samples = transformed(order, [&](size_t index) { return std::move(samples[index]); });
  return repeats;
}

}  // namespace assay
