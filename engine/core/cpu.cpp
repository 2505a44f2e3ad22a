#include "assay/core/cpu.h"

#include <algorithm>
#include <array>
#include <cstring>

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/core/bfloat_support.h"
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

/// Whether the CPU multiplies bytes in eight tiles of 16 rows of 64 bytes, as the kernel needs.
bool has_int8_tiles() {
  constexpr unsigned kTileAndInt8 = 3U << 24;
  if ((query_cpuid(7)[3] & kTileAndInt8) != kTileAndInt8) return false;
  const CpuidRegisters palette = query_cpuid(0x1D, 1);
  return (palette[1] >> 16) >= 8 && (palette[2] & 0xFFFF) >= 16 && (palette[1] & 0xFFFF) >= 64;
}

/// Without permission, the first use of a tile would end the process. It holds for every thread.
bool request_tiles() {
  // The numbers of the tiles' configuration and data among the state that the system saves.
  constexpr unsigned kConfigState = 17;
  constexpr unsigned kDataState = 18;
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  if ((saved >> kConfigState & saved >> kDataState & 1) == 0) return false;
  constexpr long kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM, which older headers lack.
  return syscall(SYS_arch_prctl, kRequestPermission, long{kDataState}) == 0;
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
  if (isas.back() == Isa::Avx512Vnni && has_int8_tiles() && request_tiles())
    isas.push_back(Isa::Amx);
  return isas;
}

}  // namespace

std::vector<Isa> detected_isas() {
  // CPUID traps to the hypervisor on a virtual machine, so ask once.
  static const std::vector<Isa> isas = detect_isas();
  return isas;
}

bool has_bfloat_vectors() { return __builtin_cpu_supports("avx512bf16"); }

bool has_bfloat_tiles() {
  constexpr unsigned kAmxBFloat = 1U << 22;
  return (query_cpuid(7)[3] & kAmxBFloat) != 0;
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

std::vector<Isa> detected_isas() {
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

std::vector<Isa> detected_isas() { return {Isa::Portable}; }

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
