#include "engine/onnx/tensor_proto.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>
#include <sstream>

#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "engine/ops/element_code.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

uintmax_t byte_count(const std::string& text, const char* role, uintmax_t fallback) {
  if (text.empty()) return fallback;
  uintmax_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) {
    refuse("its {} is \"{}\", which is no count of bytes", role, text);
  }
  return count;
}

// Empty unless every part of the path exists.
fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

// Of the tensor's data as it is stored. A narrow type's is a run of bytes.
Layout stored_layout(const onnx::TensorProto& proto) {
  const int code = proto.data_type();
  // Any byte but 0 is true, so flags are converted rather than copied.
  const Layout layout(code == onnx::TensorProto::BOOL ? DType::UInt8 : dtype_from_onnx(code),
                      {proto.dims().begin(), proto.dims().end()});
  const NarrowType* narrow = find_narrow_type(code);
  return narrow == nullptr ? layout : Layout(DType::UInt8, {narrow->packed_bytes(layout.size())});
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

ExternalData::File& ExternalData::file_at(const std::string& location) {
  if (const auto known = locations_.find(location); known != locations_.end())
    return *known->second;
  if (model_.empty()) refuse("only a model that is read from a file can have one");
  if (location.empty() || location.find('\0') != std::string::npos) refuse("that is no file name");
  const fs::path folder = resolved(fs::absolute(model_).parent_path());
  std::error_code error;
  const fs::path path = fs::canonical(folder / location, error);
  // Download caches link a model and its weights into one store, which is then their folder.
  const bool stays_inside =
      fs::path(location).is_relative() &&
      is_inside((folder / location).lexically_normal(), folder) &&
      (error || is_inside(path, folder) || is_inside(path, resolved(model_).parent_path()));
  if (!stays_inside) refuse("it must be a relative path that stays inside the model's folder");
  if (error) refuse("cannot be read: {}", error.message());
  const uintmax_t size = fs::file_size(path, error);  // Fails for all but a regular file.
  if (error) refuse("cannot be read: {}", error.message());
  list_input(path);
  File& file = files_.try_emplace(path, File{path, size}).first->second;
  locations_[location] = &file;
  return file;
}

Tensor ExternalData::read(const ExternalRange& range, const Layout& layout, int kind,
                          const std::function<Tensor(const Tensor&)>& convert) {
  return located_at(fmt::format("external file \"{}\"", range.location), [&] {
    File& file = file_at(range.location);
    const auto bytes = static_cast<uintmax_t>(layout.bytes());
    const uintmax_t offset = byte_count(range.offset, "offset", 0);
    if (byte_count(range.length, "length", bytes) != bytes) {
      refuse("{} needs {} bytes, and its length is {}", format_shape(layout.shape()), bytes,
             range.length);
    }
    if (offset > file.size || bytes > file.size - offset) {
      refuse("it has {} bytes, too few for {} at offset {}", file.size, bytes, offset);
    }
    const std::tuple key(&file, offset, layout.bytes(), kind);
    if (const auto same = tensors_.find(key); same != tensors_.end()) {
      return same->second;
    }
    // Otherwise a small model could claim a file's bytes any number of times.
    file.bytes_read += bytes;
    if (file.bytes_read > file.size) refuse("the tensors in it overlap");

    Tensor stored(layout);
    auto* const first = reinterpret_cast<char*>(stored.raw());
    std::ifstream stream(file.path, std::ios::binary);
    if (!stream.seekg(static_cast<std::streamoff>(offset)).read(first, layout.bytes())) {
      refuse("cannot be read");
    }
    hash_ = content_hash(hash_ + content_hash({first, bytes}));
    return tensors_.emplace(key, convert(stored)).first->second;
  });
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

Tensor decode_tensor(const onnx::TensorProto& proto, ExternalData& external) {
  const int code = proto.data_type();
  const Layout layout = stored_layout(proto);
  const Shape shape(proto.dims().begin(), proto.dims().end());
  const NarrowType* narrow = find_narrow_type(code);
  const auto convert = [&](const Tensor& stored) {
    return narrow != nullptr ? narrow->unpack(stored.bytes(), shape)
                             : stored.cast(dtype_from_onnx(code));
  };
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    return external.read(external_range(proto), layout, code, convert).reshape(shape);
  }
  if (narrow != nullptr && proto.raw_data().empty())
    return from_narrow_field(proto, *narrow, shape);
  return convert(proto.raw_data().empty() ? from_typed_field(proto, layout)
                                          : from_bytes(proto.raw_data(), layout));
}

void move_data_in(onnx::TensorProto& proto, ExternalData& external) {
  if (proto.data_location() != onnx::TensorProto::EXTERNAL) return;
  const Layout layout = stored_layout(proto);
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
