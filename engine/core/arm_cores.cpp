#include "engine/core/arm_cores.h"

#include <fmt/core.h>

#include <fstream>
#include <set>
#include <string_view>
#include <utility>

namespace assay {
namespace {

std::string_view arm_core_name(uint32_t implementer, uint32_t part) {
  constexpr uint32_t kArmLimited = 0x41;
  // Those of servers and of common boards. The numbers tell the others apart.
  constexpr std::pair<uint32_t, std::string_view> kParts[] = {
      {0xD03, "Cortex-A53"},  {0xD05, "Cortex-A55"},  {0xD07, "Cortex-A57"},  {0xD08, "Cortex-A72"},
      {0xD0B, "Cortex-A76"},  {0xD0C, "Neoverse-N1"}, {0xD40, "Neoverse-V1"}, {0xD41, "Cortex-A78"},
      {0xD49, "Neoverse-N2"}, {0xD4F, "Neoverse-V2"}, {0xD84, "Neoverse-V3"}};
  for (const auto& [number, name] : kParts) {
    if (implementer == kArmLimited && part == number) return name;
  }
  return "Arm64";
}

}  // namespace

std::vector<uint32_t> arm_core_ids(const std::filesystem::path& cpus) {
  std::vector<uint32_t> ids;
  std::error_code unlisted;
  for (const auto& entry : std::filesystem::directory_iterator(cpus, unlisted)) {
    std::ifstream file(entry.path() / "regs/identification/midr_el1");
    if (uint64_t id = 0; file >> std::hex >> id) ids.push_back(static_cast<uint32_t>(id));
  }
  return ids;
}

std::string arm_cpu_name(std::span<const uint32_t> core_ids) {
  std::set<std::pair<uint32_t, uint32_t>> kinds;
  for (const uint32_t id : core_ids) kinds.emplace(id >> 24, id >> 4 & 0xFFF);
  std::string name;
  for (const auto& [implementer, part] : kinds) {
    name += fmt::format("{}{} (implementer {:#04x}, part {:#05x})", name.empty() ? "" : " + ",
                        arm_core_name(implementer, part), implementer, part);
  }
  return name.empty() ? "unidentified Arm64 CPU" : name;
}

}  // namespace assay
