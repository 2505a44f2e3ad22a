#include "experiments/studies/experiment/trial_process.h"

#include <unistd.h>

#include <csignal>
#include <cstring>

#include "assay/core/child_process.h"
#include "experiments/studies/sibling_program.h"

namespace assay {
namespace {

std::vector<std::string> trial_words(const PlannedTrial& planned, const TrialStore& store) {
  const auto program = find_sibling_program("assay");
  if (!program) refuse("the assay command runs the trials, and is not installed or on the PATH");
  std::vector<std::string> words{*program, planned.trial.command};
  words.insert(words.end(), planned.arguments.begin(), planned.arguments.end());
  for (const auto& [flag, name] : planned.outputs) {
    const auto path = store.path_of(planned.trial, fmt::format("{}.{}", flag, name));
    words.push_back(fmt::format("--{}={}", flag, path.string()));
  }
  words.push_back("--save=" + store.path_of(planned.trial).string());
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

void run_trial(const PlannedTrial& planned, const TrialStore& store, const Monitor& monitor) {
  const Trial& trial = planned.trial;
  const ChildOutcome child = run_child(trial_words(planned, store), "", monitor);
  if (child.status != 0) return store.record_failure(trial, cause_of_failure(child));
  for (const InputFile& input : planned.inputs) {
    if (hash_of_input(input.path) == input.hash) continue;
    store.forget(trial, "json");
    return store.record_failure(trial,
                                input.path + " changed while the experiment ran: run it again");
  }
  store.forget(trial, TrialStore::kFailureSuffix);
}

}  // namespace assay
