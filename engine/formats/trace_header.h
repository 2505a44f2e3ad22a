#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/formats/csv.h"

namespace assay {

/// Where a trace's table starts among the first rows of its file.
struct TraceHeader {
  /// One for each field. It is "axis1", "axis2" and so on where the file gives none, but empty for
  /// those that lead, which hold an index or nothing.
  std::vector<std::string> names;
  int64_t units_line = 0;  ///< Of a row of units below the header, if there is one.
  size_t first_data_row = 0;
  CsvRow row;  ///< The header itself. It has no fields if the file has none.
};

/// True of broken sizes too, such as "-", "512px", "480x640" and "NaN", but not of dates and times.
bool resembles_size(const std::string& field);

/// Whether every field that is not empty is, or is meant as, a number.
bool is_row_of_numbers(const CsvRow& row);

/// `rows` has the file's rows, comments included, up to its first row of numbers or well into
/// the table.
/// In doubt, a row counts as data, so that a broken request is reported and not taken for a title.
/// Throws an InputError if there is no data.
TraceHeader find_trace_header(std::span<const CsvRow> rows);

}  // namespace assay
