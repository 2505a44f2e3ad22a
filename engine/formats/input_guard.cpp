#include "engine/formats/input_guard.h"

#include <sys/stat.h>

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

namespace assay {
namespace {

namespace fs = std::filesystem;

// The same for every name of a file: links, other mounts, and other cases where case is ignored.
using FileIdentity = std::pair<dev_t, ino_t>;

std::optional<FileIdentity> identity_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileIdentity(status.st_dev, status.st_ino);
}

fs::path real_name_of(const fs::path& path) {
  std::error_code missing;
  return fs::canonical(path, missing);
}

struct InputList {
  int guards = 0;
  // By name too, since an editor that saves a file gives it a new identity.
  std::set<fs::path> names;
  std::map<FileIdentity, fs::path> identities;
  std::vector<fs::path> announced;

  // The name under which the file at `path` was read.
  std::optional<fs::path> find(const fs::path& path) const {
    const std::optional<FileIdentity> identity = identity_of(path);
    if (!identity) return std::nullopt;
    if (const auto name = names.find(real_name_of(path)); name != names.end()) return *name;
    const auto known = identities.find(*identity);
    // A deleted file's identity soon goes to a new one.
    if (known == identities.end() || identity_of(known->second) != identity) return std::nullopt;
    return known->second;
  }
};

std::pair<InputList&, std::unique_lock<std::mutex>> locked_list() {
  static InputList list;
  static std::mutex mutex;
  return {list, std::unique_lock(mutex)};
}

[[noreturn]] void refuse_to_overwrite(const fs::path& output, const fs::path& input) {
  const bool same_name = output.filename() == input.filename();
  throw OutputIsInput(fmt::format(
      "{}: this file is also an input{}, and will not be overwritten: choose another name",
      output.string(), same_name ? "" : ", as " + input.string()));
}

}  // namespace

InputGuard::InputGuard() {
  const auto [list, lock] = locked_list();
  ++list.guards;
}

InputGuard::~InputGuard() {
  const auto [list, lock] = locked_list();
  if (--list.guards == 0) list = {};
}

void list_input(const fs::path& path) {
  const std::optional<FileIdentity> identity = identity_of(path);
  const fs::path name = real_name_of(path);
  const auto [list, lock] = locked_list();
  if (list.guards == 0 || !identity || name.empty()) return;
  list.names.insert(name);
  list.identities[*identity] = name;
  for (const fs::path& output : list.announced) {
    if (identity_of(output) == identity) refuse_to_overwrite(output, path);
  }
}

void unlist_input(const fs::path& path) {
  const std::optional<FileIdentity> identity = identity_of(path);
  const fs::path name = real_name_of(path);
  const auto [list, lock] = locked_list();
  list.names.erase(name);
  if (identity) list.identities.erase(*identity);
}

bool is_listed_input(const fs::path& path) {
  const auto [list, lock] = locked_list();
  return list.find(path).has_value();
}

void announce_output(const fs::path& path) {
  const auto [list, lock] = locked_list();
  if (const auto input = list.find(path)) refuse_to_overwrite(path, *input);
  if (list.guards > 0) list.announced.push_back(path);
}

void claim_output(const fs::path& path) {
  const auto [list, lock] = locked_list();
  if (const auto input = list.find(path)) refuse_to_overwrite(path, *input);
  std::erase(list.announced, path);
}

}  // namespace assay
