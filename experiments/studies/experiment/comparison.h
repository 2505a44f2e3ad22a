#pragma once

#include <string>
#include <vector>

#include "experiments/studies/experiment/trial.h"
#include "experiments/studies/study.h"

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
  std::optional<int64_t> trials_run{};  ///< By the command that has just made it. It is not stored.

  int64_t count(TrialStatus status) const;
  /// Whether it is just one result that was saved on its own.
  bool is_lone_result() const;
};

/// How one measure varies over seeds and repeats.
struct Spread {
  std::string item;
  std::string name;
  std::vector<double> values;

  double mean() const;
  /// The sample's standard deviation; 0 for one value.
  double deviation() const;
  /// Such as "67.1% ± 0.3". Values that are all the same have no "±".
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

/// How many trials are done, and the range of each study's first measure.
std::string comparison_finding(const Comparison& comparison);

/// A row for each group, with the mean and standard deviation of each measure.
Table summary_table(const StudySummary& study);

/// The same for each layer, policy, optimiser or tensor of each group.
Table item_table(const StudySummary& study);

/// Reads results that were saved one by one as trials. Each command's results form a study, whose
/// settings are the inputs and options in which they differ. Results that agree in those and in
/// their seed are repeats, and a copy of a file is a duplicate. A trial's id is its file, as seen
/// from `base`. Throws InputError and Cancelled.
std::vector<TrialRecord> read_saved_results(std::span<const std::filesystem::path> files,
                                            const std::filesystem::path& base,
                                            const Monitor& monitor);

/// Gathers saved results, folders of them, and folders that `assay run` wrote. Folders of one
/// experiment are merged as its shards. A saved comparison is taken as it is, and only alone.
/// `base` is as in a Comparison. Throws InputError and Cancelled.
Comparison compare_results(std::span<const std::filesystem::path> paths,
                           const Monitor& monitor = {}, const std::filesystem::path& base = {});

void fields(Fields& f, Comparison& comparison);

/// In full it reads some trials' files, for their figures. One that has gone gets a note instead.
void describe(Document& document, const Comparison& comparison);

}  // namespace assay
