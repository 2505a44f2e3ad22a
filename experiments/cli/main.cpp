#include <cstdio>

#include <cerrno>
#include "assay/formats/file.h"
#include "assay/formats/input_guard.h"
#include "experiments/cli/invocation.h"
#include "experiments/cli/terminal.h"
#include "experiments/cli/text_table.h"
#include "experiments/studies/experiment/trial_process.h"
#include "experiments/studies/report_file.h"

namespace assay {
namespace {

enum ExitStatus { Done = 0, Failed = 1, BadInput = 2, Interrupted = 130 };

ExitStatus fail(ExitStatus status, std::string_view message) {
  std::fprintf(stderr, "assay: %s\n", printable(message).c_str());
  return status;
}

CommandOutput run_and_store(const Invocation& invocation) {
  const CommonFlags& flags = invocation.flags;
  TerminalWatch watch;
  if (flags.parent_pid != 0) follow_parent(flags.parent_pid);
  const Monitor monitor = watch.monitor();
  CommandOutput output = invocation.action(flags.run, monitor);
  monitor.check();
  if (!flags.experiment_folder.empty()) {
    make_trial_movable(output.json, flags.experiment_folder, flags.save);
  }
  if (!flags.save.empty()) save_result(flags.save, output.json, output.arrays);
  if (!flags.report.empty()) write_report(flags.report, output.json, output.table, monitor);
  return output;
}

ExitStatus execute(const std::vector<std::string>& arguments) {
  survive_file_size_limit();
  const InputGuard guard;
  const std::optional<Invocation> invocation = parse_invocation(arguments);
  if (!invocation) return Done;
  const CommandOutput output = run_and_store(*invocation);
  const std::string text =
      invocation->flags.json ? format_result(output.json) : printable_lines(output.text);
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw Error("standard output cannot be written: " + std::generic_category().message(errno));
  }
  return output.failure.empty() ? Done : fail(Failed, output.failure);
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) {
  try {
    return assay::execute({argv + 1, argv + argc});
  } catch (const assay::InputError& error) {
    return assay::fail(assay::BadInput, error.what());
  } catch (const assay::OutputIsInput& error) {
    return assay::fail(assay::BadInput, error.what());
  } catch (const assay::Cancelled&) {
    return assay::fail(assay::Interrupted, "interrupted");
  } catch (const std::bad_alloc&) {
    return assay::fail(assay::Failed, "out of memory");
  } catch (const std::exception& error) {
    return assay::fail(assay::Failed, error.what());
  }
}
