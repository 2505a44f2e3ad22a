#include "experiments/studies/study.h"

#include <algorithm>
#include <set>

#include "engine/core/child_process.h"
#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "experiments/document/format.h"
#include "experiments/studies/report_file.h"
#include "experiments/studies/result_paths.h"

namespace assay {
namespace {

constexpr size_t kMostKeyFigures = 4;

// Also true of an array file in a folder of samples, which is read as one of them.
bool names_same_file(const std::filesystem::path& output, const std::filesystem::path& other) {
  std::error_code ignored;
  const auto resolved = [&](const std::filesystem::path& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
  };
  const bool is_array = extension_of(output) == ".npz" || extension_of(output) == ".npy";
  return resolved(output) == resolved(other) ||
         (is_array && std::filesystem::equivalent(resolved(output).parent_path(), other, ignored));
}

// Before any work is done. The file is then announced, so that the run stops if it comes to read
// it.
void check_output(const OptionList& list, const Arguments& arguments, const std::string& name,
                  const std::filesystem::path& path) {
  const std::filesystem::path folder = absolute(path).parent_path() / "";
  bool is_in_new_folder = false;
  std::error_code ignored;
  for (const auto& [other_name, words] : arguments) {
    const OptionSpec& other = *list.find(other_name);
    for (const std::filesystem::path value : words) {
      if (other_name == name || !other.is_path()) continue;
      if (other.type == OptionSpec::Type::Folder && names_same_file(folder, value / "")) {
        is_in_new_folder = !exists(folder, ignored);
      }
      if (!names_same_file(path, value)) continue;
      refuse("--{} {}: this clashes with {}{} {}, which will not be overwritten", name,
             path.string(), other.is_positional ? "" : "--", other_name, value.string());
    }
  }
  if (!is_in_new_folder) require_room_for(path);
  announce_output(path);
}

bool has_arrays(const Study& study) {
  return std::ranges::count(study.result_fields(), "arrays", &FieldDescription::path) > 0;
}

// The file that a result is about, for its title.
std::string subject_of(const Provenance& provenance) {
  const auto subject = std::ranges::find_if(provenance.inputs, [&](const InputFile& input) {
    return !provenance.options.contains(input.role);
  });
  if (subject == provenance.inputs.end()) return {};
  const auto files = std::ranges::count(provenance.inputs, subject->role, &InputFile::role);
  return ": " + (files > 1 ? plural(files, "file") : format_path(subject->path));
}

Arguments arguments_in(const OptionList& list, const Provenance& provenance) {
  Arguments arguments = list.recall(provenance.options);
  const auto subject = std::ranges::find_if(list.options(), &OptionSpec::is_positional);
  for (const auto& [role, path, hash] : provenance.inputs) {
    // A role that is no option's name, such as "matrix", is that of the study's subject.
    const OptionSpec* option = list.find(role);
    if (option == nullptr && subject == list.options().end()) continue;
    const bool is_folder = std::ranges::count(provenance.inputs, role, &InputFile::role) > 1;
    arguments.try_emplace(
        option != nullptr ? role : subject->name,
        Words{is_folder ? std::filesystem::path(path).parent_path().string() : path});
  }
  // Assay records no file to write, so one that is there was put there by someone else.
  std::erase_if(arguments, [&](const auto& entry) {
    return list.find(entry.first)->type == OptionSpec::Type::Output;
  });
  if (provenance.seed != RunOptions().seed) arguments["seed"] = {std::to_string(provenance.seed)};
  arguments["threads"] = {std::to_string(provenance.threads)};
  if (provenance.isa != kIsaNames.name(best_isa())) arguments["isa"] = {provenance.isa};
  return arguments;
}

}  // namespace

Document Outcome::document(Detail detail) const {
  Document document{detail};
  describe_(document);
  for (Document::Block& block : document.blocks) {
    auto* figures = std::get_if<Document::Figures>(&block);
    if (figures != nullptr && !figures->subject.has_value()) figures->subject = result_;
  }
  if (!find_study(study_).is_trial) return document;
  const Provenance& origin = provenance();
  if (document.title.empty()) document.title = study_;
  if (document.title.find(':') == std::string::npos) document.title += subject_of(origin);
  document.subtitle = fmt::format("Assay {} on {}", origin.assay_version, describe_machine(origin));
  const bool has_own_keys = !document.key_figures.empty();
  for (const auto& [item, name, value] : document.measures) {
    if (has_own_keys || !item.empty() || document.key_figures.size() == kMostKeyFigures) continue;
    const MeasureStyle style = MeasureStyle::of(name);
    document.key_figures.push_back({style.format(value), std::string(style.title)});
  }
  if (detail != Detail::Full) return document;
  document.add_table("Provenance", {{"Assay", "CPU", "vector path", ">threads", ">seed"},
                                    {{origin.assay_version, origin.cpu, origin.isa, origin.threads,
                                      std::to_string(origin.seed)}}});
  add_inputs(document, origin.inputs);
  document.add_heading("To run it again", true);
  document.add_commands({command()});
  return document;
}

std::string Outcome::command() const { return command_line(study_, provenance()); }

const Study& find_study(std::string_view name) {
  const auto study = std::ranges::find(studies(), name, &Study::name);
  if (study == studies().end()) refuse("there is no study \"{}\"", name);
  return *study;
}

StudyOptions::StudyOptions(const Study& study) : values_(study.bind(list_)) {
  own_count_ =
      std::ranges::find(list_.options(), "threads", &OptionSpec::name) - list_.options().begin();
  list_.output("save", save, "FILE.json", "Store the result");
  list_.output("report", report, "FILE.html|pdf|csv", "Write a report");
  list_.add("experiment-folder", experiment_folder, "").hidden();
}

void StudyOptions::parse(const Arguments& arguments) {
  list_.set(arguments);
  list_.check(arguments);
}

Outcome run_study(const Study& study, const Arguments& arguments, const Monitor& monitor) {
  StudyOptions options(study);
  options.parse(arguments);
  for (const auto& [name, words] : arguments) {
    if (words.empty() || options.list().find(name)->type != OptionSpec::Type::Output) continue;
    check_output(options.list(), arguments, name, words.front());
  }
  if (!options.save.empty() && has_arrays(study)) {
    require_place_for_arrays(options.save);
    check_output(options.list(), arguments, "save", arrays_path(options.save));
  }
  if (!options.report.empty()) require_report_kind(options.report);

  Outcome outcome = study.run(arguments, monitor);
  monitor.check();
  if (!options.save.empty()) {
    StoredResult stored = outcome.stored();
    if (!options.experiment_folder.empty()) {
      make_trial_movable(stored.json, options.experiment_folder, options.save);
    }
    save_result(options.save, stored);
  }
  if (!options.report.empty()) write_report(options.report, outcome, monitor);
  return outcome;
}

Outcome open_result(const StoredResult& stored) {
  const auto name = stored.json.at("study").get<std::string>();
  const auto study = std::ranges::find(studies(), name, &Study::name);
  if (study == studies().end()) refuse(R"(this holds no study's result, but a "{}")", name);
  return study->open(stored);
}

Outcome open_result(const std::filesystem::path& path) {
  const StoredResult stored = load_stored_result(path);
  return located_at(path.string(), [&] { return open_result(stored); });
}

Outcome open_result_to_show(const std::filesystem::path& path) {
  return open_result(StoredResult{load_printable_result(path)});
}

Arguments recorded_arguments(std::string_view study, const Provenance& provenance) {
  return arguments_in(StudyOptions(find_study(study)).list(), provenance);
}

Arguments resumed_arguments(std::string_view study, const Provenance& provenance) {
  const StudyOptions options(find_study(study));
  Arguments arguments = arguments_in(options.list(), provenance);
  std::erase_if(arguments, [&](const auto& entry) {
    const OptionSpec::Type type = options.list().find(entry.first)->type;
    return entry.first == "threads" || entry.first == "isa" || type == OptionSpec::Type::Command ||
           type == OptionSpec::Type::Updated || type == OptionSpec::Type::Folder;
  });
  return arguments;
}

void add_inputs(Document& document, std::span<const InputFile> inputs) {
  Table table{{"input", "path", "hash"}};
  std::set<Words> seen;
  for (const auto& [role, path, hash] : inputs) {
    if (seen.insert({role, path, hash}).second) table.add({role, path, hash});
  }
  document.add_table({}, table);
}

std::string command_line(std::string_view study, const Provenance& provenance) {
  const StudyOptions options(find_study(study));
  Arguments arguments = arguments_in(options.list(), provenance);
  std::string line = "assay " + shell_quoted(study);
  for (const OptionSpec& option : options.list().options()) {
    for (const std::string& word : option.is_hidden ? Words() : arguments[option.name]) {
      // Neither a path nor a value may pass for a flag.
      const bool has_dash = word.starts_with('-');
      if (option.is_positional) {
        line += ' ' + shell_quoted(has_dash ? "./" + word : word);
      } else if (option.type != OptionSpec::Type::Switch) {
        line += fmt::format(" --{}{}{}", option.name, has_dash ? '=' : ' ', shell_quoted(word));
      } else if (word == "true") {
        line += " --" + option.name;
      }
    }
  }
  return line;
}

}  // namespace assay
