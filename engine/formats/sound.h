#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace assay {

/// Over an hour at 16 kHz. It holds both for a file's values and for those after resampling.
inline constexpr int64_t kMaxSoundValues = int64_t{1} << 26;

struct Sound {
  std::vector<float> values;  ///< One channel, with full scale at ±1.
  int64_t rate_hz = 0;
};

/// The mean of a WAV or FLAC file's channels. Throws InputError, which does not name the file.
Sound read_sound(const std::filesystem::path& path);

/// As librosa does by default. Throws InputError.
Sound resample_sound(Sound sound, int64_t rate_hz);

}  // namespace assay
