#pragma once

#include <string>

#include "assay/onnx/import.h"
#include "engine/onnx/model_files.h"

namespace assay {

/// Serialises a model that was parsed from `files`, and may have been edited since. It holds all
/// its weights if it then has at most `most_bytes`. Otherwise they go to one file of external data.
OnnxFiles store_model(onnx::ModelProto& model, ModelFiles& files, const std::string& data_name,
                      int64_t most_bytes);

}  // namespace assay
