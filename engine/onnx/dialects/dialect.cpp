#include "engine/onnx/dialects/dialect.h"

#include <array>

#include "assay/core/enum_names.h"

namespace assay {

std::span<const Dialect> dialects() {
  static const std::array all{engine_dialect(), onnxruntime_dialect(), openvino_dialect(),
                              tensorrt_dialect()};
  return all;
}

const Dialect& dialect_of(std::string_view runtime) {
  return find_by_name(dialects(), "runtime", runtime, &Dialect::runtime);
}

}  // namespace assay
