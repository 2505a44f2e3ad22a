#pragma once

#include <string>
#include <vector>

#include "experiments/studies/experiment/trial.h"

namespace assay {

/// Many results side by side: an experiment's trials, or results that were saved one by one.
struct Comparison {
  std::string study{};  ///< The command that made it: "run" or "report".
  Provenance provenance{};
  std::string title{};
  std::string source{};                 ///< The experiment file's text, if there is just one.
  std::vector<std::string> commands{};  ///< Shell commands that give it again.
  std::vector<TrialRecord> trials{};
  std::vector<std::string> notes{};
  /// The folder that its commands and paths start from, if not the current one. It is not stored.
  std::filesystem::path base{};

  int64_t count(TrialStatus status) const;
};

/// How one measure varies over seeds and repeats.
struct Spread {
  std::string item;
  std::string name;
  std::vector<double> values;

  double mean() const;
  /// The sample's standard deviation; 0 for one value.
  double deviation() const;
  /// Such as "1.25 ms ± 0.03". Values that are all the same have no "±".
  std::string format() const;
};

/// The finished trials of one setting on one machine. Nothing else is ever pooled.
struct TrialGroup {
  Settings settings;
  size_t machine = 0;           ///< Indexes its study's machines.
  std::vector<size_t> trials;   ///< Indexes into the comparison's.
  std::vector<Spread> spreads;  ///< In the order of the trials' measures.

  /// Null if there is none.
  const Spread* find(std::string_view name, std::string_view item = "") const;
};

struct StudySummary {
  std::string name;
  std::string command;
  std::vector<std::string> machines;
  std::vector<TrialGroup> groups;  ///< A setting's machines follow one another.

  /// The names of the measures of whole results, or else of their items, each once.
  std::vector<std::string> measure_names(bool of_items = false) const;
  /// The group's settings, and with several machines, the letter of its own.
  std::string label_of(const TrialGroup& group) const;
};

/// One for each study that has a finished trial.
std::vector<StudySummary> summarize(const Comparison& comparison);

/// "A", "B" and so on.
std::string machine_letter(size_t machine);

}  // namespace assay
