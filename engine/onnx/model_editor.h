#pragma once

#include "assay/graph/graph.h"

namespace onnx {
class ModelProto;
}

namespace assay {

/// Turns `model`, from which `file` was imported, into `edited`. Nodes and weights that both have
/// are kept as they are, those that the edit has left unread are dropped, and equal new constants
/// are stored once. Each node's name is given by `name_of`, if there is one.
void edit_model(onnx::ModelProto& model, const Graph& file, Graph edited,
                std::string (*name_of)(const Node&) = nullptr);

}  // namespace assay
