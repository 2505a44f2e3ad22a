#include <algorithm>
#include <map>
#include <set>

#include "engine/formats/file.h"
#include "experiments/studies/experiment/comparison.h"
#include "experiments/studies/experiment/trial_store.h"
#include "experiments/studies/result_paths.h"

namespace assay {
namespace {

using NamedValues = std::map<std::string, std::string>;

// A role that a folder of problems fills many times counts as one input.
std::map<std::string, InputFile> inputs_by_role(const Provenance& provenance) {
  std::map<std::string, InputFile> inputs;
  for (const InputFile& input : provenance.inputs) {
    const auto [known, is_new] = inputs.try_emplace(input.role, input);
    if (is_new) continue;
    known->second.path = std::filesystem::path(input.path).parent_path();
    known->second.hash = content_hash(known->second.hash + input.hash);
  }
  return inputs;
}

// For each hash, the shortest of these that no other has: its file's name, its path, and its name
// with the end of the hash.
NamedValues input_labels(const std::vector<TrialRecord*>& records) {
  constexpr size_t kHashDigits = 6;
  NamedValues paths;
  for (const TrialRecord* record : records) {
    for (const auto& [role, input] : inputs_by_role(record->provenance)) {
      paths.try_emplace(input.hash, input.path);
    }
  }
  const auto name_of = [](const std::string& path) {
    return std::filesystem::path(path).filename().string();
  };
  std::map<std::string, int> uses;
  for (const auto& [hash, path] : paths) {
    for (const std::string& label : std::set{path, name_of(path)}) ++uses[label];
  }
  NamedValues labels;
  for (const auto& [hash, path] : paths) {
    std::string& label = labels[hash] = uses[name_of(path)] == 1 ? name_of(path) : path;
    if (uses[label] == 1) continue;
    label = name_of(path) + '#' + hash.substr(hash.size() - std::min(hash.size(), kHashDigits));
  }
  return labels;
}

void tell_apart(const std::vector<TrialRecord*>& records) {
  const NamedValues labels = input_labels(records);
  std::vector<NamedValues> described;
  std::set<std::string> keys;
  for (const TrialRecord* record : records) {
    const Provenance& origin = record->provenance;
    NamedValues& values = described.emplace_back(origin.options);
    for (const auto& [role, input] : inputs_by_role(origin)) values[role] = labels.at(input.hash);
    for (const auto& [key, value] : values) keys.insert(key);
  }
  for (const std::string& key : keys) {
    const auto agrees = [&](NamedValues& values) { return values[key] == described.front()[key]; };
    if (std::ranges::all_of(described, agrees)) continue;
    for (size_t i = 0; i < records.size(); ++i) {
      const std::string& value = described[i][key];
      records[i]->trial.settings.emplace_back(key, value.empty() ? "none" : value);
    }
  }
  std::map<std::tuple<Settings, uint64_t, std::string>, int64_t> repeats;
  for (TrialRecord* record : records) {
    if (record->status != TrialStatus::Done) continue;
    Trial& trial = record->trial;
    trial.repeat = ++repeats[{trial.settings, trial.seed, record->machine()}];
  }
}

}  // namespace

std::vector<TrialRecord> read_saved_results(std::span<const std::filesystem::path> files,
                                            const std::filesystem::path& base,
                                            const Monitor& monitor) {
  std::vector<TrialRecord> records;
  NamedValues first_with_hash;
  for (const std::filesystem::path& file : files) {
    monitor.report("Reading results", static_cast<double>(records.size()) / files.size());
    TrialRecord& record = records.emplace_back(read_trial_result(file));
    record.trial.id = path_seen_from(base, file);
    record.trial.study = record.trial.command;
    record.trial.seed = record.provenance.seed;
    const auto [first, is_new] =
        first_with_hash.try_emplace(content_hash(read_file(file)), record.trial.id);
    if (is_new) continue;
    record.status = TrialStatus::Duplicate;
    record.message = "it is the same as " + first->second;
    record.measures.clear();
  }
  std::map<std::string, std::vector<TrialRecord*>> studies;
  for (TrialRecord& record : records) studies[record.trial.command].push_back(&record);
  for (const auto& [command, members] : studies) tell_apart(members);
  return records;
}

}  // namespace assay
