#include "engine/onnx/store_model.h"

#include <onnx/onnx_pb.h>

#include "assay/core/aligned_buffer.h"
#include "engine/onnx/tensor_proto.h"
#include "engine/ops/element_code.h"

namespace assay {
namespace {

// Runtimes infer shapes before they open external data, so they need small tensors in the model.
constexpr int64_t kLeastExternalBytes = 1024;
// Runtimes map a large tensor only if it starts a page, and Windows counts those in 64 KiB.
constexpr int64_t kMappedAlignment = int64_t{1} << 16;
constexpr int64_t kLeastMappedBytes = int64_t{1} << 20;
// For the tags and lengths around a tensor's bytes.
constexpr int64_t kFramingBytes = 32;

struct StoredTensor {
  onnx::TensorProto* proto;
  std::optional<ModelFiles::Range> range{};  // Empty if the message has its bytes.
  std::optional<int64_t> offset{};           // In the new data file.

  int64_t bytes() const {
    return static_cast<int64_t>(range ? range->size : proto->raw_data().size());
  }

  void copy_to(char* target) const {
    if (range) {
      range->stream().read(std::as_writable_bytes(std::span(target, range->size)));
    } else {
      std::ranges::copy(proto->raw_data(), target);
    }
  }
};

void list_tensors(google::protobuf::Message& message, ModelFiles& files,
                  std::vector<StoredTensor>& tensors) {
  if (auto* tensor = dynamic_cast<onnx::TensorProto*>(&message)) {
    StoredTensor& stored = tensors.emplace_back(tensor);
    if (!ModelFiles::is_in_file(*tensor)) return;
    stored.range = is_held_type(tensor->data_type()) ? files.locate(*tensor, stored_layout(*tensor))
                                                     : files.locate(*tensor);
    return;
  }
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated())
      list_tensors(*reflection.MutableMessage(&message, field), files, tensors);
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i)
      list_tensors(*reflection.MutableRepeatedMessage(&message, field, i), files, tensors);
  }
}

// Gives each large tensor an offset, and returns the file that has them there.
std::string gather_data(std::vector<StoredTensor>& tensors) {
  std::map<ModelFiles::Range, int64_t> placed;
  std::vector<const StoredTensor*> copied;
  int64_t end = 0;
  for (StoredTensor& tensor : tensors) {
    if (tensor.bytes() < kLeastExternalBytes) continue;
    const int64_t start =
        round_up(end, tensor.bytes() < kLeastMappedBytes ? kAlignment : kMappedAlignment);
    tensor.offset = tensor.range ? placed.emplace(*tensor.range, start).first->second : start;
    if (tensor.offset != start) continue;
    copied.push_back(&tensor);
    end = start + tensor.bytes();
  }
  std::string data(end, '\0');
  for (const StoredTensor* tensor : copied) tensor->copy_to(data.data() + *tensor->offset);
  return data;
}

void refer_to_data(const StoredTensor& tensor, const std::string& data_name) {
  onnx::TensorProto& proto = *tensor.proto;
  proto.clear_external_data();
  for (const auto& [key, value] : {std::pair("location", data_name),
                                   {"offset", std::to_string(*tensor.offset)},
                                   {"length", std::to_string(tensor.bytes())}}) {
    onnx::StringStringEntryProto& entry = *proto.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  proto.set_data_location(onnx::TensorProto::EXTERNAL);
  proto.clear_raw_data();
}

void move_data_in(const StoredTensor& tensor) {
  onnx::TensorProto& proto = *tensor.proto;
  proto.mutable_raw_data()->resize(tensor.bytes());
  tensor.copy_to(proto.mutable_raw_data()->data());
  proto.clear_external_data();
  proto.clear_data_location();
}

}  // namespace

OnnxFiles store_model(onnx::ModelProto& model, ModelFiles& files, const std::string& data_name,
                      int64_t most_bytes) {
  std::vector<StoredTensor> tensors;
  list_tensors(model, files, tensors);
  auto bytes = static_cast<int64_t>(model.ByteSizeLong());
  for (const StoredTensor& tensor : tensors)
    bytes += tensor.range ? tensor.bytes() + kFramingBytes : 0;
  OnnxFiles stored;
  if (bytes > most_bytes)
    stored = {{}, std::make_shared<const std::string>(gather_data(tensors)), data_name};
  for (const StoredTensor& tensor : tensors) {
    if (tensor.offset) {
      refer_to_data(tensor, data_name);
    } else if (tensor.range) {
      move_data_in(tensor);
    }
  }
  if (model.ByteSizeLong() > kMaxOnnxBytes)
    refuse("the export would be past ONNX's limit of 2 GiB, even without its weights");
  stored.model = std::make_shared<const std::string>(model.SerializeAsString());
  return stored;
}

}  // namespace assay
