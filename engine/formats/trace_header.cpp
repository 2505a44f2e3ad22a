#include "assay/formats/trace_header.h"

#include <algorithm>
#include <array>
#include <set>

#include "assay/core/error.h"

namespace assay {
namespace {

constexpr auto kMissingValueWords =
    std::to_array<std::string_view>({"#n/a", "?", "inf", "n/a", "na", "nan", "none", "null"});
// Not "time", "step" or "n", which also name axes.
constexpr auto kLabelColumnNames = std::to_array<std::string_view>(
    {"#", "comment", "comments", "date", "id", "idx", "index", "no", "no.", "note", "notes",
     "remarks", "request", "request_id", "row", "timestamp", "unnamed: 0"});

bool is_among(std::span<const std::string_view> words, std::string field) {
  for (char& c : field) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return std::ranges::find(words, field) != words.end();
}

bool is_spelled_as_number(const std::string& field) {
  return parse_csv_number(field) ||
         (field.find_first_not_of("0123456789.,' ") == std::string::npos && !field.empty());
}

// True of broken sizes too, such as "-", "512px" and "NaN".
bool resembles_size(const std::string& field) {
  constexpr std::string_view kUnicodeMinus = "\xE2\x88\x92";
  return field.find_first_of("0123456789+-") == 0 || field.starts_with(kUnicodeMinus) ||
         is_spelled_as_number(field) || is_among(kMissingValueWords, field);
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
         (is_numbered_header(row) || std::ranges::none_of(row.fields, resembles_size));
}

// Titles are phrases, where the names of columns are mostly single words.
bool has_one_word_for_each_field(const CsvRow& row, const CsvRow& data) {
  return row.fields.size() == data.fields.size() &&
         std::ranges::none_of(row.fields, [](const std::string& field) {
           return field.find(' ') != std::string::npos || resembles_size(field);
         });
}

// The first row of numbers, or failing that, of anything like one.
size_t find_sample_of_data(std::span<const CsvRow> rows) {
  if (!rows.empty() && is_row_of_numbers(rows.back())) return rows.size() - 1;
  const auto found = std::ranges::find_if(
      rows, [](const CsvRow& row) { return has_content(row) && !is_row_of_text(row); });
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
    }
  }
  return found;
}

// `fields` are those of the header, or else of the first request.
void choose_size_columns(TraceHeader& header, std::span<const std::string> fields) {
  const bool named = !header.row.fields.empty() && !is_numbered_header(header.row);
  std::set<std::string> seen;
  header.field_count = fields.size();
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].empty() ? seen.empty() : is_among(kLabelColumnNames, fields[i])) continue;
    header.size_fields.push_back(i);
    header.columns.push_back(named && !fields[i].empty() ? fields[i]
                                                         : fmt::format("axis{}", seen.size() + 1));
    if (!seen.insert(header.columns.back()).second) {
      refuse("line {}: two columns are named \"{}\"", header.row.line, header.columns.back());
    }
  }
  if (seen.empty()) refuse("line {}: every column holds labels, and none sizes", header.row.line);
}

}  // namespace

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
  if (const std::optional<size_t> text = find_row_of_text(rows, sample)) {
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
  choose_size_columns(header, fields);
  return header;
}

}  // namespace assay
