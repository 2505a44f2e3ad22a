#pragma once

#include <filesystem>

namespace assay {

/// As require_writable(), and also throws InputError if the disk is too full for a typical result.
void require_room_for(const std::filesystem::path& file);

}  // namespace assay
