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
  /// Such as "onnxruntime" or "openvino".
  std::string runtime{};

  /// The program, which is looked for on the PATH, and its arguments, such as {"python3",
  /// "worker.py"}. It talks over its standard input and output, so putting "ssh" and a host in
  /// front measures on another machine.
  std::vector<std::string> command{};

  /// The runtime's execution provider or device. Empty for its CPU.
  std::string provider{};

  /// 0 leaves it to the runtime. Give what you will deploy with, since the best plan depends on it.
  int threads = 0;

  /// How long it may take over one request, besides a second for each megabyte of the model. Raise
  /// it for a slow board or link; a worker that hangs is then noticed later.
  double timeout_s = 30;
};

/// Starts a child process that holds the runtime's sessions. It ends with the Runtime, or as soon
/// as it fails or is cancelled, and is then started again when next needed. Throws RuntimeMissing.
std::shared_ptr<Runtime> make_worker_runtime(WorkerOptions options, const Monitor& monitor = {});

}  // namespace assay
