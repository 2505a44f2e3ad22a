#pragma once

#include <span>
#include <string>
#include <vector>

#include "assay/formats/csv.h"

namespace assay {

/// Where a trace's table starts among the first rows of its file.
struct TraceHeader {
  std::vector<std::string> columns;  ///< The names of the columns of sizes.
  std::vector<size_t> size_fields;   ///< Where each is in a row. Others hold labels, or nothing.
  size_t field_count = 0;
  size_t first_data_row = 0;
  CsvRow row;  ///< The header itself. It has no fields if the file has none.
};

/// Whether every field that is not empty is, or is meant as, a number.
bool is_row_of_numbers(const CsvRow& row);

/// `rows` has the file's rows, comments included, up to its first row of numbers if there is one.
/// In doubt, a row counts as data, so that a broken request is reported and not taken for a title.
/// Throws an InputError if there is no data or no column of sizes, or if two have one name.
TraceHeader find_trace_header(std::span<const CsvRow> rows);

}  // namespace assay
