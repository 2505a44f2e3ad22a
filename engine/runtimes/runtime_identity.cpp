#include "assay/runtimes/runtime_identity.h"

#include "engine/onnx/dialects/dialect.h"

namespace assay {

std::string runtime_title(const RuntimeIdentity& runtime) {
  return std::string(runtime.provider == kCommandProvider ? "your runtime"
                                                          : dialect_of(runtime.name).title);
}

std::string describe_runtime(const RuntimeIdentity& runtime) {
  std::string text = runtime_title(runtime);
  if (runtime.provider == kCommandProvider) return text + " (by --measure-with)";
  if (!runtime.version.empty()) text += ' ' + runtime.version;
  if (!runtime.provider.empty() && !runtime.provider.starts_with("CPU"))
    text += " with " + runtime.provider;
  return runtime.cpu.empty() ? text : text + " on " + runtime.cpu;
}

}  // namespace assay
