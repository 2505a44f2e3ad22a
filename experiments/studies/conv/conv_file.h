#pragma once

#include "experiments/studies/conv/conv_result.h"
#include "experiments/studies/result_file.h"

namespace assay {

/// Of a finished result.
Json to_json(const ConvResult& result);

/// The reverse. Throws InputError if it is damaged, or from another study.
ConvResult conv_result_from_json(const Json& json);

/// The same, with the file's name in any error.
ConvResult load_conv_result(const std::filesystem::path& path);

}  // namespace assay
