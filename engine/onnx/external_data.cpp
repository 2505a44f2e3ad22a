#include "engine/onnx/external_data.h"

#include <algorithm>
#include <charconv>
#include <fstream>

#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"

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
      return same->second.reshape(layout.shape());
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

}  // namespace assay
