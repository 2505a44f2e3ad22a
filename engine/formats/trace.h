#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

/// No axis is longer, and a sum of sizes then cannot overflow.
inline constexpr int64_t kMaxTraceSize = int64_t{1} << 31;

/// A sequence of request shapes: a row for each request, and a positive size for each column.
struct Trace {
  std::vector<std::string> columns;
  std::vector<int64_t> sizes;        ///< Row after row.
  std::vector<std::string> notes{};  ///< Sentences on what in the file was left out.

  size_t requests() const { return columns.empty() ? 0 : sizes.size() / columns.size(); }
  std::span<const int64_t> row(size_t request) const {
    return std::span(sizes).subspan(request * columns.size(), columns.size());
  }
  std::vector<int64_t> column(size_t index) const;
  /// Throws an InputError that lists the columns.
  size_t column_index(std::string_view name) const;

  /// Whether they have the same requests.
  bool operator==(const Trace& other) const {
    return columns == other.columns && sizes == other.sizes;
  }
};

/// Reads a CSV file as spreadsheets, pandas, NumPy and people write it.
///  - Titles above the header, comments, empty rows and repeats of the header are passed over.
///  - So are, each with a note, a row of units, a last row of totals, and labels: columns of text,
///    unnamed leading ones, and any named "id", "time_ms", "latency", "notes" or the like.
///  - With `axes`, exactly those columns are read. With none, see require_evident_axes().
///  - Columns with no header are named "axis1", "axis2" and so on.
///  - A size may be spelled "512.0" or "5.12e2".
///
/// Throws an InputError that names the file, line and column of anything else, such as a size that
/// is missing, zero, negative, fractional or ambiguous.
Trace read_trace(const std::filesystem::path& path, const std::vector<std::string>& axes = {});

/// As read_trace(), from a file's text.
Trace parse_trace(std::string_view text, const std::vector<std::string>& axes = {});

void write_trace(const std::filesystem::path& path, const Trace& trace);

}  // namespace assay
