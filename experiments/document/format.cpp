#include "experiments/document/format.h"

#include <fmt/format.h>

#include <array>

namespace assay {
namespace {

constexpr auto kNotFinite = "not finite";
constexpr double kRoundsToThousand = 999.5;

constexpr auto kMeasureStyles = std::to_array<MeasureStyle>({
    {"nodes", "node count"},
    {"macs", "MAC count"},
    {"median_ms", "median time"},
    {"build_ms", "build time"},
    {"time_ms", "time"},
    {"speedup", "speed-up", "×"},
    {"bitops_ratio", "speed-up estimated from bitops", "×"},
    {"loss", "loss", "%", 100},
    {"fixed_rule_loss", "fixed rule's loss", "%", 100},
    {"int8_mac_share", "8-bit MACs", "%", 100},
    {"meets_criteria", "criteria met", "%", 100, true},
    {"total_ms", "time of all layers"},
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
    {"file_bytes", "size of the export"},
    {"capacity_bytes", "recommended capacity"},
    {"fixed_rule_hit_percent", "LRU's hit rate", "%"},
    {"oracle_hit_percent", "Belady's hit rate", "%"},
    {"bucket_hit_percent", "hit rate with buckets", "%"},
    {"padding_percent", "padding", "%"},
    {"condition_number", "condition number"},
    {"worst_condition_number", "worst condition number"},
    {"sparsity", "sparsity", "%", 100},
    {"tensors", "tensor count"},
    {"size", "elements"},
});

}  // namespace

std::string format_number(double value) {
  constexpr double kLeastWithExponent = 1e10;
  const double size = std::abs(value);
  if (!std::isfinite(value)) return kNotFinite;
  if (size >= kLeastWithExponent) return fmt::format("{:.3g}", value);
  if (size < 99.95 && value != std::round(value)) return fmt::format("{:#.3g}", value);
  std::string digits = fmt::format("{:.0f}", size);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return (value < 0 ? "-" : "") + digits;
}

std::string format_percent(double share) {
  return std::isfinite(share) ? format_number(100 * share) + '%' : kNotFinite;
}

std::string format_ratio(double ratio) {
  if (!std::isfinite(ratio)) return kNotFinite;
  return (ratio < 100 ? fmt::format("{:.2f}", ratio) : format_number(ratio)) + "×";
}

std::string format_count(double count) {
  if (count < kRoundsToThousand || !std::isfinite(count)) return format_number(std::round(count));
  const char* unit = "kMGTPE";
  count /= 1000;
  for (; count >= kRoundsToThousand && unit[1] != '\0'; ++unit) count /= 1000;
  return fmt::format("{:.3g} {}", count, *unit);
}

std::string format_bytes(int64_t bytes) {
  auto amount = static_cast<double>(bytes);
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (amount < kRoundsToThousand) return fmt::format("{:.3g} {}", amount, unit);
    amount /= 1024;
  }
  return fmt::format("{:.3g} TiB", amount);
}

std::string plural(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_number(static_cast<double>(count)), noun,
                     count == 1 ? "" : "s");
}

std::string format_path(const std::filesystem::path& path) {
  return path.parent_path().filename() / path.filename();
}

std::string format_letter(size_t index) {
  constexpr size_t kLetters = 26;
  const char letter = static_cast<char>('A' + index % kLetters);
  return (index < kLetters ? "" : format_letter(index / kLetters - 1)) + letter;
}

MeasureStyle MeasureStyle::of(std::string_view name) {
  for (const MeasureStyle& style : kMeasureStyles) {
    if (style.name == name) return style;
  }
  return {name, name};
}

std::string MeasureStyle::format(double value) const {
  if (!std::isfinite(value)) return kNotFinite;
  if (counts_trials && (value == 0 || value == 1)) return value == 1 ? "yes" : "no";
  if (name.ends_with("loss")) return format_loss(value);
  if (name.ends_with("_ms")) return format_time(value);
  if (name.ends_with("_bytes")) return format_bytes(std::llround(value));
  return unit == "×" ? format_ratio(value) : format_number(value * scale) + std::string(unit);
}

std::string MeasureStyle::format(double value, double deviation) const {
  std::string centre = format(value);
  if (!(deviation > 0)) return centre;
  if (name.ends_with("_ms")) return centre + " ± " + format_time(deviation);
  const double spread = deviation * scale;
  // To the value's last decimal place, or to one significant figure if that would show none.
  const size_t point = centre.find('.');
  const size_t end = std::min(centre.find_first_not_of("0123456789", point + 1), centre.size());
  const int places = point == std::string::npos ? 0 : static_cast<int>(end - point - 1);
  const bool too_fine = spread < 0.5 * std::pow(10, -places) || centre[end] == 'e';
  return too_fine ? fmt::format("{} ± {:.1g}", centre, spread)
                  : fmt::format("{} ± {:.{}f}", centre, spread, places);
}

Cell measure_cell(std::string_view name, double value) {
  return {MeasureStyle::of(name).format(value), value};
}

}  // namespace assay
