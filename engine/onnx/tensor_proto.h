#pragma once

#include "assay/graph/attributes.h"
#include "assay/tensor/tensor.h"
#include "engine/onnx/external_data.h"

namespace onnx {
class AttributeProto;
class TensorProto;
}  // namespace onnx

namespace assay {

/// float16 becomes float32. Throws InputError if the data does not fill the shape, before
/// allocating.
Tensor decode_tensor(const onnx::TensorProto& proto, ExternalData& external);
/// The same, for a tensor with no external data.
Tensor decode_tensor(const onnx::TensorProto& proto);

/// Has a tensor hold its data itself, if another file does.
void move_data_in(onnx::TensorProto& proto, ExternalData& external);

/// Fills in all but the name.
void encode_tensor(const Tensor& tensor, onnx::TensorProto& proto);

/// Fills in all but the name, which must be set already.
void encode_attribute(const Attribute& attribute, onnx::AttributeProto& proto);

/// Why Assay cannot hold ONNX's element type `code`; empty if it can.
std::string element_obstacle(int code);

}  // namespace assay
