#include "experiments/studies/precision/runtime_choice.h"

#include "assay/runtimes/runtime.h"
#include "assay/runtimes/worker_runtime.h"
#include "engine/onnx/dialects/dialect.h"
#include "experiments/studies/worker_files.h"

namespace assay {
namespace {

std::vector<std::string> worker_command(const RuntimeOptions& options) {
  if (!options.worker.empty()) return {"/bin/sh", "-c", options.worker};
  return {worker_python(), worker_script()};
}

// Whichever provider it is that fails.
bool is_runtime_there(RuntimeOptions options, const Monitor& monitor) {
  options.provider.clear();
  try {
    open_runtime(options, 0, monitor);
  } catch (const InputError&) {
    return false;
  }
  return true;
}

// `way_out` ends the advice on a runtime that is missing.
std::shared_ptr<Runtime> start_runtime(const RuntimeOptions& options, int threads,
                                       std::string_view way_out, const Monitor& monitor) {
  const Dialect& dialect = dialect_of(options.name);
  if (&dialect == dialects().data()) return make_engine_runtime();
  std::vector<std::string> command;
  try {
    command = worker_command(options);
    return make_worker_runtime({std::string(dialect.runtime), command, options.provider, threads,
                                options.worker_timeout_s},
                               monitor);
  } catch (const RuntimeMissing& missing) {
    if (!options.provider.empty() && is_runtime_there(options, monitor)) {
      refuse("{}. Choose another --provider, or install a build that has it", missing.what());
    }
    const std::string install =
        options.worker.empty() && !command.empty()
            ? fmt::format(
                  "Install it ({} -m pip install {}, or name another Python in ASSAY_PYTHON)",
                  command[0], dialect.package)
            : fmt::format("Install it where the worker runs (pip install {})", dialect.package);
    refuse("{} cannot be used: {}. {}{}", dialect.title, missing.what(), install, way_out);
  }
}

}  // namespace

std::shared_ptr<Runtime> open_runtime(const RuntimeOptions& options, int threads,
                                      const Monitor& monitor) {
  return start_runtime(
      options, threads,
      ", or choose another runtime, as with --runtime assay; a plan by --cost bitops needs none",
      monitor);
}

std::shared_ptr<Runtime> open_host(const RuntimeOptions& options, const Monitor& monitor) {
  if (options.name == RuntimeIdentity().name)
    refuse("choose one, as with --runtime {}", kUsualRuntime);
  // More threads would spin on, and slow the engine's.
  return start_runtime(options, 1, "", monitor);
}

void add_worker_options(OptionList& list, RuntimeOptions& runtime) {
  list.add("provider", runtime.provider, "The runtime's execution provider or device")
      .by_default("its CPU");
  list.add("worker", runtime.worker, "Start the runtime's worker this way, as over ssh")
      .as(OptionSpec::Type::Command);
  list.add("worker-timeout", runtime.worker_timeout_s,
           "How long a worker may be silent, besides 1 s for each MB of the model")
      .shown_as("SECONDS");
}

void runtime_fields(Fields& f, RuntimeIdentity& runtime) {
  const auto add_known = [&](const char* name, std::string& text) {
    f.converted(
        name, [&] { return text.empty() ? std::nullopt : std::optional(text); },
        [&](const std::optional<std::string>& read) { text = read.value_or(""); },
        "Null if nothing ran there");
  };
  f.add("name", runtime.name, "As `--runtime` has it");
  if (f.reading()) runtime.name = dialect_of(runtime.name).runtime;
  add_known("version", runtime.version);
  add_known("provider", runtime.provider);
  add_known("cpu", runtime.cpu);
}

bool is_runtime_installed(const std::string& name, const Monitor& monitor) {
  return is_runtime_there({name}, monitor);
}

}  // namespace assay
