#pragma once

#include "assay/skeleton/image_feed.h"
#include "experiments/cli/command.h"

namespace assay {

/// What --help says of --samples.
inline constexpr const char* kSamplesHelp =
    "An .npz or .npy file, a folder of them, or a folder of PNG or JPEG images";

/// Adds the flags that prepare images, which need --samples. `options` must outlive the parsing.
void add_image_flags(CLI::App& app, ImageOptions& options);

}  // namespace assay
