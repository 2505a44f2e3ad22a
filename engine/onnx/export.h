#pragma once

#include <string>

#include "assay/graph/graph.h"

namespace assay {

/// An imported model as an ONNX file again, quantised as `plan` says. It has opset 21, or the
/// original's if that is newer, and the original's inputs, outputs and metadata. Throws InputError
/// for a graph that came from no file or cannot run, a plan for another model, or more than 2 GiB.
std::string encode_onnx(const Graph& graph, const Plan& plan = {});

}  // namespace assay
