#include "assay/core/cpu.h"

#include <algorithm>
#include <array>
#include <cstring>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>

#include "engine/core/arm_cores.h"
#endif

namespace assay {

#if defined(__x86_64__)

namespace {

using CpuidRegisters = std::array<unsigned, 4>;

CpuidRegisters query_cpuid(unsigned leaf, unsigned subleaf = 0) {
  CpuidRegisters registers{};
  auto& [eax, ebx, ecx, edx] = registers;
  __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx);
  return registers;
}

std::vector<Isa> detect_isas() {
  std::vector<Isa> isas{Isa::Portable};
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return isas;
  isas.push_back(Isa::Avx2);
  if ((query_cpuid(7, 1)[0] & bit_AVXVNNI) != 0) isas.push_back(Isa::AvxVnni);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    isas.push_back(Isa::Avx512);
    if (__builtin_cpu_supports("avx512vnni")) isas.push_back(Isa::Avx512Vnni);
  }
  return isas;
}

}  // namespace

std::vector<Isa> supported_isas() {
  // CPUID traps to the hypervisor on a virtual machine, so ask once.
  static const std::vector<Isa> isas = detect_isas();
  return isas;
}

std::string cpu_name() {
  constexpr unsigned kFirstBrandLeaf = 0x80000002;
  std::array<char, 3 * sizeof(CpuidRegisters) + 1> text{};
  for (unsigned part = 0; part < 3; ++part) {
    std::memcpy(&text[part * sizeof(CpuidRegisters)], query_cpuid(kFirstBrandLeaf + part).data(),
                sizeof(CpuidRegisters));
  }
  std::string brand(text.data());
  brand.erase(brand.find_last_not_of(' ') + 1);
  brand.erase(0, brand.find_first_not_of(' '));
  const unsigned signature = query_cpuid(1)[0];
  const unsigned family = ((signature >> 8) & 0xF) + ((signature >> 20) & 0xFF);
  const unsigned model = ((signature >> 4) & 0xF) | ((signature >> 12) & 0xF0);
  return fmt::format("{} (family {}, model {})", brand, family, model);
}

#elif defined(__aarch64__)

std::vector<Isa> supported_isas() {
  // Linux reports only what every core has, and Neon is part of its ABI.
  std::vector<Isa> isas{Isa::Portable, Isa::Neon};
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) isas.push_back(Isa::NeonDot);
  if ((getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0) isas.push_back(Isa::NeonI8mm);
  return isas;
}

std::string cpu_name() {
  std::vector<uint32_t> ids = arm_core_ids();
  // Only where /sys is hidden, because this tells of whichever core the thread happens to be on.
  if (ids.empty() && (getauxval(AT_HWCAP) & HWCAP_CPUID) != 0) {
    uint64_t id = 0;
    asm volatile("mrs %0, midr_el1" : "=r"(id));
    ids.push_back(static_cast<uint32_t>(id));
  }
  return arm_cpu_name(ids);
}

#else

std::vector<Isa> supported_isas() { return {Isa::Portable}; }

std::string cpu_name() { return "unidentified CPU"; }

#endif

Isa best_isa() { return supported_isas().back(); }

void require_supported(Isa isa) {
  const std::vector<Isa> isas = supported_isas();
  if (std::ranges::find(isas, isa) != isas.end()) return;
  std::string names;
  for (const Isa other : isas)
    names.append(names.empty() ? "" : ", ").append(kIsaNames.name(other));
  refuse("this CPU cannot run the {} path: it has {}", kIsaNames.name(isa), names);
}

}  // namespace assay
