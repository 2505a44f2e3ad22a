#include "engine/onnx/tensor_proto.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "engine/formats/half.h"
#include "engine/ops/element_code.h"

namespace assay {
namespace {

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

// Each entry is one element, or one byte of them where several fill that exactly.
Tensor from_narrow_field(const onnx::TensorProto& proto, const NarrowType& type,
                         const Shape& shape) {
  if (type.bits <= 8 && 8 % type.bits == 0)
    return type.unpack(from_field(proto.int32_data(), stored_layout(proto)).bytes(), shape);
  const Tensor patterns = from_field(proto.int32_data(), Layout(DType::Int32, shape));
  Tensor values(DType::Float32, shape);
  std::ranges::transform(patterns.values<int32_t>(), values.data<float>(),
                         [&](int32_t pattern) { return type.decode(pattern); });
  return values;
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

// Shapes are worked out from the others, as from a table of indices or a mask.
bool may_be_weights(DType dtype) {
  return is_floating(dtype) || dtype == DType::Int8 || dtype == DType::UInt8;
}

}  // namespace

Layout stored_layout(const onnx::TensorProto& proto) {
  const int code = proto.data_type();
  // Any byte but 0 is true, so flags are converted rather than copied.
  const Layout layout(code == onnx::TensorProto::BOOL ? DType::UInt8 : dtype_from_onnx(code),
                      {proto.dims().begin(), proto.dims().end()});
  const NarrowType* narrow = find_narrow_type(code);
  return narrow == nullptr ? layout : Layout(DType::UInt8, {narrow->packed_bytes(layout.size())});
}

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

Tensor decode_tensor(const onnx::TensorProto& proto, ModelFiles& files, bool reads_weights) {
  const int code = proto.data_type();
  const Layout layout = stored_layout(proto);
  const Shape shape(proto.dims().begin(), proto.dims().end());
  const NarrowType* narrow = find_narrow_type(code);
  const auto convert = [&](const Tensor& stored) {
    return narrow != nullptr ? narrow->unpack(stored.bytes(), shape)
                             : stored.cast(dtype_from_onnx(code));
  };
  if (ModelFiles::is_in_file(proto)) {
    const ModelFiles::Range range = files.locate(proto, layout);
    const auto read = [&] {
      const Layout held(dtype_from_onnx(code), shape);
      if (!reads_weights && layout.bytes() >= kLargeTensorBytes && may_be_weights(held.dtype()))
        return Tensor::unread(held);
      files.reserve_memory(held.bytes());
      Tensor stored(layout);
      range.stream().read({stored.raw(), range.size});
      return convert(stored);
    };
    return files.shared(range, code, read).reshape(shape);
  }
  if (narrow != nullptr && proto.raw_data().empty())
    return from_narrow_field(proto, *narrow, shape);
  return convert(proto.raw_data().empty() ? from_typed_field(proto, layout)
                                          : from_bytes(proto.raw_data(), layout));
}

void encode_tensor(const Tensor& tensor, onnx::TensorProto& proto, int code) {
  proto.set_data_type(code == 0 ? onnx_code(tensor.dtype()) : code);
  proto.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  Tensor packed = tensor.contiguous();
  if (is_half_code(code)) {
    packed = narrowed_to_16_bits(code == kOnnxBFloat16 ? Element::BFloat : Element::Float, packed);
  } else if (code != 0) {
    packed = paired_nibbles(packed.reshape({1, packed.size()}));
  }
  proto.set_raw_data(packed.raw(), packed.layout().bytes());
}

}  // namespace assay
