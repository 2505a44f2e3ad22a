#include "experiments/studies/experiment/experiment_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "assay/onnx/import.h"
#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "engine/skeleton/preprocessor_config.h"
#include "experiments/studies/experiment/experiment_file.h"
#include "experiments/studies/result_paths.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

// 64 bits, so that the most trials collide less than once in a billion experiments.
constexpr size_t kIdDigits = 16;

std::string hash_of_model(const fs::path& path) {
  const std::string hash = outline_onnx(path).hash;
  // Images follow the config beside a model, so another config makes another trial.
  const fs::path config = find_preprocessor_config(path);
  return config.empty() ? hash : content_hash(hash + file_hash(config));
}

std::string hash_of_file(const fs::path& path) {
  try {
    // A plan has the hash of its arrays, so they need only be listed.
    if (extension_of(path) == ".json") list_input(arrays_path(path));
    return extension_of(path) == ".onnx" ? hash_of_model(path) : file_hash(path);
  } catch (const InputError&) {
    return "broken";  // Its trials fail, and say why.
  }
}

// A link keeps its own name, since its target may have no extension.
fs::path resolved_path(const fs::path& path) {
  const fs::path whole = fs::absolute(path);
  return fs::is_directory(whole) ? fs::canonical(whole)
                                 : fs::weakly_canonical(whole.parent_path()) / whole.filename();
}

// Paths are shortened to their file names where that still tells them apart.
std::string label_of_choice(const StudyOption& option, const std::vector<std::string>& choice) {
  if (option.flag.type == OptionSpec::Type::Input) {
    const auto name_of = [](const auto& each) { return fs::path(each.front()).filename(); };
    const fs::path name = name_of(choice);
    if (!name.empty() && std::ranges::count(option.choices, name, name_of) == 1) return name;
  }
  return choice.empty() ? "none" : fmt::format("{}", fmt::join(choice, ","));
}

class TrialPlanner {
 public:
  TrialPlanner(fs::path folder, const Monitor& monitor)
      : folder_(std::move(folder)), monitor_(monitor) {}

  void add_study(const StudyBlock& study, std::vector<PlannedTrial>& trials) {
    double settings = 1;
    for (const StudyOption& option : study.options) settings *= option.choices.size();
    if (trials.size() + settings * study.seeds.size() * study.repeats > kMostTrials) {
      refuse("line {}: with this study there are more than {} trials", study.line, kMostTrials);
    }
    for (int64_t index = 0; index < static_cast<int64_t>(settings); ++index) {
      monitor_.check();
      add_setting(study, index, static_cast<int64_t>(settings), trials);
    }
  }

 private:
  // A trial but for its seed and repeat, and what identifies it, whatever the order of its keys.
  struct Draft {
    PlannedTrial planned;
    std::vector<std::string> positional{};
    std::map<std::string, std::string> identity{};
    Arguments arguments{};
  };

  InputFile input_of(const StudyOption& option, const std::string& written) {
    std::error_code missing;
    if (!fs::exists(folder_ / written, missing)) {
      refuse("line {}: {}: no such file or folder (paths start from {})", option.line, written,
             folder_.string());
    }
    const fs::path path = resolved_path(folder_ / written);
    const auto [known, is_new] = hashes_.try_emplace(path);
    if (is_new) {
      monitor_.report("Reading " + path.filename().string(), 0);
      known->second = hash_of_input(path);
    }
    const bool is_absolute = fs::path(written).is_absolute();
    return {option.flag.name, is_absolute ? written : marked_prefix(folder_) + written,
            known->second};
  }

  void add_value(const StudyOption& option, std::string value, Draft& draft) {
    const OptionSpec& flag = option.flag;
    std::string identity = value;
    if (flag.type == OptionSpec::Type::Switch && value == "false") return;
    if (flag.type == OptionSpec::Type::Input) {
      const InputFile& input = draft.planned.inputs.emplace_back(input_of(option, value));
      value = input.path;
      identity = resolved_path(value).filename().string() + input.hash;
    }
    // Stored trials, which were all measured afresh, have ids without it.
    if (flag.name != "remeasure" || option.in_grid) draft.identity[flag.name] += identity + '\0';
    draft.arguments[flag.name].push_back(value);
    if (flag.type == OptionSpec::Type::Output) {
      if (value.find('/') != std::string::npos) {
        refuse("line {}: give only a name: each trial writes it beside its result", option.line);
      }
      draft.planned.outputs.emplace_back(flag.name, value);
    } else if (flag.is_positional) {
      draft.positional.push_back(value);
    } else {
      const bool bare = flag.type == OptionSpec::Type::Switch;
      draft.planned.arguments.push_back("--" + flag.name + (bare ? "" : '=' + value));
    }
  }

