#include "engine/core/resource_limits.h"

#include <tbb/info.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace assay {
namespace {

namespace fs = std::filesystem;

bool lists_word(const std::string& commas, const std::string& word) {
  return (',' + commas + ',').find(',' + word + ',') != std::string::npos;
}

// The kernel writes a space in a mount's path as \040.
fs::path unescaped_mount_path(std::string path) {
  for (size_t at = 0; (at = path.find("\\040", at)) != std::string::npos;) {
    path.erase(at, 3)[at] = ' ';
  }
  return path;
}

// A line is "ID:CONTROLLERS:PATH". Version 2 has one hierarchy, which names no controller.
std::optional<fs::path> own_cgroup(const fs::path& root, const std::string& controller) {
  std::ifstream file(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (lists_word(controllers, controller)) return path;
  }
  return std::nullopt;
}

// The folders of the process's group and of those ancestors that are mounted.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  // A line is "ID PARENT DEVICE TOP PLACE OPTIONS... - TYPE SOURCE OPTIONS".
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string word;
    std::string top;
    std::string place;
    std::string type;
    std::string options;
    fields >> word >> word >> word >> top >> place;
    while (fields >> word && word != "-") {
    }
    fields >> type >> word >> options;
    if (type != "cgroup2" && (type != "cgroup" || !lists_word(options, controller))) continue;
    const std::optional<fs::path> group = own_cgroup(root, type == "cgroup" ? controller : "");
    if (!group) continue;
    // A container mounts only its own part of the hierarchy.
    const fs::path below_top = group->lexically_relative(unescaped_mount_path(top));
    if (below_top.empty() || *below_top.begin() == "..") continue;
    folders.push_back(root / unescaped_mount_path(place).relative_path());
    for (const fs::path& part : below_top) folders.push_back(folders.back() / part);
  }
  return folders;
}

// No limit is written as "max" or -1, which both give nothing.
std::optional<int64_t> positive_number_in(const fs::path& path, int field = 0) {
  std::ifstream file(path);
  int64_t number = 0;
  for (int read = 0; read <= field; ++read) file >> number;
  return file && number > 0 ? std::optional(number) : std::nullopt;
}

const CgroupLimits& own_limits() {
  static const CgroupLimits limits = read_cgroup_limits();
  return limits;
}

}  // namespace

CgroupLimits read_cgroup_limits(const fs::path& root) {
  CgroupLimits limits;
  const auto limit_cores = [&](std::optional<int64_t> quota, std::optional<int64_t> period) {
    if (!quota || !period) return;
    limits.cores =
        static_cast<int>(std::clamp<int64_t>(*quota / *period, 1, limits.cores.value_or(INT_MAX)));
  };
  for (const fs::path& folder : cgroup_folders(root, "cpu")) {
    limit_cores(positive_number_in(folder / "cpu.max"), positive_number_in(folder / "cpu.max", 1));
    limit_cores(positive_number_in(folder / "cpu.cfs_quota_us"),
                positive_number_in(folder / "cpu.cfs_period_us"));
  }
  // Version 1 writes no limit as the last page below 2^63.
  constexpr int64_t kNoMemoryLimit = int64_t{1} << 62;
  for (const fs::path& folder : cgroup_folders(root, "memory")) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      const int64_t bytes = positive_number_in(folder / name).value_or(kNoMemoryLimit);
      if (bytes >= kNoMemoryLimit) continue;
      limits.memory_bytes = std::min<size_t>(bytes, limits.memory_bytes.value_or(SIZE_MAX));
    }
  }
  return limits;
}

int usable_cores() {
  return std::min(tbb::info::default_concurrency(), own_limits().cores.value_or(INT_MAX));
}

size_t usable_memory_bytes() {
  static const auto installed =
      static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return std::min(installed, own_limits().memory_bytes.value_or(SIZE_MAX));
}

size_t memory_cap(size_t wanted_bytes) { return std::min(wanted_bytes, usable_memory_bytes() / 4); }

}  // namespace assay
