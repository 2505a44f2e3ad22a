#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "assay/core/enum_names.h"
#include "experiments/document/document.h"
#include "experiments/studies/provenance.h"

namespace assay {

/// Keys and values that tell a trial from the others of its study.
using Settings = std::vector<std::pair<std::string, std::string>>;

/// One run of one command.
struct Trial {
  /// The command's name and a hash of all that the result depends on: the options, the inputs'
  /// names and contents, the seed and the repeat.
  std::string id;
  std::string study;  ///< Its name in the experiment.
  std::string command;
  Settings settings;
  uint64_t seed = 1;
  int64_t repeat = 1;  ///< From 1.

  bool operator==(const Trial&) const = default;
};

enum class TrialStatus {
  Done,
  Failed,
  Missing,
  Damaged,    ///< Its file cannot be read, and is left as it is.
  Duplicate,  ///< Another record has the same trial from the same machine, and counts instead.
};

inline constexpr EnumNames<TrialStatus, 5> kTrialStatusNames{
    "status",
    {{{TrialStatus::Done, "done"},
      {TrialStatus::Failed, "failed"},
      {TrialStatus::Missing, "missing"},
      {TrialStatus::Damaged, "damaged"},
      {TrialStatus::Duplicate, "duplicate"}}}};

inline const auto& names_of(TrialStatus /*value*/) { return kTrialStatusNames; }

/// A trial, and what became of it.
struct TrialRecord {
  Trial trial;
  TrialStatus status = TrialStatus::Missing;
  std::filesystem::path file{};  ///< Its result, or the record of its failure.
  std::string message{};         ///< Its finding, or what went wrong.
  Provenance provenance{};
  std::vector<Measure> measures{};
  bool has_arrays = false;  ///< Its result says that an .npz file goes with it.

  /// The CPU, with the vector path and threads unless they are among the settings.
  std::string machine() const;
};

void fields(Fields& f, Trial& trial);

/// An object that keeps their order.
void settings_field(Fields& f, Settings& settings);

/// Such as "trace=zipf.csv, capacity=8".
std::string format_settings(const Settings& settings);

/// Such as "policies (trace=zipf.csv, seed 2, repeat 3)".
std::string describe_trial(const Trial& trial);

}  // namespace assay
