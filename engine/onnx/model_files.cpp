#include "engine/onnx/model_files.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>

#include "assay/core/parallel.h"
#include "assay/onnx/import.h"
#include "engine/core/resource_limits.h"
#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "engine/onnx/inline_functions.h"

namespace assay {
namespace {

namespace fs = std::filesystem;
namespace wire = google::protobuf::io;
using WireFormat = google::protobuf::internal::WireFormatLite;

// Keys of external data, for a tensor whose bytes were left in the model's own file.
constexpr const char* kOwnOffsetKey = "assay.offset";
constexpr const char* kOwnLengthKey = "assay.length";
// Enough for a Constant in a few branches. Each level copies what it keeps.
constexpr int kDeepestSkim = 16;

void require_onnx_size(uint64_t size) {
  if (size > kMaxOnnxBytes)
    refuse("an ONNX file cannot be larger than 2 GiB: save its weights as external data");
}

[[noreturn]] void refuse_unparsed(std::string_view start) {
  // Every exporter writes the IR version first, as field 1.
  throw InputError(start.starts_with('\x08') ? "this ONNX model is truncated or damaged"
                                             : "this is not an ONNX model");
}

std::string bytes_in(const ModelFiles::Range& range) {
  std::string bytes(range.size, '\0');
  range.stream().read(std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

// Reads a file for Protocol Buffers, and skips without reading.
class SkippingReader : public wire::CopyingInputStream {
 public:
  explicit SkippingReader(const ModelFiles::File& file) : rest_{&file, 0, file.size} {}

  int Read(void* buffer, int size) override {
    const ByteStream stream = rest_.stream();
    const int count = Skip(size);
    stream.read({static_cast<std::byte*>(buffer), static_cast<size_t>(count)});
    return count;
  }

  int Skip(int count) override {
    const uint64_t skipped = std::min<uint64_t>(count, rest_.size);
    rest_ = {rest_.file, rest_.offset + skipped, rest_.size - skipped};
    return static_cast<int>(skipped);
  }

 private:
  ModelFiles::Range rest_;
};

std::string place_of_raw_data(int offset, int length) {
  onnx::TensorProto tensor;
  for (const auto& [key, number] : {std::pair(kOwnOffsetKey, offset), {kOwnLengthKey, length}}) {
    onnx::StringStringEntryProto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(std::to_string(number));
  }
  return tensor.SerializeAsString();
}

// Copies a message to `kept`, with the place of each large tensor's bytes in place of those.
// Returns whether it was whole.
bool skim(wire::CodedInputStream& input, const google::protobuf::Descriptor& type, int depth,
          std::string& kept) {
  wire::StringOutputStream stream(&kept);
  wire::CodedOutputStream output(&stream);
  while (const uint32_t tag = input.ReadTag()) {
    if (WireFormat::GetTagWireType(tag) != WireFormat::WIRETYPE_LENGTH_DELIMITED) {
      if (!WireFormat::SkipField(&input, tag, &output)) return false;
      continue;
    }
    int length = 0;
    if (!input.ReadVarintSizeAsInt(&length) || length > input.BytesUntilLimit()) return false;
    const google::protobuf::FieldDescriptor* large =
        length >= kLargeTensorBytes ? type.FindFieldByNumber(WireFormat::GetTagFieldNumber(tag))
                                    : nullptr;
    std::string contents;
    if (large != nullptr && large->name() == "raw_data") {
      output.WriteString(place_of_raw_data(input.CurrentPosition(), length));
      input.Skip(length);
      continue;
    }
    if (large != nullptr && large->message_type() != nullptr && depth < kDeepestSkim) {
      const wire::CodedInputStream::Limit outer = input.PushLimit(length);
      if (!skim(input, *large->message_type(), depth + 1, contents)) return false;
      input.PopLimit(outer);
    } else if (!input.ReadString(&contents, length)) {
      return false;
    }
    output.WriteTag(tag);
    output.WriteVarint64(contents.size());
    output.WriteString(contents);
  }
  return input.ConsumedEntireMessage();
}

std::string skimmed(const ModelFiles::File& file) {
  SkippingReader reader(file);
  wire::CopyingInputStreamAdaptor stream(&reader, kLargeTensorBytes);
  wire::CodedInputStream input(&stream);
  input.PushLimit(static_cast<int>(file.size));
  std::string kept;
  if (!skim(input, *onnx::ModelProto::descriptor(), 0, kept))
    refuse_unparsed(bytes_in({&file, 0, std::min<uint64_t>(file.size, 1)}));
  return kept;
}

std::string external_entry(const onnx::TensorProto& tensor, std::string_view key) {
  std::string value;
  for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == key) value = entry.value();
  }
  return value;
}

uint64_t byte_count(const std::string& text, const char* role, uint64_t fallback) {
  if (text.empty()) return fallback;
  uint64_t count = 0;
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

}  // namespace

ByteStream ModelFiles::Range::stream() const {
  if (file->bytes != nullptr) {
    return {size, [next = file->bytes->data() + offset](std::span<std::byte> bytes) mutable {
              std::copy_n(next, bytes.size(), reinterpret_cast<char*>(bytes.data()));
              next += bytes.size();
            }};
  }
  const auto opened = std::make_shared<std::ifstream>(file->path, std::ios::binary);
  opened->seekg(static_cast<std::streamoff>(offset));
  return {size, [opened](std::span<std::byte> bytes) {
            if (!opened->read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
              refuse("cannot be read");
          }};
}

ModelFiles::ModelFiles(GraphOrigin origin)
    : origin_(std::move(origin)), is_known_(!origin_.hash.empty()) {
  if (origin_.bytes) own_ = {.bytes = origin_.bytes.get(), .size = origin_.bytes->size()};
  if (!origin_.path.empty()) own_ = {.path = origin_.path, .size = stream_file(origin_.path).size};
  require_onnx_size(own_.size);
}

void ModelFiles::require_unchanged(bool is_unchanged) const {
  if (is_known_ && !is_unchanged) refuse("it has changed since it was read");
}

void ModelFiles::parse(onnx::ModelProto& model) {
  const std::string bytes = skimmed(own_);
  const std::string hash = stream_hash(Range{&own_, 0, own_.size}.stream());
  require_unchanged(std::exchange(origin_.hash, hash) == hash);
  parse_model(bytes, model);
}

std::string ModelFiles::read_model() const {
  std::string bytes = bytes_in({&own_, 0, own_.size});
  require_unchanged(content_hash(bytes) == origin_.hash);
  return bytes;
}

ModelFiles::File& ModelFiles::data_file(const std::string& location) {
  if (const auto known = locations_.find(location); known != locations_.end())
    return *known->second;
  if (origin_.data) {
    return files_.try_emplace({}, File{.bytes = origin_.data.get(), .size = origin_.data->size()})
        .first->second;
  }
  const fs::path& model = origin_.path;
  if (model.empty()) refuse("only a model that is read from a file can have one");
  if (location.empty() || location.find('\0') != std::string::npos) refuse("that is no file name");
  const fs::path folder = resolved(model.parent_path());
  std::error_code error;
  const fs::path path = fs::canonical(folder / location, error);
  // Download caches link a model and its weights into one store, which is then their folder.
  const bool stays_inside =
      fs::path(location).is_relative() &&
      is_inside((folder / location).lexically_normal(), folder) &&
      (error || is_inside(path, folder) || is_inside(path, resolved(model).parent_path()));
  if (!stays_inside) refuse("it must be a relative path that stays inside the model's folder");
  if (error) refuse("cannot be read: {}", error.message());
  const uintmax_t size = fs::file_size(path, error);  // Fails for all but a regular file.
  if (error) refuse("cannot be read: {}", error.message());
  list_input(path);
  const fs::file_time_type written = fs::last_write_time(path, error);
  require_unchanged(origin_.data_files.emplace(path, written).first->second == written);
  File& file = files_.try_emplace(path, File{.path = path, .size = size}).first->second;
  locations_[location] = &file;
  return file;
}

bool ModelFiles::is_in_file(const onnx::TensorProto& tensor) {
  return tensor.data_location() == onnx::TensorProto::EXTERNAL ||
         !external_entry(tensor, kOwnOffsetKey).empty();
}

ModelFiles::Range ModelFiles::locate(const onnx::TensorProto& tensor, const Layout& stored) {
  const auto find = [&](File& file, const char* offset_key, const char* length_key) {
    const auto size = static_cast<uint64_t>(stored.bytes());
    const uint64_t offset = byte_count(external_entry(tensor, offset_key), "offset", 0);
    const uint64_t length = byte_count(external_entry(tensor, length_key), "length", size);
    if (length != size)
      refuse("{} needs {} bytes, and its length is {}", format_shape(stored.shape()), size, length);
    if (offset > file.size || size > file.size - offset)
      refuse("it has {} bytes, too few for {} at offset {}", file.size, size, offset);
    const Range range{&file, offset, size};
    // Otherwise a small model could claim a file's bytes any number of times.
    if (claimed_.emplace(range, tensor.data_type()).second) file.claimed_bytes += size;
    if (file.claimed_bytes > file.size) refuse("the tensors in it overlap");
    return range;
  };
  if (tensor.data_location() != onnx::TensorProto::EXTERNAL)
    return find(own_, kOwnOffsetKey, kOwnLengthKey);
  const std::string location = external_entry(tensor, "location");
  return located_at(fmt::format("external file \"{}\"", location),
                    [&] { return find(data_file(location), "offset", "length"); });
}

ModelFiles::Range ModelFiles::locate(const onnx::TensorProto& tensor) {
  const bool is_external = tensor.data_location() == onnx::TensorProto::EXTERNAL;
  const std::string length = external_entry(tensor, is_external ? "length" : kOwnLengthKey);
  if (length.empty()) refuse("the external data of \"{}\" needs a length", tensor.name());
  const uint64_t bytes = std::min<uint64_t>(byte_count(length, "length", 0), INT64_MAX);
  return locate(tensor, Layout(DType::UInt8, {static_cast<int64_t>(bytes)}));
}

Tensor ModelFiles::shared(const Range& range, int kind, const std::function<Tensor()>& make) {
  if (const auto same = tensors_.find({range, kind}); same != tensors_.end()) return same->second;
  if (range.file != &own_) external_.push_back(range);
  return tensors_.emplace(std::pair(range, kind), make()).first->second;
}

// The system would grant it, and end the process while it was being filled.
void ModelFiles::reserve_memory(int64_t bytes) {
  reserved_bytes_ += bytes;
  if (reserved_bytes_ > usable_memory_bytes())
    refuse("the weights take more than the {} MiB of memory", usable_memory_bytes() >> 20);
}

std::string ModelFiles::hash() const {
  if (external_.empty()) return origin_.hash;
  std::vector<std::string> hashes(external_.size());
  parallel_for(std::ssize(hashes), available_threads(), [&](int64_t index, int /*worker*/) {
    hashes[index] = stream_hash(external_[index].stream());
  });
  std::string chain;
  for (const std::string& hash : hashes) chain = content_hash(chain.append(hash));
  return content_hash(origin_.hash + chain);
}

void parse_model(std::string_view bytes, onnx::ModelProto& model) {
  require_onnx_size(bytes.size());
  wire::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                static_cast<int>(bytes.size()));
  // A subgraph is three messages down. Room for twice our limit lets that limit name the cause.
  stream.SetRecursionLimit(2 * 3 * kMaxGraphNesting);
  if (!model.ParseFromCodedStream(&stream) || !stream.ConsumedEntireMessage() || !model.has_graph())
    refuse_unparsed(bytes);
  inline_functions(model);
}

}  // namespace assay
