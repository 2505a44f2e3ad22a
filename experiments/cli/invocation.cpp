#include "experiments/cli/invocation.h"

#include <CLI/CLI.hpp>
#include <charconv>

#include "assay/core/version.h"
#include "experiments/cli/flag_checks.h"
#include "experiments/studies/experiment/trial_process.h"
#include "experiments/studies/report_file.h"

namespace assay {
namespace {

constexpr int kMostThreads = 1024;

// CLI11 would wrap a negative seed around.
uint64_t parse_seed(const std::string& text) {
  uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error != std::errc() || *end != '\0')
    refuse("--seed {}: give a whole number from 0 to {}", text, UINT64_MAX);
  return seed;
}

void add_common_flags(CLI::App& app, CommonFlags& flags) {
  app.option_defaults()->group("Options of every command");
  app.add_flag("--json", flags.json, "Print the result as one JSON object");
  app.add_option("--save", flags.save, "Also store that object")
      ->type_name("FILE.json")
      ->group(kOutputFlags);
  app.add_option("--report", flags.report, "Also write a report")
      ->type_name("FILE.html|pdf|csv")
      ->group(kOutputFlags);
  app.add_option("--threads", flags.run.threads, "Default: all cores, or a container's CPU quota")
      ->check(CLI::Range(1, kMostThreads).description(""));
  const auto set_seed = [&flags](const std::string& text) { flags.run.seed = parse_seed(text); };
  app.add_option_function<std::string>("--seed", set_seed, "Default: 1")->type_name("UINT");
  const auto set_isa = [&flags](const std::string& name) {
    flags.run.isa = located_at("--isa", [&] { return kIsaNames.parse(name); });
  };
  app.add_option_function<std::string>("--isa", set_isa, "Force a vector path: " + kIsaNames.list())
      ->type_name("NAME");
  app.add_option(fmt::format("--{}", kParentFlag), flags.parent_pid)->group("");
  app.add_option(fmt::format("--{}", kExperimentFolderFlag), flags.experiment_folder)->group("");
}

// `flags` and the result must outlive the parsing.
CommandAction define_command(const Command& command, CLI::App& app, CommonFlags& flags) {
  CommandAction action = command.define(app);
  add_common_flags(app, flags);
  read_numbers_as_decimal(app);
  app.footer(fmt::format("Example:\n  assay {} {}", command.name, command.example));
  return action;
}

void check_trial(const Command& command, std::vector<std::string> arguments) {
  CLI::App app;
  CommonFlags flags;
  const CommandAction holds_the_values = define_command(command, app, flags);
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what());
  }
}

TrialFlag::Kind kind_of_flag(const CLI::Option& flag) {
  using enum TrialFlag::Kind;
  if (flag.get_group() == kOutputFlags) return Output;
  if (flag.get_group() == kUpdatedFlags) return Updated;
  if (takes_path(flag)) return Input;
  if (flag.get_items_expected_max() == 0) return Switch;
  return flag.get_items_expected_max() > 1 ? List : Value;
}

std::vector<TrialFlag> trial_flags(const Command& command) {
  // The experiment sets the seed, and stores and reports the results.
  constexpr auto kTaken = std::to_array<std::string_view>(
      {"help", "json", "save", "report", "seed", kParentFlag, kExperimentFolderFlag});
  CLI::App app;
  CommonFlags unused;
  define_command(command, app, unused);
  std::vector<TrialFlag> flags;
  for (const CLI::Option* flag : app.get_options()) {
    const std::string& name = flag->get_single_name();
    if (std::ranges::count(kTaken, name) > 0) continue;
    flags.push_back({name, kind_of_flag(*flag), flag->get_positional()});
  }
  return flags;
}

}  // namespace

std::optional<Invocation> parse_invocation(std::vector<std::string> arguments) {
  CLI::App app("Assay makes a runtime's choices by measurement, and shows why.", "assay");
  app.set_version_flag("--version", fmt::format("assay {}", version()));
  app.require_subcommand(0, 1);
  CommonFlags flags;
  std::map<const CLI::App*, CommandAction> actions;
  for (const Command& command : all_commands()) {
    CLI::App& subcommand = *app.add_subcommand(command.name, command.description);
    actions[&subcommand] = define_command(command, subcommand, flags);
  }
  app.footer("\"assay COMMAND --help\" lists a command's flags, with an example.");
  std::ranges::reverse(arguments);  // As CLI11 takes them.
  try {
    app.parse(arguments);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    refuse("{} (see --help)", error.what());
  }
  if (app.get_subcommands().empty()) refuse("a command is required (see --help)");
  check_flags(*app.get_subcommands().front());
  if (!flags.report.empty()) require_report_kind(flags.report);
  return Invocation{actions.at(app.get_subcommands().front()), flags};
}

std::vector<TrialCommand> trial_commands() {
  std::vector<TrialCommand> commands;
  for (const Command& command : study_commands()) {
    commands.push_back({command.name, trial_flags(command), std::bind_front(check_trial, command)});
  }
  return commands;
}

}  // namespace assay
