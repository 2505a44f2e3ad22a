#pragma once

// Hugging Face stores how a model's inputs are prepared in a preprocessor_config.json. The file
// holds only the settings of a Python class, and the same key means different things to different
// classes. So Assay follows the classes whose code it knows, and refuses the others.

#include <filesystem>
#include <vector>

#include "assay/skeleton/image_options.h"

namespace assay {

/// How levels become a model's input: (level * white / 255 - mean) / std.
struct PixelValues {
  double white = 1;
  std::vector<float> mean{};
  std::vector<float> std{};
  bool bgr = false;
};

/// How a sound becomes a model's input.
struct SoundValues {
  int64_t rate_hz = 0;
  bool normalizes = false;
};

/// The config beside a model, or beside its folder if that is "onnx", as in the hub's repositories.
/// Empty if there is none.
std::filesystem::path find_preprocessor_config(const std::filesystem::path& model);

// The two parts are read apart, so that flags can stand in for one that cannot be followed. Each
// throws an InputError that names the file, the key and those flags.

PixelValues read_preprocessor_values(const std::filesystem::path& path);
ImageGeometry read_preprocessor_geometry(const std::filesystem::path& path);

/// The same for a model that takes a waveform.
SoundValues read_preprocessor_sound(const std::filesystem::path& path);

}  // namespace assay
