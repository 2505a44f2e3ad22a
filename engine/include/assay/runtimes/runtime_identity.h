#pragma once

#include <string>

namespace assay {

/// Where a plan is to run, and so what its figures are true of.
struct RuntimeIdentity {
  std::string name = "assay";  ///< As --runtime has it.
  /// These three are empty if nothing was run there.
  std::string version{};
  std::string provider{};
  std::string cpu{};

  bool operator==(const RuntimeIdentity&) const = default;
};

/// The `provider` of a runtime that only the user's command has timed.
inline constexpr const char* kCommandProvider = "command";

/// Such as "ONNX Runtime".
std::string runtime_title(const RuntimeIdentity& runtime);

/// Such as "ONNX Runtime 1.32.0 on AMD EPYC (family 25, model 1)", with any provider but the CPU's.
std::string describe_runtime(const RuntimeIdentity& runtime);

}  // namespace assay
