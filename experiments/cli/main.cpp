#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdio>

#include "assay/core/version.h"
#include "assay/formats/file.h"
#include "experiments/cli/command.h"
#include "experiments/cli/flag_checks.h"
#include "experiments/cli/terminal.h"
#include "experiments/cli/text_table.h"

namespace assay {
namespace {

enum ExitStatus { Done = 0, Failed = 1, BadInput = 2, Interrupted = 130 };

constexpr int kMostThreads = 1024;

struct CommonFlags {
  bool json = false;
  std::string save;
  std::string report;
  std::string isa;
  std::string seed;
  RunOptions run;
};

void add_common_flags(CLI::App& app, CommonFlags& flags) {
  app.option_defaults()->group("Options of every command");
  app.add_flag("--json", flags.json, "Print the result as one JSON object");
  app.add_option("--save", flags.save, "Also store that object")
      ->type_name("FILE.json")
      ->group(kOutputFlags);
  app.add_option("--report", flags.report, "Also write a report")
      ->type_name("FILE.csv")
      ->group(kOutputFlags);
  app.add_option("--threads", flags.run.threads, "Default: all cores")
      ->check(CLI::Range(1, kMostThreads).description(""));
  app.add_option("--seed", flags.seed, "Default: 1")->type_name("UINT");
  app.add_option("--isa", flags.isa, "Force a vector path: " + kIsaNames.list())->type_name("NAME");
}

// CLI11 would wrap a negative seed around, and read "010" as octal.
uint64_t parse_seed(const std::string& text) {
  uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error != std::errc() || *end != '\0')
    refuse("--seed {}: give a whole number from 0 to {}", text, UINT64_MAX);
  return seed;
}

void execute(const CommandAction& action, CommonFlags flags) {
  if (!flags.seed.empty()) flags.run.seed = parse_seed(flags.seed);
  if (!flags.isa.empty()) flags.run.isa = kIsaNames.parse(flags.isa);
  if (!flags.report.empty() && extension_of(flags.report) != ".csv") {
    refuse("{}: reports are written as CSV, so the name must end in .csv", flags.report);
  }
  const CommandOutput output = [&] {
    TerminalWatch watch;
    const Monitor monitor = watch.monitor();
    CommandOutput finished = action(flags.run, monitor);
    monitor.check();
    return finished;
  }();
  if (!flags.save.empty()) save_result(flags.save, output.json);
  if (!flags.report.empty()) write_file(flags.report, format_csv(output.table));
  fmt::print("{}", flags.json ? format_result(output.json) : output.text);
  if (std::fflush(stdout) != 0) throw Error("standard output cannot be written");
}

void parse_and_execute(int argc, char** argv) {
  CLI::App app("Assay makes a runtime's choices by measurement, and shows why.", "assay");
  app.set_version_flag("--version", fmt::format("assay {}", version()));
  app.require_subcommand(0, 1);
  CommonFlags flags;
  std::map<const CLI::App*, CommandAction> actions;
  for (const Command& command : all_commands()) {
    CLI::App& subcommand = *app.add_subcommand(command.name, command.description);
    actions[&subcommand] = command.define(subcommand);
    add_common_flags(subcommand, flags);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return;
  } catch (const CLI::ParseError& error) {
    refuse("{} (see --help)", error.what());
  }
  if (app.get_subcommands().empty()) refuse("a command is required (see --help)");
  check_flags(*app.get_subcommands().front());
  execute(actions.at(app.get_subcommands().front()), flags);
}

int fail(ExitStatus status, std::string_view message) {
  std::fprintf(stderr, "assay: %s\n", printable(message).c_str());
  return status;
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) {
  try {
    assay::parse_and_execute(argc, argv);
    return assay::Done;
  } catch (const assay::InputError& error) {
    return assay::fail(assay::BadInput, error.what());
  } catch (const assay::Cancelled&) {
    return assay::fail(assay::Interrupted, "interrupted");
  } catch (const std::bad_alloc&) {
    return assay::fail(assay::Failed, "out of memory");
  } catch (const std::exception& error) {
    return assay::fail(assay::Failed, error.what());
  }
}
