#pragma once

#include <vector>

#include "assay/skeleton/image_feed.h"
#include "experiments/studies/result_file.h"

namespace assay {

/// Adds the field `pictures`, unless there are none. They are in the JSON itself, so that a report
/// needs no other file to show them.
void write_pictures(const std::vector<SamplePicture>& pictures, Json& result);

/// The reverse, for any study's result. Call it within read_result_fields().
std::vector<SamplePicture> read_pictures(const Json& result);

}  // namespace assay
