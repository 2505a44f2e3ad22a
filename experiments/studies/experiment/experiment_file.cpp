#include "experiments/studies/experiment/experiment_file.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "assay/core/error.h"
#include "engine/formats/table_words.h"

namespace assay {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  const auto same = [&](size_t i, size_t j) {
    return std::tolower(static_cast<unsigned char>(from[i - 1])) == to[j - 1];
  };
  std::vector edits(from.size() + 1, std::vector<size_t>(to.size() + 1));
  for (size_t i = 0; i <= from.size(); ++i) {
    for (size_t j = 0; j <= to.size(); ++j) {
      size_t& least = edits[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      least = std::min(
          {edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        least = std::min(least, edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits.back().back();
}

// The first of `names` that the fewest edits make of `typed`. A swap of neighbours is one edit.
const std::string& nearest_name(std::string_view typed, std::span<const std::string> names) {
  constexpr size_t kLongestCompared = 64;
  return *std::ranges::min_element(names, {}, [&](const std::string& name) {
    return edit_distance(typed.substr(0, kLongestCompared), name);
  });
}

// The experiment sets the seed, and stores and reports the results.
bool is_key(const OptionSpec& option) {
  return !option.is_hidden && option.name != "seed" && option.name != "save" &&
         option.name != "report";
}

Words keys_of(const StudyOptions& options) {
  Words keys;
  for (const OptionSpec& option : options.list().options()) {
    if (is_key(option)) keys.push_back(option.name);
  }
  return keys;
}

// Flags that the top of a file may set for every study.
constexpr std::array<std::string_view, 2> kSharedFlags{"threads", "isa"};

struct TomlEntry {
  std::string key;  // With a dash for any underscore, as flags have.
  std::string_view typed;
  const toml::node* value;
  toml::source_position position;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    refuse("line {}: {}", position.line, fmt::format(format, std::forward<Args>(args)...));
  }

  [[noreturn]] void fail_as_unknown(std::span<const std::string> keys,
                                    std::string_view where) const {
    fail(R"(unknown key "{}" {}: the nearest is "{}")", typed, where, nearest_name(key, keys));
  }
};

// In the order of the file.
std::vector<TomlEntry> entries_of(const toml::table& table) {
  std::vector<TomlEntry> entries;
  for (const auto& [key, value] : table) {
    entries.push_back({std::string(key.str()), key.str(), &value, key.source().begin});
    std::ranges::replace(entries.back().key, '_', '-');
  }
  std::ranges::sort(entries, [](const auto& a, const auto& b) { return a.position < b.position; });
  return entries;
}

std::string read_name(const TomlEntry& entry) {
  std::string name = entry.value->value_exact<std::string>().value_or("");
  if (name.empty()) entry.fail(R"("{}" takes text in quotes)", entry.typed);
  return name;
}

std::string read_flag_value(const TomlEntry& entry, const OptionSpec& flag,
                            const toml::node& node) {
  if (flag.type == OptionSpec::Type::Switch) {
    if (!node.is_boolean()) entry.fail(R"("{}" takes true or false)", entry.typed);
    return fmt::to_string(node.as_boolean()->get());
  }
  if (const auto* whole = node.as_integer()) return fmt::to_string(whole->get());
  if (const auto* real = node.as_floating_point()) return fmt::to_string(real->get());
  if (node.is_array() && flag.count == OptionSpec::Count::One) {
    entry.fail(R"("{}" takes one value: to try several, list them under [study.grid])",
               entry.typed);
  }
  std::string text = node.value_exact<std::string>().value_or("");
  if (text.empty() || text.find('\0') != std::string::npos) {
    entry.fail(R"("{}" takes a number, or text in quotes)", entry.typed);
  }
  return text;
}

std::vector<std::string> read_choice(const TomlEntry& entry, const OptionSpec& flag,
                                     const toml::node& node) {
  if (flag.count == OptionSpec::Count::One || !node.is_array())
    return {read_flag_value(entry, flag, node)};
  std::vector<std::string> values;
  for (const toml::node& each : *node.as_array()) {
    values.push_back(read_flag_value(entry, flag, each));
  }
  return values;
}

template <class Value>
void require_distinct(const TomlEntry& entry, const std::vector<Value>& values) {
  if (std::set(values.begin(), values.end()).size() == values.size()) return;
  entry.fail(R"("{}" lists a value twice: to run a trial again, set "repeats")", entry.typed);
}

// Returns whether the entry was one of these two.
bool read_seeds_or_repeats(const TomlEntry& entry, StudyBlock& study) {
  if (entry.key == "repeats") {
    study.repeats = entry.value->value_exact<int64_t>().value_or(0);
    if (study.repeats < 1) entry.fail(R"("repeats" takes a whole number from 1)");
  } else if (entry.key == "seeds") {
    const toml::array* seeds = entry.value->as_array();
    const auto is_seed = [](const toml::node& seed) {
      return seed.value_exact<int64_t>().value_or(-1) >= 0;
    };
    if (seeds == nullptr || seeds->empty() || !std::all_of(seeds->begin(), seeds->end(), is_seed)) {
      entry.fail(R"("seeds" takes a list of whole numbers from 0, such as [1, 2, 3])");
    }
    study.seeds.clear();
    for (const toml::node& seed : *seeds) study.seeds.push_back(seed.as_integer()->get());
    require_distinct(entry, study.seeds);
  }
  return entry.key == "repeats" || entry.key == "seeds";
}

bool sets_flag(const StudyBlock& study, std::string_view name) {
  return std::ranges::any_of(study.options, [&](const auto& set) { return set.flag.name == name; });
}

void read_option(const TomlEntry& entry, bool in_grid, StudyBlock& study) {
  const OptionSpec* flag = study.keys->list().find(entry.key);
  if (flag == nullptr || !is_key(*flag)) {
    Words keys = keys_of(*study.keys);
    const auto own_keys = {"command", "name", "seeds", "repeats", "grid"};
    if (in_grid && (entry.key == "seed" || std::ranges::count(own_keys, entry.key) > 0)) {
      entry.fail(R"("{}" belongs above [study.grid])", entry.key == "seed" ? "seeds" : entry.key);
    }
    if (!in_grid) keys.insert(keys.end(), own_keys.begin(), own_keys.end());
    entry.fail_as_unknown(keys, "for " + study.command->name);
  }
  if (flag->type == OptionSpec::Type::Updated) {
    entry.fail(R"(an experiment takes no "{}", as each trial would change the next)", entry.typed);
  }
  if (sets_flag(study, flag->name)) entry.fail(R"(this study already sets "{}")", entry.typed);
  StudyOption& option = study.options.emplace_back(*flag, entry.position.line, in_grid);
  if (!in_grid) return option.choices.push_back(read_choice(entry, *flag, *entry.value));
  const toml::array* choices = entry.value->as_array();
  if (choices == nullptr || choices->empty()) {
    entry.fail(R"(under [study.grid], "{}" takes a list of the values to try)", entry.typed);
  }
  for (const toml::node& each : *choices) option.choices.push_back(read_choice(entry, *flag, each));
  require_distinct(entry, option.choices);
}

const Study& read_command(const toml::table& table) {
  Words names;
  Words keys{"command", "name", "seeds", "repeats", "grid"};
  for (const Study& study : studies()) {
    if (!study.is_trial) continue;
    names.push_back(study.name);
    std::ranges::move(keys_of(StudyOptions(study)), std::back_inserter(keys));
  }
  for (const TomlEntry& entry : entries_of(table)) {
    if (!table.contains("command") && nearest_name(entry.key, keys) == "command") {
      entry.fail_as_unknown(keys, "in a study");
    }
    if (entry.key != "command") continue;
    const std::string name = read_name(entry);
    if (std::ranges::count(names, lower_case(name)) > 0) return find_study(lower_case(name));
    entry.fail(R"(unknown command "{}": the nearest is "{}")", name, nearest_name(name, names));
  }
  refuse(R"(line {}: this study needs a "command": one of {})", table.source().begin.line,
         fmt::join(names, ", "));
}

StudyBlock read_study(const toml::table& table, StudyBlock study,
                      std::span<const TomlEntry> shared) {
  study.command = &read_command(table);
  study.keys = std::make_shared<const StudyOptions>(*study.command);
  study.name = study.command->name;
  study.line = table.source().begin.line;
  for (const TomlEntry& entry : entries_of(table)) {
    if (entry.key == "name") {
      study.name = read_name(entry);
    } else if (entry.key == "grid") {
      if (!entry.value->is_table()) entry.fail("write the grid as a [study.grid] table");
      for (const TomlEntry& axis : entries_of(*entry.value->as_table())) {
        read_option(axis, true, study);
      }
    } else if (entry.key != "command" && !read_seeds_or_repeats(entry, study)) {
      read_option(entry, false, study);
    }
  }
  for (const TomlEntry& entry : shared) {
    if (!sets_flag(study, entry.key)) read_option(entry, false, study);
  }
  return study;
}

void add_default_flags(const RunOptions& run, StudyBlock& study) {
  const auto add = [&](std::string_view name, std::string_view value) {
    const OptionSpec* flag = study.keys->list().find(name);
    if (flag == nullptr || sets_flag(study, name)) return;
    study.options.push_back({*flag, study.line, false, {{std::string(value)}}});
  };
  if (run.threads > 0) add("threads", std::to_string(run.threads));
  if (run.isa) add("isa", kIsaNames.name(*run.isa));
  // Repeats that read an earlier trial's timings back would show no spread.
  add("retune", "true");
  add("remeasure", "true");
}

std::vector<const toml::table*> study_tables(const TomlEntry& entry) {
  if (entry.value->is_table()) return {entry.value->as_table()};
  if (!entry.value->is_array_of_tables()) entry.fail("write each study as a [[study]] table");
  std::vector<const toml::table*> tables;
  for (const toml::node& each : *entry.value->as_array()) tables.push_back(each.as_table());
  return tables;
}

toml::table parse_toml(std::string_view text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    refuse("line {}: this is not valid TOML: {}", error.source().begin.line, error.description());
  }
}

}  // namespace

ExperimentFile parse_experiment(std::string_view text, const RunOptions& run) {
  const toml::table document = parse_toml(text);
  ExperimentFile file;
  StudyBlock defaults{.seeds = {run.seed}};
  std::vector<TomlEntry> shared;
  std::vector<const toml::table*> tables;
  for (const TomlEntry& entry : entries_of(document)) {
    if (entry.key == "title") {
      file.title = read_name(entry);
    } else if (entry.key == "study") {
      tables = study_tables(entry);
    } else if (std::ranges::count(kSharedFlags, entry.key) > 0) {
      shared.push_back(entry);
    } else if (entry.key == "grid" || entry.key == "command") {
      entry.fail(R"("{}" belongs to a study: write [[study]], and then [study.grid])", entry.key);
    } else if (!read_seeds_or_repeats(entry, defaults)) {
      std::vector<std::string> keys{"title", "study", "seeds", "repeats"};
      keys.insert(keys.end(), kSharedFlags.begin(), kSharedFlags.end());
      entry.fail_as_unknown(keys, "at the top of the file");
    }
  }
  if (tables.empty()) refuse("it has no [[study]] table");
  std::set<std::string> names;
  for (const toml::table* table : tables) {
    StudyBlock& study = file.studies.emplace_back(read_study(*table, defaults, shared));
    add_default_flags(run, study);
    const std::string wanted = study.name;
    for (int number = 2; !names.insert(study.name).second; ++number) {
      study.name = fmt::format("{} {}", wanted, number);
    }
  }
  return file;
}

}  // namespace assay
