#pragma once

// Start here. A Runtime is where a plan will be deployed, and so where it must be run and timed:
// Assay's own engine (engine_runtime), another runtime in a child process (worker_runtime), or a
// command that times a file (command_runtime). Plans are compared in alternation
// (interleaved_timing).

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/onnx/import.h"
#include "assay/runtimes/runtime_identity.h"
#include "assay/skeleton/skeleton.h"

namespace assay {

/// The runtime works, but cannot load or run this one plan.
class PlanRefused : public InputError {
 public:
  using InputError::InputError;
};

/// A model in the two forms that runtimes start from.
struct RuntimeModel {
  Graph file;  ///< As imported.
  SkeletonCompiler compiled;
  Target target;
};

struct SessionOptions {
  std::vector<ValueId> watched{};  ///< What run() gives, in place of the model's outputs.
  bool profiles = false;
};

/// One step of a run, after the runtime has fused what it will.
struct KernelProfile {
  std::string kernel{};         ///< In the runtime's words.
  std::vector<NodeId> nodes{};  ///< The file's nodes whose work it is known to do.
  /// Whether it only changes a tensor's type or layout. Its `nodes` are then those that need it to.
  bool converts = false;
  std::vector<double> repetitions_ms{};  ///< One for each call of Session::time().
};

/// A plan, loaded. Its methods throw PlanRefused, Cancelled, and Error if the runtime fails.
class Session {
 public:
  virtual ~Session() = default;

  /// May be called from several threads at once.
  virtual std::vector<Tensor> run(std::span<const Tensor> inputs, const Monitor& monitor) = 0;
  /// One repetition: warms up, runs for a few milliseconds, and returns the median.
  virtual double time(std::span<const Tensor> inputs, const Monitor& monitor) = 0;
  /// The kernels in the order in which they ran. Only once, and only if the session `profiles`.
  virtual std::vector<KernelProfile> profile(const Monitor& monitor) = 0;
  /// Of the file that was loaded; 0 if there is none.
  virtual int64_t bytes() const = 0;
};

class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual const RuntimeIdentity& identity() const = 0;
  /// False if all that it can do is time whole files, and that slowly.
  virtual bool can_run() const { return true; }
  /// Those among which a plan may choose for a layer. The first is what the untouched model gets.
  virtual std::vector<ConvolutionAlgorithm> algorithms(const NodeWork& /*layer*/, Scheme /*scheme*/,
                                                       const Target& /*target*/) const {
    return {ConvolutionAlgorithm::Auto};
  }
  /// An empty plan gives the user's untouched file. The session must not outlive this or `model`.
  virtual std::unique_ptr<Session> prepare(const RuntimeModel& model, const Plan& plan,
                                           const SessionOptions& options,
                                           const Monitor& monitor) = 0;
  /// Any model, with inputs of these names and so many outputs. Only a worker can load one. Many
  /// threads may call it at once.
  virtual std::unique_ptr<Session> load(const OnnxFiles& /*files*/,
                                        const std::vector<std::string>& /*inputs*/,
                                        size_t /*outputs*/) {
    throw PlanRefused("it runs only whole plans");
  }
};

/// Assay's own kernels, in this process.
std::shared_ptr<Runtime> make_engine_runtime();

/// Times each export, in the dialect of `runtime`, by running a shell command with the file's path
/// for its {}. The last line that it prints is milliseconds. Throws InputError if there is no {},
/// and its sessions do if the command fails or prints no time.
std::shared_ptr<Runtime> make_command_runtime(std::string command, std::string runtime);

}  // namespace assay
