#include "experiments/studies/experiment/trial_store.h"

#include <algorithm>
#include <array>
#include <set>

#include "engine/core/child_process.h"
#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "experiments/document/format.h"
#include "experiments/studies/result_paths.h"
#include "experiments/studies/study.h"

namespace assay {
namespace {

constexpr std::string_view kTrialsFolder = "trials";
constexpr std::string_view kManifestsFolder = "manifests";

bool is_there(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

// In the order of their names. Hidden ones are drafts.
std::set<std::filesystem::path> json_files_in(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && entry.path().extension() == ".json") files.insert(entry.path());
  }
  return files;
}

bool lists_trials_of(const Manifest& whole, const Manifest& part) {
  std::set<std::string_view> ids;
  for (const Trial& trial : whole.trials) ids.insert(trial.id);
  return std::ranges::all_of(part.trials, [&](const Trial& each) { return ids.contains(each.id); });
}

// The store reads its own records, and then replaces them. Nothing else may.
void update_record(const std::filesystem::path& path, const Json& json) {
  unlist_input(path);
  save_result(path, json);
  list_input(path);
}

struct Failure {
  Provenance provenance;
  std::string message;
};

void fields(Fields& f, Failure& failure) {
  header_fields(f, "failure", failure.provenance);
  f.add("message", failure.message, "What went wrong");
}

}  // namespace

void fields(Fields& f, Manifest& manifest) {
  const auto is_path = [](const std::string& id) { return id.find('/') != std::string::npos; };
  header_fields(f, "experiment", manifest.provenance);
  f.add("id", manifest.id, "Tells it from other experiments in the folder", MayBeMissing);
  f.add("title", manifest.title, "The experiment's");
  f.add("source", manifest.source, "The experiment file's text");
  f.add("trials", manifest.trials, "All that it asks for");
  f.require([&] { return manifest.provenance.inputs.size() == 1; }, "it names no experiment file");
  f.require([&] { return !is_path(manifest.id); }, "its id is a path");
  f.require([&] { return std::ranges::none_of(manifest.trials, is_path, &Trial::id); },
            "a trial's id is a path");
}

TrialStore::TrialStore(const std::filesystem::path& folder, std::filesystem::path base)
    : folder_(std::filesystem::absolute(folder)),
      base_(std::move(base)),
      shown_folder_(path_seen_from(base_, folder)) {}

bool TrialStore::has_manifest() const { return is_there(folder_ / kManifestName); }

std::filesystem::path TrialStore::manifest_path(const std::string& id) const {
  return folder_ / kManifestsFolder / (id + ".json");
}

// A hash of where its file is from here, which holds when the two are moved together.
std::string TrialStore::experiment_id(const Provenance& experiment) const {
  constexpr size_t kDigits = 16;
  const std::string hash =
      content_hash(path_seen_from(folder_, experiment.inputs.front().path).string());
  return hash.substr(hash.size() - kDigits);
}

Manifest TrialStore::read_manifest(const std::filesystem::path& path) const {
  auto manifest = load_as<Manifest>(path);
  if (manifest.id.empty()) manifest.id = experiment_id(manifest.provenance);
  return manifest;
}

std::vector<Manifest> TrialStore::read_manifests() const {
  std::vector<Manifest> manifests{read_manifest(folder_ / kManifestName)};
  for (const std::filesystem::path& path : json_files_in(folder_ / kManifestsFolder)) {
    Manifest other = read_manifest(path);
    // An experiment file that has been renamed or moved comes back under a new id.
    const auto covers_it = [&](const Manifest& known) {
      return known.id == other.id || lists_trials_of(known, other);
    };
    if (std::ranges::none_of(manifests, covers_it)) manifests.push_back(std::move(other));
  }
  return manifests;
}

std::vector<std::string> TrialStore::notes_on_unlisted_trials(
    std::span<const Manifest> manifests) const {
  std::set<std::filesystem::path> files = json_files_in(folder_ / kTrialsFolder);
  // ID.FLAG.NAME is a file that a trial wrote.
  std::erase_if(files, [](const auto& file) { return file.stem().has_extension(); });
  for (const std::filesystem::path& file : files) list_input(file);
  for (const Manifest& manifest : manifests) {
    for (const Trial& trial : manifest.trials) files.erase(path_of(trial));
  }
  if (files.empty()) return {};
  return {fmt::format(
      "The folder also holds {} with other options or inputs. To compare all that it holds: "
      "assay report {}",
      plural(std::ssize(files), "finished trial"),
      shell_quoted((shown_folder_ / kTrialsFolder).string()))};
}

