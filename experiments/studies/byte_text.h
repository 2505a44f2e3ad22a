#pragma once

#include <cstdint>
#include <string>

namespace assay {

/// Such as "1.25 MiB".
std::string format_bytes(int64_t bytes);

}  // namespace assay
