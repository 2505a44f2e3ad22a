#include "experiments/studies/free_space.h"

#include "assay/core/error.h"
#include "assay/formats/file.h"
#include "experiments/studies/byte_text.h"

namespace assay {

void require_room_for(const std::filesystem::path& file) {
  constexpr uintmax_t kLeastFreeBytes = uintmax_t{1} << 20;
  require_writable(file);
  std::error_code unknown;
  const auto space = std::filesystem::space(std::filesystem::absolute(file).parent_path(), unknown);
  // Some network file systems give no size at all.
  if (unknown || space.capacity == 0 || space.available >= kLeastFreeBytes) return;
  refuse("{}: cannot be written: its disk has only {} free", file.string(),
         format_bytes(static_cast<int64_t>(space.available)));
}

}  // namespace assay
