#pragma once

#include <filesystem>

#include "assay/core/monitor.h"
#include "experiments/studies/result_file.h"
#include "experiments/studies/table.h"

namespace assay {

/// Throws InputError unless the name ends in .html, .pdf or .csv, and this installation can write
/// that kind.
void require_report_kind(const std::filesystem::path& path);

/// Writes `table` as CSV, or has `result` drawn as HTML or PDF by the assay-gui that is beside this
/// program or on the PATH. That runs off screen, so the caller needs no Qt, display or UI thread.
/// Throws InputError and Cancelled.
void write_report(const std::filesystem::path& path, const Json& result, const Table& table,
                  const Monitor& monitor = {});

}  // namespace assay
