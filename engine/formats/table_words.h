#pragma once

// The words that people put in and around a table, for every reader of one. Letter case never
// matters.

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "engine/formats/csv.h"

namespace assay {

/// Changes only ASCII letters, whatever the locale.
std::string lower_case(std::string_view text);

/// `words` are in lower case.
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words);

/// In lower case: "arrivalTime (ms)" has "arrival", "time" and "ms".
std::vector<std::string> words_of_name(std::string_view name);

/// Such as "id", "request_id", "date" or "notes": a column that tells rows apart or remarks on
/// them, and so is no data even where it holds numbers.
bool names_annotation(std::string_view name);

/// Such as "label", "class" or "target": the column that a model is to predict.
bool names_target(std::string_view name);

/// Such as "NA", "null" or a spreadsheet's "#DIV/0!".
bool marks_missing_value(std::string_view field);

/// Such as "12%", "$3.50" or "512 px".
bool is_number_with_unit(std::string_view field);

/// Whether `row` gives the units of the columns that `header` names, as "px,(ms),-" does.
bool is_row_of_units(const CsvRow& row, const CsvRow& header);

/// Whether the row is called "Total" or the like, as a spreadsheet's last one often is.
bool is_row_of_totals(const CsvRow& row);

/// For a message: `column 3 ("colour")`, or `column 3` with no name. `index` counts from 0.
std::string describe_column(size_t index, std::string_view name);

}  // namespace assay
