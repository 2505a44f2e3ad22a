#include "assay/formats/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "assay/core/error.h"
#include "assay/formats/file.h"
#include "assay/formats/trace_header.h"

namespace assay {
namespace {

// Such as "1,024" or "1.000.000".
bool is_grouped_in_thousands(std::string_view field, char mark) {
  if (field.size() < 5 || field.size() % 4 == 0 || field.front() == '0') return false;
  for (size_t i = 0; i < field.size(); ++i) {
    const bool is_digit = field[i] >= '0' && field[i] <= '9';
    if ((field.size() - i) % 4 == 0 ? field[i] != mark : !is_digit) return false;
  }
  return true;
}

// Where commas separate fields, one inside a number groups thousands. Elsewhere it may be a
// decimal mark, and so may a point be either.
std::string with_plain_digits(std::string field, char separator) {
  if (separator == ',' && is_grouped_in_thousands(field, ',')) {
    std::erase(field, ',');
  } else if (is_grouped_in_thousands(field, ',') || is_grouped_in_thousands(field, '.')) {
    refuse("is ambiguous (decimals or thousands?): write sizes as plain whole numbers");
  }
  std::ranges::replace(field, ',', '.');
  return field;
}

int64_t parse_trace_size(const std::string& field, char separator) {
  const std::optional<double> size = parse_csv_number(with_plain_digits(field, separator));
  if (!size) refuse("is not a number");
  if (*size <= 0) refuse("is not positive");
  if (*size != std::floor(*size)) refuse("is not a whole number");
  if (*size > kMaxTraceSize) refuse("is past the limit of {}", kMaxTraceSize);
  return static_cast<int64_t>(*size);
}

class TraceParser {
 public:
  void add(const CsvRow& row) {
    if (header_) return add_request(row);
    opening_rows_.push_back(row);
    if (is_row_of_numbers(row)) start_table();
  }

  Trace finish() {
    if (!header_) start_table();
    return {std::move(header_->columns), std::move(sizes_)};
  }

 private:
  void start_table() {
    header_ = find_trace_header(opening_rows_);
    for (const CsvRow& row : std::span(opening_rows_).subspan(header_->first_data_row)) {
      add_request(row);
    }
  }

  void add_request(const CsvRow& row) {
    // Files joined end to end repeat their header.
    if (row.is_comment || row.fields == header_->row.fields) return;
    const size_t width = header_->field_count;
    if (row.fields.size() > width) {
      refuse("line {}: has {} fields, but {} has {}{}", row.line, row.fields.size(),
             has_header() ? fmt::format("the header on line {}", header_->row.line)
                          : "the first request",
             width, layout_advice());
    }
    for (size_t i = 0; i < header_->size_fields.front() && !has_header(); ++i) {
      if (i < row.fields.size() && !row.fields[i].empty()) {
        refuse("line {}, column {}: has a value, but the first request has none", row.line, i + 1);
      }
    }
    for (const size_t i : header_->size_fields) sizes_.push_back(size_at(row, i));
  }

  int64_t size_at(const CsvRow& row, size_t column) const {
    // Enough to recognise a field by, if it is a whole line of something else.
    constexpr int kShownCharacters = 40;
    if (column >= row.fields.size() || row.fields[column].empty()) {
      refuse("{}: the size is missing", place(row, column));
    }
    try {
      return parse_trace_size(row.fields[column], row.separator);
    } catch (const InputError& error) {
      refuse("{}: \"{:.{}}\" {}{}", place(row, column), row.fields[column], kShownCharacters,
             error.what(), is_row_of_numbers(row) ? "" : layout_advice());
    }
  }

  std::string place(const CsvRow& row, size_t column) const {
    const std::vector<size_t>& fields = header_->size_fields;
    const std::string& name = header_->columns[std::ranges::find(fields, column) - fields.begin()];
    return fmt::format("line {}, column {}{}", row.line, column + 1,
                       has_header() ? fmt::format(" ({})", name) : "");
  }

  // Before the first request, the real fault may be a title or a column that is not sizes.
  std::string_view layout_advice() const {
    return sizes_.empty() ? R"( (start any titles with "#", and name any column of text "notes"))"
                          : "";
  }

  bool has_header() const { return !header_->row.fields.empty(); }

  std::vector<CsvRow> opening_rows_;
  std::optional<TraceHeader> header_;
  std::vector<int64_t> sizes_;
};

}  // namespace

std::vector<int64_t> Trace::column(size_t index) const {
  std::vector<int64_t> values(requests());
  for (size_t request = 0; request < values.size(); ++request)
    values[request] = row(request)[index];
  return values;
}

size_t Trace::column_index(std::string_view name) const {
  const auto found = std::ranges::find(columns, name);
  if (found == columns.end()) {
    refuse("the trace has no column \"{}\": choose from {}", name, fmt::join(columns, ", "));
  }
  return found - columns.begin();
}

Trace parse_trace(std::string_view text) {
  TraceParser parser;
  for_each_csv_row(text, [&](const CsvRow& row) { parser.add(row); }, CsvComments::Keep);
  return parser.finish();
}

Trace read_trace(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  return located_at(path.string(), [&] { return parse_trace(text); });
}

void write_trace(const std::filesystem::path& path, const Trace& trace) {
  std::vector<std::string> names(trace.columns.size());
  std::ranges::transform(trace.columns, names.begin(), quote_csv_field);
  std::string text = fmt::format("{}\n", fmt::join(names, ","));
  for (size_t request = 0; request < trace.requests(); ++request) {
    fmt::format_to(std::back_inserter(text), "{}\n", fmt::join(trace.row(request), ","));
  }
  write_file(path, text);
}

}  // namespace assay
