#include "experiments/studies/experiment/trial_store.h"

#include "experiments/studies/command_line.h"
#include "experiments/studies/experiment/comparison_file.h"
#include "experiments/studies/experiment/digest.h"
#include "experiments/studies/free_space.h"
#include "experiments/studies/json_fields.h"

namespace assay {
namespace {

constexpr std::string_view kTrialsFolder = "trials";

bool is_there(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

}  // namespace

TrialStore::TrialStore(const std::filesystem::path& folder)
    : folder_(std::filesystem::absolute(folder)) {}

bool TrialStore::has_manifest() const { return is_there(folder_ / kManifestName); }

Manifest TrialStore::read_manifest() const {
  const std::filesystem::path path = folder_ / kManifestName;
  const Json json = load_result(path);
  return located_at(path.string(), [&] {
    Manifest manifest{read_result_header(json, "experiment"), {}, {}, {}};
    read_result_fields([&] {
      json.at("title").get_to(manifest.title);
      json.at("source").get_to(manifest.source);
      for (const Json& fields : json.at("trials")) {
        const Trial& trial = manifest.trials.emplace_back(read_trial_fields(fields));
        require_intact(trial.id.find('/') == std::string::npos, "a trial's id is a path");
      }
    });
    require_intact(manifest.provenance.inputs.size() == 1, "it names no experiment file");
    return manifest;
  });
}

void TrialStore::begin(const ExperimentPlan& plan) const {
  if (has_manifest()) read_manifest();
  std::error_code error;
  std::filesystem::create_directories(folder_ / kTrialsFolder, error);
  if (error) refuse("{}: cannot be written: {}", folder_.string(), error.message());
  require_room_for(path_of(plan.trials.front().trial));
  Json json = result_header("experiment", plan.provenance);
  json["title"] = plan.title;
  json["source"] = plan.source;
  for (const PlannedTrial& planned : plan.trials) json["trials"].push_back(to_json(planned.trial));
  save_result(folder_ / kManifestName, json);
}

std::string TrialStore::command_for(const Provenance& experiment) const {
  std::string command =
      fmt::format("assay run {} --out {}", shell_quoted(experiment.inputs.front().path),
                  shell_quoted(folder_.string()));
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
    const Json json = load_result(record.file);
    located_at(record.file.string(), [&] {
      record.provenance = read_result_header(json, "failure");
      read_result_fields([&] { json.at("message").get_to(record.message); });
    });
  } catch (const InputError& error) {
    record.status = TrialStatus::Damaged;
    record.message = fmt::format("{}. Move it away to run the trial again.", error.what());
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
  Json json = result_header("failure", provenance_of({.seed = trial.seed}));
  json["message"] = message;
  save_result(path_of(trial, kFailureSuffix), json);
}

void TrialStore::forget(const Trial& trial, std::string_view suffix) const {
  std::error_code ignored;
  std::filesystem::remove(path_of(trial, suffix), ignored);
}

TrialRecord read_trial_result(const std::filesystem::path& file, Trial trial) {
  const Json json = load_result(file);
  Digest digest = located_at(file.string(), [&] { return digest_of(json); });
  json.at("study").get_to(trial.command);
  return {std::move(trial),
          TrialStatus::Done,
          absolute(file),
          std::move(digest.finding),
          std::move(digest.provenance),
          std::move(digest.measures),
          !json.value("arrays", Json()).is_null()};
}

}  // namespace assay
