#include "experiments/studies/experiment/trial.h"

#include <algorithm>

#include "experiments/document/format.h"

namespace assay {

std::string TrialRecord::machine() const {
  const auto varies = [&](std::string_view key) {
    return std::ranges::count(trial.settings, key, &Settings::value_type::first) > 0;
  };
  std::string text = provenance.cpu;
  if (text.empty()) return text;
  if (!varies("isa")) text += ", " + provenance.isa;
  return varies("threads") ? text : text + ", " + plural(provenance.threads, "thread");
}

void settings_field(Fields& f, Settings& settings) {
  const auto get = [&] {
    Json object = Json::object();
    for (const auto& [key, value] : settings) object[key] = value;
    return object;
  };
  const auto set = [&](const Json& object) {
    for (const auto& setting : object.items()) {
      if (!setting.value().is_string()) refuse("a setting is no text");
      settings.emplace_back(setting.key(), setting.value().get<std::string>());
    }
  };
  f.converted("settings", get, set, "What tells it from the others of its study");
}

void fields(Fields& f, Trial& trial) {
  f.add("id", trial.id,
        "Its command and a hash of all that its result depends on, or a saved result's file");
  f.add("name", trial.study, "Of its study in the experiment");
  f.add("command", trial.command, "Such as `precision`");
  settings_field(f, trial.settings);
  f.add("seed", trial.seed, "Of its random choices");
  f.add("repeat", trial.repeat, "From 1");
}

std::string format_settings(const Settings& settings) {
  const auto assignment = [](const auto& setting) { return setting.first + '=' + setting.second; };
  return fmt::to_string(fmt::join(names_in(settings, assignment), ", "));
}

std::string describe_trial(const Trial& trial) {
  return fmt::format("{} ({}{}seed {}{})", trial.study, format_settings(trial.settings),
                     trial.settings.empty() ? "" : ", ", trial.seed,
                     trial.repeat > 1 ? fmt::format(", repeat {}", trial.repeat) : "");
}

}  // namespace assay
