#pragma once

#include <filesystem>
#include <optional>

#include "experiments/studies/study.h"

namespace assay {

/// Where the running program is, or in Python, Assay's module.
std::filesystem::path program_folder();

/// Finds "assay" or "assay-gui": beside the running program, or else on the PATH.
std::optional<std::filesystem::path> find_sibling_program(std::string_view name);

/// Throws InputError unless the name ends in .html, .pdf or .csv, and this installation can write
/// that kind.
void require_report_kind(const std::filesystem::path& path);

/// Writes the result's Document as CSV, HTML or PDF. The assay-gui that is beside this program or
/// on the PATH draws the last two, off screen, so the caller needs no Qt, display or UI thread.
/// With none, HTML has plainer figures. Throws InputError and Cancelled.
void write_report(const std::filesystem::path& path, const Outcome& outcome,
                  const Monitor& monitor = {});

}  // namespace assay
