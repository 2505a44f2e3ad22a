#include "engine/onnx/dialects/dialect.h"

#include <fmt/format.h>
#include <strings.h>

namespace assay {

std::span<const Dialect> dialects() {
  static const std::array all{engine_dialect(), onnxruntime_dialect(), openvino_dialect(),
                              tensorrt_dialect()};
  return all;
}

const Dialect& dialect_of(std::string_view runtime) {
  std::vector<std::string_view> names;
  for (const Dialect& dialect : dialects()) {
    if (strcasecmp(std::string(runtime).c_str(), std::string(dialect.runtime).c_str()) == 0)
      return dialect;
    names.push_back(dialect.runtime);
  }
  refuse("unknown runtime \"{}\": choose from {}", runtime, fmt::join(names, ", "));
}

}  // namespace assay
