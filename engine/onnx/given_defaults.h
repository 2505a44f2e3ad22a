#pragma once

// ONNX Runtime lets a caller give an input that has a default. OpenVINO and TensorRT take such an
// input for a constant, so they can be fed it only from a file in which it has no default.

#include <string>

#include "assay/graph/graph.h"

namespace onnx {
class ModelProto;
}  // namespace onnx

namespace assay {

/// Removes the initializers of those inputs that `graph` was imported as being given.
void drop_given_defaults(onnx::ModelProto& model, const Graph& graph);

/// The same, for the bytes of the graph's file or of an export.
std::string without_given_defaults(std::string file, const Graph& graph);

}  // namespace assay
