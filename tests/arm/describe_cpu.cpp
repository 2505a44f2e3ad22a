// Prints what Assay makes of the CPU, for the tests that choose QEMU's.

#include <fmt/core.h>

#include "assay/core/cpu.h"

int main() {
  fmt::print("{}:", assay::cpu_name());
  for (const assay::Isa isa : assay::supported_isas())
    fmt::print(" {}", assay::kIsaNames.name(isa));
  fmt::print("\n");
}
