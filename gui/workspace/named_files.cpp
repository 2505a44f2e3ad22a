#include "gui/workspace/named_files.h"

#include <algorithm>

#include "experiments/studies/experiment/trial_store.h"
#include "experiments/studies/result_paths.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

void visitText(QString& path, const PathVisitor& visit) {
  if (path.isEmpty()) return;
  std::string word = path.toStdString();
  path = visit(word, true) ? toText(word) : QString();
}

void visitState(ViewState& state, const PathVisitor& visit) {
  if (state.study.empty()) return;
  const StudyOptions options(find_study(state.study));
  for (auto& [name, words] : state.arguments) {
    const OptionSpec* option = options.list().find(name);
    if (option == nullptr || !option->is_path()) continue;
    const bool isInput = option->type == OptionSpec::Type::Input;
    for (std::string& word : std::exchange(words, {})) {
      // A folder to add to is trusted only if an experiment has been run into it already.
      if (visit(word, isInput) && (isInput || TrialStore(word).has_manifest()))
        words.push_back(word);
    }
  }
  std::erase_if(state.arguments, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace

void visitPaths(Workspace::Work& work, const PathVisitor& visit) {
  visitText(work.model.model, visit);
  visitText(work.model.samples, visit);
  for (ViewRecord& view : work.views) {
    for (QString& file : view.files) visitText(file, visit);
    view.files.removeAll(QString());
    visitState(view.state, visit);
  }
}

void visitPaths(Json& result, const PathVisitor& visit) {
  // A comparison names its inputs from its experiment's folder, and never opens them.
  if (names_trial_files(result)) {
    for (Json& trial : result.at("trials")) visit(trial.at("file").get_ref<std::string&>(), false);
    return;
  }
  Json& provenance = result.at("provenance");
  for (Json& input : provenance.at("inputs")) {
    const Json before = input.at("path");
    visit(input.at("path").get_ref<std::string&>(), true);
    // Some options record their file too.
    for (Json& value : provenance.at("options")) {
      if (value == before) value = input.at("path");
    }
  }
}

ViewState harmlessPartOf(ViewState state) {
  const auto study = std::ranges::find(studies(), state.study, &Study::name);
  if (study == studies().end()) return {};
  const StudyOptions options(*study);
  std::erase_if(state.arguments, [&](const auto& entry) {
    using enum OptionSpec::Type;
    const OptionSpec* option = options.list().find(entry.first);
    return option == nullptr || option->type == Command || option->type == Output ||
           option->type == Updated;
  });
  return state;
}

RelativePaths::RelativePaths(const std::filesystem::path& workspace, QJsonObject ways)
    : ways_(std::move(ways)) {
  std::error_code unreadable;
  folder_ = weakly_canonical(absolute(workspace), unreadable).parent_path();
}

void RelativePaths::add(const std::string& path) {
  if (path.empty()) return;
  if (const auto way = way_between(folder_, path)) ways_[toText(path)] = toText(way->string());
}

std::string RelativePaths::locate(const std::string& path) const {
  const std::filesystem::path way = toPath(ways_.value(toText(path)).toString());
  if (way.empty()) return path;
  const std::filesystem::path moved = (folder_ / way).lexically_normal();
  std::error_code missing;
  if (exists(moved, missing)) return equivalent(moved, path, missing) ? path : moved.string();
  // One that was inside the workspace's folder is missed there, where the user would put it back.
  const bool wasInside = *way.begin() != "..";
  return wasInside && !std::filesystem::exists(path, missing) ? moved.string() : path;
}

}  // namespace assay::gui
