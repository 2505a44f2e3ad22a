#include "experiments/studies/experiment/trial_process.h"

#include <unistd.h>

#include <csignal>
#include <cstring>

#include <array>
#include "assay/core/child_process.h"
#include "experiments/studies/result_paths.h"
#include "experiments/studies/sibling_program.h"

namespace assay {
namespace {

// What the paths of a trial's inputs, and of its outputs, start with.
std::array<std::string, 2> trial_prefixes(const std::filesystem::path& experiment_folder,
                                          const std::filesystem::path& result) {
  std::array prefixes{marked_prefix(experiment_folder), marked_prefix(result.parent_path())};
  // One may end with the other.
  if (prefixes[0].size() < prefixes[1].size()) std::swap(prefixes[0], prefixes[1]);
  return prefixes;
}

std::vector<std::string> trial_words(const PlannedTrial& planned,
                                     const std::filesystem::path& experiment_folder,
                                     const TrialStore& store) {
  const auto program = find_sibling_program("assay");
  if (!program) refuse("the assay command runs the trials, and is not installed or on the PATH");
  std::vector<std::string> words{*program, planned.trial.command};
  words.insert(words.end(), planned.arguments.begin(), planned.arguments.end());
  for (const auto& [flag, name] : planned.outputs) {
    const auto path = store.path_of(planned.trial, fmt::format("{}.{}", flag, name));
    words.push_back(fmt::format("--{}={}{}", flag, marked_prefix(path.parent_path()),
                                path.filename().string()));
  }
  const std::filesystem::path result = store.path_of(planned.trial);
  words.push_back("--save=" + marked_prefix(result.parent_path()) + result.filename().string());
  words.push_back(fmt::format("--{}={}", kExperimentFolderFlag, experiment_folder.string()));
  words.push_back(fmt::format("--{}={}", kParentFlag, getpid()));
  return words;
}

std::string cause_of_failure(const ChildOutcome& child) {
  constexpr std::string_view kOwnMessage = "assay: ";
  const std::string& line = child.last_error_line;
  if (line.starts_with(kOwnMessage)) return line.substr(kOwnMessage.size());

  constexpr int kKilledBySignal = 128;
  const int signal = child.status - kKilledBySignal;
  if (signal == SIGKILL) return "its process was killed, as happens when memory runs out";
  const char* name = sigdescr_np(signal);
  return fmt::format("its process ended with status {}{}{}{}", child.status,
                     name == nullptr ? "" : fmt::format(" ({})", name), line.empty() ? "" : ": ",
                     line);
}

}  // namespace

void make_trial_movable(Json& result, const std::filesystem::path& experiment_folder,
                        const std::filesystem::path& file) {
  cut_prefixes(result, trial_prefixes(experiment_folder, file));
  record_inputs_folder(result, file.parent_path(), experiment_folder);
}

void run_trial(const PlannedTrial& planned, const std::filesystem::path& experiment_folder,
               const TrialStore& store, const Monitor& monitor) {
  const Trial& trial = planned.trial;
  const auto record_failure = [&](const std::string& cause) {
    const auto prefixes = trial_prefixes(experiment_folder, store.path_of(trial));
    store.record_failure(trial, without_prefixes(cause, prefixes));
  };
  const ChildOutcome child = run_child(trial_words(planned, experiment_folder, store), "", monitor);
  if (child.status != 0) return record_failure(cause_of_failure(child));
  for (const InputFile& input : planned.inputs) {
    if (hash_of_input(input.path) == input.hash) continue;
    store.forget(trial, "json");
    return record_failure(input.path + " changed while the experiment ran: run it again");
  }
  store.forget(trial, TrialStore::kFailureSuffix);
}

}  // namespace assay
