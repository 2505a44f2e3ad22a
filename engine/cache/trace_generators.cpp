#include "engine/cache/trace_generators.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "assay/core/enum_names.h"

// The standard fixes what mt19937_64 yields, but not its distributions, std::shuffle or std::pow,
// so none of those is used here.

namespace assay {
namespace {

// These keep a trace, and the tables that it is drawn from, under a gigabyte each.
constexpr int64_t kMaxGeneratedRequests = 100'000'000;
constexpr int64_t kMaxGeneratedShapes = 10'000'000;
// By here, all but one request in a thousand are for a single shape.
constexpr double kMaxSkew = 10;

// From square roots and products, which IEEE 754 rounds alike everywhere.
double portable_power(double base, double exponent) {
  constexpr int kFractionBits = 20;  // The exponent is honoured to a millionth.
  const auto fixed_point = static_cast<int64_t>(std::ldexp(exponent, kFractionBits));
  double power = 1;
  for (int64_t whole = fixed_point >> kFractionBits; whole > 0; --whole) power *= base;
  for (int bit = kFractionBits - 1; bit >= 0; --bit) {
    base = std::sqrt(base);
    if ((fixed_point >> bit) % 2 == 1) power *= base;
  }
  return power;
}

// Draws ranks by Zipf's law. Lengths are ranked in a seeded order, so popular is not short.
class ZipfLengths {
 public:
  explicit ZipfLengths(const TraceGeneratorOptions& options)
      : random_(options.seed), by_rank_(options.shapes), weight_up_to_(options.shapes) {
    std::iota(by_rank_.begin(), by_rank_.end(), 1);
    for (size_t i = by_rank_.size(); i > 1; --i)
      std::swap(by_rank_[i - 1], by_rank_[random_() % i]);
    // Large enough for the rarest rank to count, yet the total is far below 2^64, as % needs.
    constexpr double kTopWeight = 0x1p32;
    uint64_t total = 0;
    for (size_t rank = 0; rank < by_rank_.size(); ++rank) {
      total += static_cast<uint64_t>(kTopWeight / portable_power(rank + 1.0, options.skew));
      weight_up_to_[rank] = total;
    }
  }

  size_t draw_rank() {
    return std::ranges::upper_bound(weight_up_to_, random_() % weight_up_to_.back()) -
           weight_up_to_.begin();
  }

  /// Ranks wrap round.
  int64_t at(size_t rank) const { return by_rank_[rank % by_rank_.size()]; }

 private:
  std::mt19937_64 random_;
  std::vector<int64_t> by_rank_;
  std::vector<uint64_t> weight_up_to_;
};

TraceGenerator::Lengths draw_zipf(const TraceGeneratorOptions& options) {
  return [zipf = ZipfLengths(options)](int64_t) mutable { return zipf.at(zipf.draw_rank()); };
}

TraceGenerator::Lengths draw_loop(const TraceGeneratorOptions& options) {
  return [zipf = ZipfLengths(options)](int64_t request) { return zipf.at(request); };
}

TraceGenerator::Lengths draw_scan(const TraceGeneratorOptions& options) {
  return [zipf = ZipfLengths(options), period = options.period,
          longest = options.shapes](int64_t request) mutable {
    return request % period < period - period / 4 ? zipf.at(zipf.draw_rank()) : ++longest;
  };
}

TraceGenerator::Lengths draw_drifting(const TraceGeneratorOptions& options) {
  const int64_t step = std::max<int64_t>(1, options.shapes / 10);
  return [zipf = ZipfLengths(options), period = options.period, step](int64_t request) mutable {
    return zipf.at(zipf.draw_rank() + request / period * step);
  };
}

constexpr TraceGenerator kTraceGenerators[] = {
    {"zipf", "Independent requests, with a few shapes far more popular than the rest.", draw_zipf},
    {"loop", "Every shape in turn, over and over.", draw_loop},
    {"scan", "Zipf, but the last quarter of each period is shapes that never recur.", draw_scan},
    {"drifting", "Zipf, but after each period the most popular tenth become the least.",
     draw_drifting},
};

template <class Number>
void check_generator_option(std::string_view name, Number value, Number low, Number high) {
  const bool in_range = value >= low && value <= high;  // False for NaN.
  if (!in_range) refuse("{} must be from {} to {}, not {}", name, low, high, value);
}

}  // namespace

TraceGenerator::Lengths TraceGenerator::start(const TraceGeneratorOptions& options) const {
  check_generator_option<int64_t>("requests", options.requests, 1, kMaxGeneratedRequests);
  check_generator_option<int64_t>("shapes", options.shapes, 1, kMaxGeneratedShapes);
  check_generator_option<int64_t>("period", options.period, 1, kMaxGeneratedRequests);
  check_generator_option<double>("skew", options.skew, 0, kMaxSkew);
  return make(options);
}

Trace TraceGenerator::generate(const TraceGeneratorOptions& options) const {
  const Lengths length_of = start(options);
  Trace trace{{"length"}, std::vector<int64_t>(options.requests)};
  for (int64_t request = 0; request < options.requests; ++request) {
    trace.sizes[request] = length_of(request);
  }
  return trace;
}

std::span<const TraceGenerator> trace_generators() { return kTraceGenerators; }

const TraceGenerator& find_trace_generator(std::string_view name) {
  return find_by_name(trace_generators(), "generator", name);
}

}  // namespace assay
