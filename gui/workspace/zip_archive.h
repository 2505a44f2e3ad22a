#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct zip;

namespace assay::gui {

struct ZipEntry {
  std::string name;
  std::string bytes;
  bool deflated = true;
};

/// The bytes of an archive. Throws Error.
std::string zipOf(const std::vector<ZipEntry>& entries);

/// Reads entries of an archive that may be anyone's. They are asked for by name and come back as
/// bytes, so no name in the archive is ever taken for a path.
class ZipReader {
 public:
  /// Throws InputError.
  explicit ZipReader(const std::filesystem::path& path);

  /// Empty if there is no such entry. Throws InputError for one that is damaged or has over
  /// `mostBytes`, and once all that was read is out of proportion to the archive's size.
  std::optional<std::string> read(const std::string& name, uint64_t mostBytes);

 private:
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  uint64_t bytesLeft_ = 0;
};

}  // namespace assay::gui
