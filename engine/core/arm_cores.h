#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

// An Arm CPU has no brand string. Each core has a main ID register, MIDR_EL1, with its maker's
// number and a part number, and one CPU may have several kinds of core.

namespace assay {

/// The main ID of each running core that Linux lists under `cpus`, in no particular order.
std::vector<uint32_t> arm_core_ids(const std::filesystem::path& cpus = "/sys/devices/system/cpu");

/// Names each kind of core once, and alike in whatever order they come, since tuning records are
/// kept under this name: "Neoverse-N1 (implementer 0x41, part 0xd0c)".
std::string arm_cpu_name(std::span<const uint32_t> core_ids);

}  // namespace assay
