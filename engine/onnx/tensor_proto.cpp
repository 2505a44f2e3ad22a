#include "assay/onnx/tensor_proto.h"

#include <onnx/onnx_pb.h>

#include <cstring>

#include "assay/ops/element_code.h"

namespace assay {
namespace {

template <class Field>
Tensor from_field(const Field& field, const Layout& layout) {
  if (field.size() != layout.size()) {
    refuse("{} needs {} values, and has {}", format_layout(layout), layout.size(), field.size());
  }
  Tensor stored(dtype_of<typename Field::value_type>(), layout.shape());
  std::copy(field.begin(), field.end(), stored.data<typename Field::value_type>());
  return stored.cast(layout.dtype());
}

Tensor from_bytes(const std::string& bytes, const Layout& layout) {
  if (std::ssize(bytes) != layout.bytes()) {
    refuse("{} needs {} bytes, and has {}", format_layout(layout), layout.bytes(), bytes.size());
  }
  // Any byte but 0 is true, so flags are converted rather than copied.
  Tensor stored(layout.dtype() == DType::Bool ? DType::UInt8 : layout.dtype(), layout.shape());
  std::memcpy(stored.raw(), bytes.data(), bytes.size());
  return stored.cast(layout.dtype());
}

}  // namespace

std::string element_obstacle(int code) {
  try {
    dtype_from_onnx(code);
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

std::string tensor_obstacle(const onnx::TensorProto& proto) {
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    return "data in an external file is not supported";
  }
  return element_obstacle(proto.data_type());
}

Tensor decode_tensor(const onnx::TensorProto& proto) {
  const Layout layout(dtype_from_onnx(proto.data_type()),
                      {proto.dims().begin(), proto.dims().end()});
  if (!proto.raw_data().empty()) return from_bytes(proto.raw_data(), layout);
  switch (layout.dtype()) {
    case DType::Float32:
      return from_field(proto.float_data(), layout);
    case DType::Float64:
      return from_field(proto.double_data(), layout);
    case DType::Int64:
      return from_field(proto.int64_data(), layout);
    case DType::UInt32:
    case DType::UInt64:
      return from_field(proto.uint64_data(), layout);
    default:
      return from_field(proto.int32_data(), layout);
  }
}

}  // namespace assay
