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
void encode_tensor(const Tensor& tensor, onnx::TensorProto& proto);

/// Fills in all but the name, which must be set already.
void encode_attribute(const Attribute& attribute, onnx::AttributeProto& proto);

}  // namespace assay
