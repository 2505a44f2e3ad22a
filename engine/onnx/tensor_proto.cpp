#include "engine/onnx/tensor_proto.h"

#include <onnx/onnx_pb.h>

#include <cstring>
#include <sstream>

#include "engine/formats/half.h"
#include "engine/ops/element_code.h"

namespace assay {
namespace {

// The type that holds an element's bits as they are stored.
DType stored_dtype(int code) {
  if (code == onnx::TensorProto::FLOAT16) return DType::UInt16;
  // Any byte but 0 is true, so flags are converted rather than copied.
  return code == onnx::TensorProto::BOOL ? DType::UInt8 : dtype_from_onnx(code);
}

template <class Field>
Tensor from_field(const Field& field, const Layout& layout) {
  if (field.size() != layout.size()) {
    refuse("{} needs {} values, and has {}", format_shape(layout.shape()), layout.size(),
           field.size());
  }
  Tensor stored(dtype_of<typename Field::value_type>(), layout.shape());
  std::copy(field.begin(), field.end(), stored.data<typename Field::value_type>());
  return stored.cast(layout.dtype());
}

Tensor from_typed_field(const onnx::TensorProto& proto, const Layout& layout) {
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

Tensor from_bytes(const std::string& bytes, const Layout& layout) {
  if (std::ssize(bytes) != layout.bytes()) {
    refuse("{} needs {} bytes, and has {}", format_shape(layout.shape()), layout.bytes(),
           bytes.size());
  }
  Tensor stored(layout);
  std::memcpy(stored.raw(), bytes.data(), bytes.size());
  return stored;
}

ExternalRange external_range(const onnx::TensorProto& proto) {
  ExternalRange range;
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") range.location = entry.value();
    if (entry.key() == "offset") range.offset = entry.value();
    if (entry.key() == "length") range.length = entry.value();
  }
  return range;
}

}  // namespace

void encode_attribute(const Attribute& attribute, onnx::AttributeProto& proto) {
  if (const auto* integer = std::get_if<int64_t>(&attribute)) {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(*integer);
  } else if (const auto* real = std::get_if<float>(&attribute)) {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(*real);
  } else if (const auto* integers = std::get_if<Ints>(&attribute)) {
    proto.set_type(onnx::AttributeProto::INTS);
    proto.mutable_ints()->Add(integers->begin(), integers->end());
  } else if (const auto* reals = std::get_if<std::vector<float>>(&attribute)) {
    proto.set_type(onnx::AttributeProto::FLOATS);
    proto.mutable_floats()->Add(reals->begin(), reals->end());
  } else if (const auto* tensor = std::get_if<Tensor>(&attribute)) {
    proto.set_type(onnx::AttributeProto::TENSOR);
    encode_tensor(*tensor, *proto.mutable_t());
  } else if (proto.name() == "activations") {
    // The one list of strings, which importing joins.
    proto.set_type(onnx::AttributeProto::STRINGS);
    std::istringstream list(std::get<std::string>(attribute));
    for (std::string item; std::getline(list, item, ',');) proto.add_strings(item);
  } else {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(std::get<std::string>(attribute));
  }
}

std::string element_obstacle(int code) {
  try {
    dtype_from_onnx(code);
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

Tensor decode_tensor(const onnx::TensorProto& proto, ExternalData& external) {
  const int code = proto.data_type();
  const Layout layout(stored_dtype(code), {proto.dims().begin(), proto.dims().end()});
  const auto convert = [code](const Tensor& stored) {
    return code == onnx::TensorProto::FLOAT16 ? widen_halves(stored)
                                              : stored.cast(dtype_from_onnx(code));
  };
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    return external.read(external_range(proto), layout, code, convert);
  }
  return convert(proto.raw_data().empty() ? from_typed_field(proto, layout)
                                          : from_bytes(proto.raw_data(), layout));
}

Tensor decode_tensor(const onnx::TensorProto& proto) {
  ExternalData none;
  return decode_tensor(proto, none);
}

void move_data_in(onnx::TensorProto& proto, ExternalData& external) {
  if (proto.data_location() != onnx::TensorProto::EXTERNAL) return;
  const Layout layout(stored_dtype(proto.data_type()), {proto.dims().begin(), proto.dims().end()});
  const Tensor stored =
      external.read(external_range(proto), layout, proto.data_type(), std::identity());
  proto.set_raw_data(stored.raw(), layout.bytes());
  proto.clear_external_data();
  proto.clear_data_location();
}

void encode_tensor(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(onnx_code(tensor.dtype()));
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  const Tensor packed = tensor.contiguous();
  proto.set_raw_data(packed.raw(), packed.layout().bytes());
}

}  // namespace assay
