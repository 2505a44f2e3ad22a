#pragma once

#include "assay/onnx/file_facts.h"

namespace assay {

/// No file is raised to an opset before this one, from which most operators have today's form.
inline constexpr int kLeastRaisedOpset = 13;

/// Rewrites those of the file's nodes whose operators changed their form after opset `from` and by
/// opset `to`, and leaves the others alone.
void raise_opset(Graph& graph, FileFacts& facts, int from, int to);

}  // namespace assay
