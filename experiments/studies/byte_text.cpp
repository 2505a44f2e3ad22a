#include "experiments/studies/byte_text.h"

#include <fmt/core.h>

namespace assay {

std::string format_bytes(int64_t bytes) {
  constexpr double kRoundsToThousand = 999.5;
  auto amount = static_cast<double>(bytes);
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (amount < kRoundsToThousand) return fmt::format("{:.3g} {}", amount, unit);
    amount /= 1024;
  }
  return fmt::format("{:.3g} TiB", amount);
}

}  // namespace assay
