#pragma once

// The options for images as the words of the command's flags, which results record too.

#include <map>
#include <string>

#include "assay/skeleton/image_options.h"

namespace assay {

/// Sets the option of a flag, named without its dashes; any other flag is left alone. Throws
/// InputError for a word that the flag does not take.
void set_image_flag(ImageOptions& options, std::string_view flag, const std::string& word);

/// The reverse, for those that are set. A config is not among them, since it is an input.
std::map<std::string, std::string> flags_of(const ImageOptions& options);

}  // namespace assay
