#include "engine/formats/trace_header.h"

#include <algorithm>

#include "engine/formats/csv_number_style.h"
#include "engine/formats/table_words.h"
#include "engine/formats/trace_columns.h"
#include "engine/formats/word_reader.h"

namespace assay {
namespace {

bool is_spelled_as_number(const std::string& field) {
  return parse_csv_number(field) ||
         (field.find_first_not_of("0123456789.,' ") == std::string::npos && !field.empty()) ||
         (!parse_real(field) && CsvNumberStyle::is_number(field));
}

bool is_date_or_time(const std::string& field) {
  return field.find_first_of("0123456789") == 0 &&
         (field.find(':') != std::string::npos || std::ranges::count(field, '-') > 1 ||
          std::ranges::count(field, '/') > 1);
}

bool resembles_data(const std::string& field) {
  return resembles_size(field) || is_date_or_time(field);
}

// pandas writes ",0,1" above a table whose columns have no names.
bool is_numbered_header(const CsvRow& row) {
  for (size_t i = 1; i < row.fields.size(); ++i) {
    if (row.fields[i] != std::to_string(i - 1)) return false;
  }
  return row.fields.front().empty();
}

// A lone "" is an empty line above the header, and a missing size below it.
bool has_content(const CsvRow& row) { return !row.is_comment && !row.fields.back().empty(); }

bool is_row_of_text(const CsvRow& row) {
  return has_content(row) &&
         (is_numbered_header(row) || std::ranges::none_of(row.fields, resembles_data));
}

// Titles are phrases, where the names of columns are mostly single words.
bool has_one_word_for_each_field(const CsvRow& row, const CsvRow& data) {
  return row.fields.size() == data.fields.size() &&
         std::ranges::none_of(row.fields, [](const std::string& field) {
           return field.find(' ') != std::string::npos || resembles_data(field);
         });
}

// The first row of numbers, or failing that, with a number, or with anything like one.
size_t find_sample_of_data(std::span<const CsvRow> rows) {
  if (!rows.empty() && is_row_of_numbers(rows.back())) return rows.size() - 1;
  const auto is_data = [](const CsvRow& row) { return has_content(row) && !is_row_of_text(row); };
  auto found = std::ranges::find_if(rows, [&](const CsvRow& row) {
    return is_data(row) && std::ranges::any_of(row.fields, is_spelled_as_number);
  });
  if (found == rows.end()) found = std::ranges::find_if(rows, is_data);
  if (found == rows.end()) refuse("no requests: expected rows of positive whole numbers");
  return found - rows.begin();
}

// The last row of text above the data, unless it follows straight on from a likelier header.
std::optional<size_t> find_row_of_text(std::span<const CsvRow> rows, size_t sample) {
  std::optional<size_t> found;
  for (size_t i = sample; i-- > 0;) {
    if (found && (rows[i].fields.back().empty() || rows[i].line + 1 != rows[i + 1].line)) break;
    if (is_row_of_text(rows[i]) && (!found || has_one_word_for_each_field(rows[i], rows[sample]))) {
      found = i;
      // What is above a row that names every column only groups them.
      const std::vector<std::string>& names = rows[i].fields;
      if (names.size() == rows[sample].fields.size() &&
          (names.size() > 1 || names_axis(names[0])) &&
          std::ranges::none_of(names, &std::string::empty))
        break;
    }
  }
  return found;
}

// `fields` are those of the header, or else of the first request.
std::vector<std::string> name_trace_fields(std::span<const std::string> fields, bool are_names) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  int64_t axes = 0;
  for (const std::string& field : fields) {
    if (axes > 0 || !field.empty()) ++axes;
    names.push_back(axes == 0 || (are_names && !field.empty()) ? field
                                                               : fmt::format("axis{}", axes));
  }
  return names;
}

}  // namespace

bool resembles_size(const std::string& field) {
  const size_t start = field.starts_with('(') || field.starts_with('[') ? 1 : 0;
  return (with_ascii_signs(field).find_first_of("0123456789+-") == start &&
          !is_date_or_time(field)) ||
         is_spelled_as_number(field) || marks_missing_value(field) || is_one_of(field, {"inf"});
}

bool is_row_of_numbers(const CsvRow& row) {
  return has_content(row) && !is_numbered_header(row) &&
         std::ranges::all_of(row.fields, [](const std::string& field) {
           return field.empty() || is_spelled_as_number(field);
         });
}

TraceHeader find_trace_header(std::span<const CsvRow> rows) {
  const size_t sample = find_sample_of_data(rows);
  const CsvRow& data = rows[sample];
  TraceHeader header;
  if (sample > 1 && !rows[sample - 2].is_comment &&
      is_row_of_units(rows[sample - 1], rows[sample - 2])) {
    header.row = rows[sample - 2];
    header.units_line = rows[sample - 1].line;
    header.first_data_row = sample;
  } else if (const std::optional<size_t> text = find_row_of_text(rows, sample)) {
    header.first_data_row = *text + 1;
    const bool is_title = rows[*text].fields.size() < data.fields.size() &&
                          rows[*text].line + 1 < rows[*text + 1].line;
    if (!is_title) header.row = rows[*text];
  }
  // NumPy writes the header as a comment.
  if (header.row.fields.empty() && sample > 0 && rows[sample - 1].is_comment &&
      has_one_word_for_each_field(rows[sample - 1], data)) {
    header.row = rows[sample - 1];
  }

  const std::vector<std::string>& fields = (header.row.fields.empty() ? data : header.row).fields;
  header.names =
      name_trace_fields(fields, !header.row.fields.empty() && !is_numbered_header(header.row));
  return header;
}

}  // namespace assay
