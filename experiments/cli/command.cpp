#include "experiments/cli/command.h"

#include <fmt/ranges.h>
#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>

#include "assay/core/version.h"
#include "engine/core/printable.h"
#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "experiments/cli/terminal.h"
#include "experiments/document/render.h"
#include "experiments/studies/experiment/experiment_study.h"

namespace assay {
namespace {

enum ExitStatus { Done = 0, Failed = 1, BadInput = 2, Interrupted = 130 };

ExitStatus fail(ExitStatus status, std::string_view message) {
  std::fprintf(stderr, "assay: %s\n", printable(message).c_str());
  return status;
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw Error("standard output cannot be written: " + std::generic_category().message(errno));
  }
}

// The flags that only a terminal has.
struct TerminalFlags {
  bool json = false;
  bool details = false;
  int parent_pid = 0;  // Of the experiment, if this is one of its trials.
};

std::string help_of(const OptionSpec& option) {
  std::string help = option.help;
  if (!option.choices.empty()) help += fmt::format(" ({})", fmt::join(option.choices, ", "));
  if (option.count == OptionSpec::Count::Repeated && !option.is_positional)
    help += ". May be repeated";
  if (option.is_required && option.stand_in.empty() && !option.is_positional) help += ". Required";
  if (!option.needed.empty()) help += ". Needs --" + option.needed;
  return option.default_text.empty() ? help : help + ". Default: " + option.default_text;
}

// The parser only gathers each flag's words. The study's own list checks and reads them.
void add_flags(CLI::App& command, const Study& study, TerminalFlags& terminal) {
  constexpr auto kCommon = "Options of every command";
  const StudyOptions options(study);
  size_t index = 0;
  for (const OptionSpec& option : options.list().options()) {
    const std::string name = (option.is_positional ? "" : "--") + option.name;
    const bool is_switch = option.type == OptionSpec::Type::Switch;
    CLI::Option* flag =
        is_switch ? command.add_flag(name) : command.add_option(name)->type_name(option.form);
    flag->description(help_of(option));
    if (!is_switch) flag->take_all();
    if (option.is_positional && option.count != OptionSpec::Count::One)
      flag->expected(1, -1)->allow_extra_args();
    if (option.is_positional && option.stand_in.empty()) flag->required();
    if (index++ >= options.own_count()) flag->group(kCommon);
    if (option.type == OptionSpec::Type::Output) flag->group("Files to write");
    if (option.is_hidden) flag->group("");
  }
  command.add_flag("--details", terminal.details, "Print every row and table")->group(kCommon);
  command.add_flag("--json", terminal.json, "Print the result as one JSON object")->group(kCommon);
  command.add_option(fmt::format("--{}", kParentFlag), terminal.parent_pid)->group("");
  command.footer(fmt::format("Example:\n  assay {} {}", study.name, study.example));
}

Arguments arguments_of(const CLI::App& command, const Study& study) {
  const StudyOptions options(study);
  Arguments arguments;
  for (const CLI::Option* flag : command.get_options()) {
    const OptionSpec* option = options.list().find(flag->get_single_name());
    if (option == nullptr || flag->count() == 0) continue;
    arguments[option->name] = option->type == OptionSpec::Type::Switch
                                  ? Words{format_word(flag->as<bool>())}
                                  : flag->results();
  }
  return arguments;
}

ExitStatus run_subcommand(const CLI::App& command, const TerminalFlags& terminal) {
  const Study& study = find_study(command.get_name());
  const Outcome outcome = [&] {
    TerminalWatch watch;
    if (terminal.parent_pid != 0) follow_parent(terminal.parent_pid);
    return run_study(study, arguments_of(command, study), watch.monitor());
  }();
  const Document document = outcome.document(terminal.details ? Detail::Listing : Detail::Brief);
  print(terminal.json ? format_result(outcome.stored().json) : text_of(document));
  return document.failure.empty() ? Done : fail(Failed, document.failure);
}

ExitStatus execute(std::vector<std::string> words) {
  survive_file_size_limit();
  const InputGuard guard;
  CLI::App app("Assay makes a runtime's choices by measurement, and shows why.", "assay");
  app.set_version_flag("--version", fmt::format("assay {}", version()));
  const CLI::Option* reference =
      app.add_flag("--reference")
          ->description("Print every command's options and result fields, as Markdown");
  app.require_subcommand(0, 1);
  TerminalFlags terminal;
  for (const Study& study : studies())
    add_flags(*app.add_subcommand(study.name, study.summary), study, terminal);
  app.footer("\"assay COMMAND --help\" lists a command's flags, with an example.");
  std::ranges::reverse(words);  // As CLI11 takes them.
  try {
    app.parse(words);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return Done;
  } catch (const CLI::ParseError& error) {
    refuse("{} (see --help)", error.what());
  }
  if (!app.get_subcommands().empty())
    return run_subcommand(*app.get_subcommands().front(), terminal);
  if (reference->count() == 0) refuse("a command is required (see --help)");
  print(reference_page());
  return Done;
}

}  // namespace

int run_command(std::vector<std::string> words) {
  try {
    return execute(std::move(words));
  } catch (const InputError& error) {
    return fail(BadInput, error.what());
  } catch (const OutputIsInput& error) {
    return fail(BadInput, error.what());
  } catch (const Cancelled&) {
    return fail(Interrupted, "interrupted");
  } catch (const std::bad_alloc&) {
    return fail(Failed, "out of memory");
  } catch (const std::exception& error) {
    return fail(Failed, error.what());
  }
}

}  // namespace assay