std::vector<std::string> TrialStore::notes_on_other_trials(const ExperimentPlan& plan) const {
  std::array<Manifest, 1> own{};
  for (const PlannedTrial& planned : plan.trials) own[0].trials.push_back(planned.trial);
  return notes_on_unlisted_trials(own);
}

void TrialStore::begin(const ExperimentPlan& plan) const {
  const std::filesystem::path latest = folder_ / kManifestName;
  const std::string id = experiment_id(plan.provenance);
  const std::string latest_id = has_manifest() ? read_manifests().front().id : id;
  for (const std::string_view part : {kTrialsFolder, kManifestsFolder}) {
    std::error_code error;
    std::filesystem::create_directories(folder_ / part, error);
    if (error) refuse("{}: cannot be written: {}", folder_.string(), error.message());
  }
  require_room_for(path_of(plan.trials.front().trial));
  // A folder from Assay 0.1 has only the latest manifest.
  if (latest_id != id && !is_there(manifest_path(latest_id))) {
    update_record(manifest_path(latest_id), load_result_to_show(latest));
  }
  Manifest manifest{plan.provenance, plan.title, plan.source, {}, id};
  std::string& file = manifest.provenance.inputs.front().path;
  file = std::filesystem::path(file).filename();
  for (const PlannedTrial& planned : plan.trials) manifest.trials.push_back(planned.trial);
  const Json json = to_json(manifest);
  // Each experiment has a file of its own, so that two that start together lose nothing.
  for (const std::filesystem::path& path : {manifest_path(id), latest}) {
    Json placed = json;
    record_inputs_folder(placed, path.parent_path(), plan.folder());
    update_record(path, placed);
  }
}

std::string TrialStore::command_for(const Provenance& experiment) const {
  const std::filesystem::path file = path_seen_from(base_, experiment.inputs.front().path);
  std::string command = fmt::format("assay run {} --out {}", shell_quoted(file.string()),
                                    shell_quoted(shown_folder_.string()));
  for (const auto& [flag, value] : experiment.options) {
    command += fmt::format(" {} {}", shell_quoted("--" + flag), shell_quoted(value));
  }
  return command;
}

std::filesystem::path TrialStore::path_of(const Trial& trial, std::string_view suffix) const {
  return folder_ / kTrialsFolder / fmt::format("{}.{}", trial.id, suffix);
}

TrialRecord TrialStore::read(const Trial& trial) const {
  TrialRecord record{trial, TrialStatus::Failed, path_of(trial)};
  try {
    if (is_there(record.file)) return read_trial_result(record.file, trial);
    record.file = path_of(trial, kFailureSuffix);
    if (!is_there(record.file)) return {trial};
    auto [provenance, message] = load_as<Failure>(record.file);
    record.provenance = std::move(provenance);
    record.message = std::move(message);
  } catch (const InputError& error) {
    record.status = TrialStatus::Damaged;
    const std::array prefixes{(folder_ / "").string()};
    record.message =
        without_prefixes(error.what(), prefixes) + ". Move it away to run the trial again.";
  }
  return record;
}

TrialRecord TrialStore::read_to_resume(const Trial& trial) const {
  TrialRecord record = read(trial);
  if (record.has_arrays && !is_there(path_of(trial, "npz"))) return {trial};
  return record;
}

void TrialStore::record_failure(const Trial& trial, const std::string& message) const {
  require_room_for(path_of(trial, kFailureSuffix));
  update_record(path_of(trial, kFailureSuffix),
                to_json(Failure{provenance_of({.seed = trial.seed}), message}));
}

void TrialStore::forget(const Trial& trial, std::string_view suffix) const {
  std::error_code ignored;
  std::filesystem::remove(path_of(trial, suffix), ignored);
}

TrialRecord read_trial_result(const std::filesystem::path& file, Trial trial) {
  const StoredResult stored{load_result_to_show(file)};
  const Outcome outcome = located_at(file.string(), [&] { return open_result(stored); });
  if (!find_study(outcome.study()).is_trial) {
    refuse(R"({}: this holds no study's result, but a "{}")", file.string(), outcome.study());
  }
  Document document = outcome.document(Detail::Brief);
  trial.command = outcome.study();
  TrialRecord record{std::move(trial),
                     TrialStatus::Done,
                     absolute(file),
                     std::move(document.finding),
                     outcome.provenance(),
                     std::move(document.measures),
                     !stored.json.value("arrays", Json()).is_null()};
  if (!document.timed_on.empty()) record.provenance.cpu = document.timed_on;
  return record;
}

}  // namespace assay
