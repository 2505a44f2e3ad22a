#include "engine/formats/sound.h"

#include <sndfile.h>
#include <soxr.h>

#include <memory>
#include <mutex>
#include <numeric>

#include "assay/core/error.h"

namespace assay {
namespace {

using SoundFile = std::unique_ptr<SNDFILE, int (*)(SNDFILE*)>;

SoundFile open_sound(const std::filesystem::path& path, SF_INFO& info) {
  // The library keeps the cause of a failure to open in one place for the whole process.
  static std::mutex opening;
  const std::scoped_lock lock(opening);
  SoundFile file(sf_open(path.c_str(), SFM_READ, &info), sf_close);
  if (!file) refuse("it is not a WAV or FLAC file that can be read: {}", sf_strerror(nullptr));
  return file;
}

}  // namespace

Sound read_sound(const std::filesystem::path& path) {
  SF_INFO info{};
  const SoundFile file = open_sound(path, info);
  if (info.frames <= 0) refuse("it holds no sound");
  if (info.frames > kMaxSoundValues / info.channels) {
    refuse("it has more than {} values: cut it into shorter sounds", kMaxSoundValues);
  }
  std::vector<float> values(info.frames * info.channels);
  const int64_t frames = sf_readf_float(file.get(), values.data(), info.frames);
  if (frames != info.frames) refuse("it is damaged after {} of its {} frames", frames, info.frames);
  for (int64_t frame = 0; frame < frames; ++frame) {
    const auto first = values.begin() + frame * info.channels;
    values[frame] =
        std::accumulate(first, first + info.channels, 0.0F) / static_cast<float>(info.channels);
  }
  values.resize(frames);
  return {std::move(values), info.samplerate};
}

Sound resample_sound(Sound sound, int64_t rate_hz) {
  if (sound.rate_hz == rate_hz) return sound;
  const int64_t length = (std::ssize(sound.values) * rate_hz + sound.rate_hz - 1) / sound.rate_hz;
  if (length > kMaxSoundValues) {
    refuse("at {} Hz it has more than {} values: cut it into shorter sounds", rate_hz,
           kMaxSoundValues);
  }
  Sound resampled{std::vector<float>(length), rate_hz};
  const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
  const soxr_error_t error =
      soxr_oneshot(static_cast<double>(sound.rate_hz), static_cast<double>(rate_hz), 1,
                   sound.values.data(), sound.values.size(), nullptr, resampled.values.data(),
                   resampled.values.size(), nullptr, nullptr, &quality, nullptr);
  if (error != nullptr) refuse("it cannot be resampled from {} Hz: {}", sound.rate_hz, error);
  return resampled;
}

}  // namespace assay
