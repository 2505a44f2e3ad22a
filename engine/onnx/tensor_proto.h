#pragma once

#include "assay/graph/attributes.h"
#include "assay/tensor/tensor.h"
#include "engine/onnx/model_files.h"

namespace onnx {
class AttributeProto;
class TensorProto;
}  // namespace onnx

namespace assay {

/// Of the tensor's data as it is stored. A narrow type's is a run of bytes.
Layout stored_layout(const onnx::TensorProto& proto);

/// A narrow type becomes the one that holds it. Throws InputError if the data does not fill the
/// shape, before allocating. Unless it `reads_weights`, large weights are Tensor::unread().
Tensor decode_tensor(const onnx::TensorProto& proto, ModelFiles& files, bool reads_weights = true);

/// Fills in all but the name.
/// With a `code`, it is stored as that narrower type: a 16-bit float, or a 4-bit integer.
void encode_tensor(const Tensor& tensor, onnx::TensorProto& proto, int code = 0);

/// Fills in all but the name, which must be set already.
void encode_attribute(const Attribute& attribute, onnx::AttributeProto& proto);

}  // namespace assay
