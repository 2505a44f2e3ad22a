#pragma once

#include "assay/tensor/tensor.h"

namespace onnx {
class TensorProto;
}

namespace assay {

/// Why Assay cannot hold a well-formed tensor of this kind; empty if it can.
std::string tensor_obstacle(const onnx::TensorProto& proto);

/// Throws InputError if the data does not fill the shape, before allocating.
Tensor decode_tensor(const onnx::TensorProto& proto);

/// Why Assay cannot hold ONNX's element type `code`; empty if it can.
std::string element_obstacle(int code);

}  // namespace assay
