#pragma once

#include <memory>
#include <string>

#include "assay/runtimes/runtime.h"
#include "experiments/schema/fields.h"
#include "experiments/schema/options.h"

namespace assay {

/// Where a plan will run, and how to reach that runtime.
struct RuntimeOptions {
  std::string name{};      ///< Empty for the default.
  std::string provider{};  ///< Empty for the runtime's CPU.
  std::string worker{};    ///< A shell command that starts the worker, in place of the shipped one.
  double worker_timeout_s = 30;

  bool operator==(const RuntimeOptions&) const = default;
};

/// The default of an export.
inline constexpr const char* kUsualRuntime = "onnxruntime";

/// `options.name` must be given. With 0 `threads` the runtime chooses. Throws an InputError that
/// says what to do if it cannot be found.
std::shared_ptr<Runtime> open_runtime(const RuntimeOptions& options, int threads,
                                      const Monitor& monitor = {});

/// A worker of its own, for the nodes that Assay cannot run. Throws InputError for Assay's engine.
std::shared_ptr<Runtime> open_host(const RuntimeOptions& options, const Monitor& monitor);

/// All but the runtime's name, whose default each study has its own way.
void add_worker_options(OptionList& list, RuntimeOptions& runtime);
void runtime_fields(Fields& f, RuntimeIdentity& runtime);

/// Starts its shipped worker to see, which takes about a second.
bool is_runtime_installed(const std::string& name, const Monitor& monitor = {});

}  // namespace assay