  // The parser's messages name a flag, which gives the line.
  static void check_draft(const StudyBlock& study, const Draft& draft) {
    try {
      StudyOptions(*study.command).parse(draft.arguments);
    } catch (const InputError& error) {
      const std::string message = error.what();
      const auto culprit = std::ranges::find_if(study.options, [&](const StudyOption& option) {
        return message.find("--" + option.flag.name + ' ') != std::string::npos ||
               message.find("--" + option.flag.name + ':') != std::string::npos;
      });
      refuse("line {}: {}", culprit == study.options.end() ? study.line : culprit->line, message);
    }
  }

  void add_setting(const StudyBlock& study, int64_t index, int64_t stride,
                   std::vector<PlannedTrial>& trials) {
    Draft draft{{{"", study.name, study.command->name, {}}, {}, {}, {}}};
    for (const StudyOption& option : study.options) {
      stride /= std::ssize(option.choices);
      const auto& choice = option.choices[index / stride % option.choices.size()];
      for (const std::string& value : choice) add_value(option, value, draft);
      if (!option.in_grid) continue;
      draft.planned.trial.settings.emplace_back(option.flag.name, label_of_choice(option, choice));
    }
    Words& arguments = draft.planned.arguments;
    arguments.insert(arguments.begin(), draft.positional.begin(), draft.positional.end());
    check_draft(study, draft);
    std::string identity;
    for (const auto& [flag, values] : draft.identity)
      identity += fmt::format("{}={}\n", flag, values);
    for (const uint64_t seed : study.seeds) {
      for (int64_t repeat = 1; repeat <= study.repeats; ++repeat) {
        const std::string hash = content_hash(fmt::format("{}{} {}", identity, seed, repeat));
        PlannedTrial& planned = trials.emplace_back(draft.planned);
        planned.trial.id = study.command->name + '-' + hash.substr(hash.size() - kIdDigits);
        planned.trial.seed = seed;
        planned.trial.repeat = repeat;
        planned.arguments.push_back(fmt::format("--seed={}", seed));
      }
    }
  }

  fs::path folder_;
  const Monitor& monitor_;
  std::map<fs::path, std::string> hashes_;
};

}  // namespace

ExperimentPlan plan_experiment(const fs::path& path, const RunOptions& run,
                               const Monitor& monitor) {
  ExperimentPlan plan;
  plan.provenance = provenance_of(run);
  auto& flags = plan.provenance.options;
  if (run.threads > 0) flags["threads"] = std::to_string(run.threads);
  if (run.isa) flags["isa"] = kIsaNames.name(*run.isa);
  if (run.seed != RunOptions().seed) flags["seed"] = std::to_string(run.seed);
  plan.source = read_file(path);
  plan.provenance.inputs = {{"experiment", resolved_path(path), content_hash(plan.source)}};
  located_at(path.string(), [&] {
    const ExperimentFile file = parse_experiment(plan.source, run);
    plan.title = file.title.empty() ? path.stem().string() : file.title;
    TrialPlanner planner(plan.folder(), monitor);
    for (const StudyBlock& study : file.studies) planner.add_study(study, plan.trials);
  });
  return plan;
}

std::string hash_of_input(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return hash_of_file(path);
  std::set<fs::path> files;
  for (const auto& entry : fs::directory_iterator(path, ignored)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    // The experiment file and its report may lie among its inputs, and are none of them.
    const std::string extension = extension_of(entry);
    const bool experiment = extension == ".toml" || extension == ".html" || extension == ".pdf";
    if (entry.is_regular_file(ignored) && !hidden && !experiment) files.insert(entry.path());
  }
  std::string listing;
  for (const fs::path& file : files) listing += file.filename().string() + hash_of_file(file);
  return content_hash(listing);
}

}  // namespace assay
