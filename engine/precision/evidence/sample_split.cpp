#include "assay/precision/evidence/sample_split.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <unordered_set>

#include "assay/formats/file.h"
#include "assay/quantize/calibration.h"

namespace assay {
namespace {

size_t drop_repeats(std::vector<Sample>& samples, const Monitor& monitor) {
  std::unordered_set<std::string> seen;
  std::vector<Sample> distinct;
  for (Sample& sample : samples) {
    monitor.check();
    std::string key;
    for (const Tensor& input : sample.inputs())
      key += fmt::format("{}:{};", fmt::join(input.shape(), "x"), content_hash(bytes_of(input)));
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

SampleSplit split_for_check(std::vector<Sample>& samples, uint64_t seed, const Monitor& monitor) {
  const size_t repeats = drop_repeats(samples, monitor);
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
  std::vector<Sample> arranged;
  arranged.reserve(order.size());
  for (const size_t index : order) arranged.push_back(std::move(samples[index]));
  samples = std::move(arranged);
  return {samples.size() - held, held, repeats};
}

}  // namespace assay
