#pragma once

#include <cstdint>

#include "gui/views/samples/sample_source.h"

namespace assay::gui {

/// Room for a few large sets of samples, and little of any disk.
inline constexpr uintmax_t kMostPreparedBytes = uintmax_t{2} << 30;

/// Writes the copy that the choice needs into the cache folder, and returns its path, or an empty
/// one if the files serve as they are. `assay` can read the copy too. While all the copies take
/// more than `mostBytes`, the others are deleted, from the one prepared longest ago. Call it in a
/// job. Throws InputError and Cancelled.
QString prepareSamples(const SampleSource& source, const SamplesChoice& choice,
                       const Monitor& monitor, uintmax_t mostBytes = kMostPreparedBytes);

}  // namespace assay::gui
