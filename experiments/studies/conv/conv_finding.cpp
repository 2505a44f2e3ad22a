#include "experiments/studies/conv/conv_finding.h"

#include <fmt/format.h>

#include <algorithm>

namespace assay {
namespace {

// Less than this is within the noise of timing.
constexpr double kRegretWorthNaming = 1.05;

}  // namespace

std::string conv_finding(const ConvResult& result) {
  std::map<ConvolutionAlgorithm, int> wins;
  const ConvLayer* worst = nullptr;
  for (const ConvLayer& layer : result.layers) {
    if (layer.chosen() == nullptr) continue;
    ++wins[layer.chosen()->method.algorithm];
    if (worst == nullptr ||
        layer.regret(ConvChooser::FixedRule) > worst->regret(ConvChooser::FixedRule)) {
      worst = &layer;
    }
  }
  if (worst == nullptr) return {};
  std::vector<std::string> counts;
  counts.reserve(wins.size());
  for (const auto& [algorithm, count] : wins) {
    const char* noun = count == 1 ? " layer" : " layers";
    counts.push_back(fmt::format("{} on {}{}", kConvolutionAlgorithmNames.name(algorithm), count,
                                 counts.empty() ? noun : ""));
  }
  const std::string fastest = fmt::format("Fastest: {}.", fmt::join(counts, ", "));
  const double regret = worst->regret(ConvChooser::FixedRule);
  if (regret < kRegretWorthNaming) return fastest + " The fixed rule does about as well on each.";
  return fmt::format("{} The fixed rule loses most on {}, where {} takes {:.2f}× the time of {}.",
                     fastest, worst->name,
                     describe_method(worst->picks.at(ConvChooser::FixedRule).method), regret,
                     describe_method(worst->chosen()->method));
}

std::string roofline_caveat(const ConvResult& result) {
  if (is_quantized(result.scheme)) {
    return fmt::format(
        "GFLOP/s counts the plain sum's operations, and the roof is that of fp32 and main memory, "
        "so {} or data in the caches can pass it.",
        kSchemeNames.name(result.scheme));
  }
  return "GFLOP/s counts the plain sum's operations, so Winograd and FFT, which do fewer, can pass "
         "the roof. So can a layer whose data stays in the caches.";
}

std::string records_note(const ConvResult& result) {
  const auto recorded = std::ranges::count_if(result.layers, &ConvLayer::recorded);
  if (recorded == 0) return result.hints_recorded ? "The hints are from an earlier run." : "";
  if (recorded == std::ssize(result.layers)) return "The timings are from an earlier run.";
  return fmt::format("The timings of {} of the layers are from an earlier run.", recorded);
}

}  // namespace assay
