#pragma once

#include <string>
#include <vector>

#include "assay/runtimes/runtime.h"

namespace assay {

/// The worker could not be started, or has no such runtime or provider.
class RuntimeMissing : public InputError {
 public:
  using InputError::InputError;
};

struct WorkerOptions {
  std::string runtime{};  ///< As --runtime has it.
  std::vector<std::string>
      command{};           ///< The program, which is looked for on the PATH, and its arguments.
  std::string provider{};  ///< Empty for the runtime's CPU.
  int threads = 0;         ///< 0 leaves it to the runtime.
  /// How long it may take over one request, besides a second for each megabyte of the model.
  double timeout_s = 30;
};

/// Starts a child process that holds the runtime's sessions. It ends with the Runtime, or as soon
/// as it fails or is cancelled, and is then started again when next needed. Throws RuntimeMissing.
std::shared_ptr<Runtime> make_worker_runtime(WorkerOptions options, const Monitor& monitor = {});

}  // namespace assay
