#pragma once

// A log has more columns than the shape: when each request came, how long it took, who sent it.
// One that is taken for an axis makes every request a shape of its own.

#include <string_view>

#include "engine/formats/trace.h"

namespace assay {

/// Whether the name shows that a column is no axis, as "request_id" and "time_ms" do.
bool names_request_label(std::string_view name);

/// Whether the name shows that it is one, as "height" and "prompt_tokens" do.
bool names_axis(std::string_view name);

/// Throws an InputError if one of several columns may be a clock, a counter or a duration, and may
/// as well be an axis. Call it unless the axes were chosen by name.
void require_evident_axes(const Trace& trace);

}  // namespace assay
