#pragma once

namespace onnx {
class ModelProto;
}  // namespace onnx

namespace assay {

/// Replaces each call of one of the model's own functions by that function's nodes, which are named
/// "CALL/NODE", and drops the functions. A layer inside one can then have a plan of its own at each
/// call. Throws InputError if a function calls itself, or if the result would pass a limit of size.
void inline_functions(onnx::ModelProto& model);

}  // namespace assay
