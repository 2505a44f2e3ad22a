#include "experiments/studies/experiment/measure.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "assay/precision/loss/loss_format.h"

namespace assay {
namespace {

constexpr auto kMeasureStyles = std::to_array<MeasureStyle>({
    {"nodes", "node count"},
    {"macs", "MAC count"},
    {"median_ms", "median time", " ms"},
    {"build_ms", "build time", " ms"},
    {"time_ms", "time", " ms"},
    {"speedup", "speed-up", "×"},
    {"bitops_ratio", "speed-up estimated from bitops", "×"},
    {"loss", "loss", "%", 100},
    {"fixed_rule_loss", "fixed rule's loss", "%", 100},
    {"int8_mac_share", "8-bit MACs", "%", 100},
    {"meets_criteria", "criteria met", "%", 100, true},
    {"total_ms", "time of all layers", " ms"},
    {"regret", "regret", "×"},
    {"predicted_regret", "cost model's regret", "×"},
    {"hints_rule_regret", "hints' regret", "×"},
    {"fixed_rule_regret", "fixed rule's regret", "×"},
    {"best_single_regret", "best single optimiser's regret", "×"},
    {"passes", "pass count"},
    {"objective", "objective"},
    {"converged", "converged", "%", 100, true},
    {"hit_percent", "hit rate", "%"},
    {"recommended_hit_percent", "recommended policy's hit rate", "%"},
    {"capacity", "recommended capacity"},
    {"fixed_rule_hit_percent", "LRU's hit rate", "%"},
    {"oracle_hit_percent", "Belady's hit rate", "%"},
    {"bucket_hit_percent", "hit rate with buckets", "%"},
    {"padding_percent", "padding", "%"},
    {"condition_number", "condition number"},
    {"worst_condition_number", "worst condition number"},
    {"sparsity", "sparsity", "%", 100},
    {"tensors", "tensors"},
    {"size", "elements"},
});

}  // namespace

MeasureStyle MeasureStyle::of(std::string_view name) {
  for (const MeasureStyle& style : kMeasureStyles) {
    if (style.name == name) return style;
  }
  return {name, name};
}

std::string MeasureStyle::format(double value) const {
  if (!std::isfinite(value)) return "not finite";
  // As in a finding's sentences.
  if (name.ends_with("loss")) return format_loss(value);
  const std::string number = unit == "×" && value < 10 ? fmt::format("{:.2f}", value)  //
                                                       : format_figure(value * scale);
  return number + std::string(unit);
}

std::string MeasureStyle::format(double value, double doubt) const {
  std::string centre = format(value);
  const double spread = doubt * scale;
  if (!(spread > 0)) return centre;
  // To the value's last decimal place, or to one significant figure if that would show none.
  const size_t point = centre.find('.');
  const size_t end = std::min(centre.find_first_not_of("0123456789", point + 1), centre.size());
  const int places = point == std::string::npos ? 0 : static_cast<int>(end - point - 1);
  const bool too_fine = spread < 0.5 * std::pow(10, -places) || centre[end] == 'e';
  return too_fine ? fmt::format("{} ± {:.1g}", centre, spread)
                  : fmt::format("{} ± {:.{}f}", centre, spread, places);
}

std::string format_figure(double value) {
  constexpr double kLeastWithExponent = 1e10;
  const double size = std::abs(value);
  if (size >= kLeastWithExponent || !std::isfinite(value)) return fmt::format("{:.3g}", value);
  if (size < 99.95 && value != std::round(value)) return fmt::format("{:#.3g}", value);
  std::string digits = fmt::format("{:.0f}", size);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return (value < 0 ? "-" : "") + digits;
}

}  // namespace assay
