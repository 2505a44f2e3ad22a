#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

// In a container or a batch job, the machine's cores and memory are not the process's to use. Past
// its CPU quota it is paused, which ruins timings, and past its memory limit it is killed.

namespace assay {

/// The tightest limits of a process's control groups and their ancestors. Empty where there is
/// none.
struct CgroupLimits {
  /// The quota in whole cores, rounded down so that busy threads are never paused, but at least 1.
  std::optional<int> cores;
  std::optional<size_t> memory_bytes;
};

/// Reads cgroups v1 and v2, as proc/self/cgroup and proc/self/mountinfo under `root` lead to them.
CgroupLimits read_cgroup_limits(const std::filesystem::path& root = "/");

/// The cores that this process may run on, or its CPU quota if that is less.
int usable_cores();

/// The installed memory, or this process's limit if that is less.
size_t usable_memory_bytes();

/// The cap for one cache or buffer: `wanted_bytes`, or a quarter of the usable memory if that is
/// less, which leaves room for the model and for the other caches.
size_t memory_cap(size_t wanted_bytes);

}  // namespace assay
