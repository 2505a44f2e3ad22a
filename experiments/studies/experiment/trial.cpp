#include "experiments/studies/experiment/trial.h"

#include <algorithm>

namespace assay {

std::string TrialRecord::machine() const {
  const auto varies = [&](std::string_view key) {
    return std::ranges::count(trial.settings, key, &Settings::value_type::first) > 0;
  };
  std::string text = provenance.cpu;
  if (text.empty()) return text;
  if (!varies("isa")) text += ", " + provenance.isa;
  if (varies("threads")) return text;
  return fmt::format("{}, {} thread{}", text, provenance.threads,
                     provenance.threads == 1 ? "" : "s");
}

std::string format_settings(const Settings& settings) {
  std::string text;
  for (const auto& [key, value] : settings) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", key, value);
  }
  return text;
}

std::string describe_trial(const Trial& trial) {
  return fmt::format("{} ({}{}seed {}{})", trial.study, format_settings(trial.settings),
                     trial.settings.empty() ? "" : ", ", trial.seed,
                     trial.repeat > 1 ? fmt::format(", repeat {}", trial.repeat) : "");
}

}  // namespace assay
