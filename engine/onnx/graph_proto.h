#pragma once

#include <string>

#include "assay/graph/graph.h"
#include "engine/formats/file.h"

namespace onnx {
class ModelProto;
}  // namespace onnx

namespace assay {

/// Protocol Buffers count a message's bytes in an int.
inline constexpr SizeLimit kOnnxSizeLimit{
    INT32_MAX, "an ONNX file cannot be larger than 2 GiB: save its weights as external data"};

/// Up to this IR version every initializer is listed as an input, and none can be given.
inline constexpr int64_t kLastIrWithoutDefaults = 3;

/// Whether a domain's operators are the standard ones.
inline bool is_standard_domain(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

/// Throws InputError unless the bytes are a whole model. Its own functions are inlined.
void parse_model(std::string_view bytes, onnx::ModelProto& model);

}  // namespace assay
