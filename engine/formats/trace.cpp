#include "engine/formats/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "engine/formats/csv_number_style.h"
#include "engine/formats/file.h"
#include "engine/formats/table_words.h"
#include "engine/formats/trace_columns.h"
#include "engine/formats/trace_header.h"
#include "engine/formats/word_reader.h"

namespace assay {
namespace {

// Titles are shorter than this, so a table with a column of text has begun by then.
constexpr int64_t kOpeningRowsOfTrace = 200;

// Such as "1,024" or "1.000.000".
bool is_grouped_in_thousands(std::string_view field, char mark) {
  if (field.size() < 5 || field.size() % 4 == 0 || field.front() == '0') return false;
  for (size_t i = 0; i < field.size(); ++i) {
    const bool is_digit = field[i] >= '0' && field[i] <= '9';
    if ((field.size() - i) % 4 == 0 ? field[i] != mark : !is_digit) return false;
  }
  return true;
}

// One column's sizes. Only all of it shows whether it holds sizes at all, so faults wait for the
// end.
class TraceColumn {
 public:
  struct Fault {
    int64_t line = 0;
    std::string cause;
  };

  TraceColumn(size_t index, std::string name) : index_(index), name_(std::move(name)) {}

  size_t index() const { return index_; }
  const std::string& name() const { return name_; }
  const std::vector<int64_t>& sizes() const { return sizes_; }
  const std::optional<Fault>& fault() const {
    return fault_ || groups_thousands_ ? fault_ : ambiguity_;
  }

  void add(const CsvRow& row) {
    const std::string field = index_ < row.fields.size() ? row.fields[index_] : "";
    if (field.empty()) return note_fault(fault_, row, "", "the size is missing");
    const std::optional<double> size = value_of(field, row);
    has_number_ = has_number_ || size.has_value();
    has_text_ = has_text_ || (!size && !resembles_size(field));
    if (!size) return note_fault(fault_, row, field, "is not a number");
    if (*size <= 0) return note_fault(fault_, row, field, "is not positive");
    if (*size != std::floor(*size)) return note_fault(fault_, row, field, "is not a whole number");
    if (*size > kMaxTraceSize) {
      return note_fault(fault_, row, field, fmt::format("is past the limit of {}", kMaxTraceSize));
    }
    sizes_.push_back(static_cast<int64_t>(*size));
  }

  // Text, or a "time" that starts at 0, in fractions or in the milliseconds since 1970.
  bool holds_labels(int64_t first_line) const {
    if (has_text_ && !has_number_) return !names_axis(name_);
    return is_one_of(name_, {"time"}) && fault_ && fault_->line == first_line;
  }

 private:
  std::optional<double> value_of(const std::string& written, const CsvRow& row) {
    constexpr std::string_view kAmbiguous =
        "is ambiguous (decimals or thousands?): write sizes as plain whole numbers";
    std::string field = with_ascii_signs(written);
    // Spreadsheets that write 1.024 for a thousand separate their fields with semicolons.
    const char mark = row.separator == ';' ? '.' : ',';
    if (is_grouped_in_thousands(field, mark)) {
      // A size is whole, so only "12.000" could have decimals, and then only if none is like
      // "1.024".
      const bool is_sure =
          row.separator == ',' || !field.ends_with("000") || std::ranges::count(field, mark) > 1;
      groups_thousands_ = groups_thousands_ || is_sure;
      if (!is_sure) note_fault(ambiguity_, row, written, kAmbiguous);
      std::erase(field, mark);
    } else if (is_grouped_in_thousands(field, ',') || is_grouped_in_thousands(field, '.')) {
      note_fault(fault_, row, written, kAmbiguous);
    }
    std::ranges::replace(field, ',', '.');
    if (const std::optional<double> plain = parse_csv_number(field)) return plain;
    // "480 640" may be two sizes, unless something else is known to separate them.
    if (row.separator == ',' && field.find(' ') != std::string::npos) return std::nullopt;
    const std::optional<double> grouped = CsvNumberStyle().parse(field);
    return grouped && std::isfinite(*grouped) ? grouped : std::nullopt;
  }

  static void note_fault(std::optional<Fault>& first, const CsvRow& row, std::string_view field,
                         std::string_view cause) {
    if (first) return;
    first = {row.line, field.empty() ? std::string(cause)
                                     : fmt::format("{} {}", quote_excerpt(field), cause)};
  }

  size_t index_;
  std::string name_;
  std::vector<int64_t> sizes_;
  std::optional<Fault> fault_;
  std::optional<Fault> ambiguity_;
  bool groups_thousands_ = false;
  bool has_number_ = false;
  bool has_text_ = false;
};

class TraceParser {
 public:
  explicit TraceParser(const std::vector<std::string>& axes) : axes_(axes) {}

  void add(const CsvRow& row) {
    if (header_) return add_row(row);
    opening_rows_.push_back(row);
    opening_content_ += row.is_comment ? 0 : 1;
    if (is_row_of_numbers(row) || opening_content_ == kOpeningRowsOfTrace) start_table();
  }

  Trace finish() {
    if (!header_) start_table();
    if (totals_)
      notes_.push_back(fmt::format("The totals on line {} are left out.", totals_->line));
    const auto is_label = [&](const TraceColumn& column) {
      return column.holds_labels(first_line_);
    };
    if (axes_.empty() && !std::ranges::all_of(columns_, is_label)) {
      for (const TraceColumn& column : columns_) {
        if (is_label(column)) note_label(column.index());
      }
      std::erase_if(columns_, is_label);
    }
    require_no_fault();
    const size_t requests = columns_.front().sizes().size();
    Trace trace{{}, std::vector<int64_t>(requests * columns_.size()), std::move(notes_)};
    for (size_t i = 0; i < columns_.size(); ++i) {
      trace.columns.push_back(columns_[i].name());
      for (size_t request = 0; request < requests; ++request) {
        trace.sizes[request * columns_.size() + i] = columns_[i].sizes()[request];
      }
    }
    return trace;
  }

 private:
  void start_table() {
    header_ = find_trace_header(opening_rows_);
    if (header_->units_line > 0) {
      notes_.push_back(fmt::format("Line {} is taken as a row of units.", header_->units_line));
    }
    axes_.empty() ? choose_columns() : find_axes();
    std::set<std::string_view> seen;
    for (const TraceColumn& column : columns_) {
      if (seen.insert(column.name()).second) continue;
      refuse("line {}: two columns are named {}", header_->row.line, quote_excerpt(column.name()));
    }
    for (const CsvRow& row : std::span(opening_rows_).subspan(header_->first_data_row))
      add_row(row);
  }

  void choose_columns() {
    for (size_t i = 0; i < header_->names.size(); ++i) {
      const std::string& name = header_->names[i];
      if (!name.empty() && !names_request_label(name)) {
        columns_.emplace_back(i, name);
      } else if (has_header()) {
        note_label(i);
      }
    }
    if (columns_.empty()) {
      refuse("line {}: every column holds labels, and none sizes (name those that do with --axes)",
             header_->row.line);
    }
  }

  void find_axes() {
    const std::vector<std::string>& names = header_->names;
    for (const std::string& axis : axes_) {
      const size_t before = columns_.size();
      for (size_t i = 0; i < names.size(); ++i) {
        if (lower_case(names[i]) == lower_case(axis)) columns_.emplace_back(i, names[i]);
      }
      if (columns_.size() > before) continue;
      refuse("the trace has no column \"{}\": choose from {}", axis, fmt::join(names, ", "));
    }
  }

  void note_label(size_t column) {
    notes_.push_back(
        fmt::format("The shapes leave out {}, which labels the requests.",
                    describe_column(column, has_header() ? header_->names[column] : "")));
  }

  void add_row(const CsvRow& row) {
    // Files joined end to end repeat their header.
    if (row.is_comment || row.fields == header_->row.fields) return;
    // Only the last row holds totals.
    if (totals_) add_request(*std::exchange(totals_, std::nullopt));
    if (first_line_ > 0 && is_row_of_totals(row)) {
      totals_ = row;
    } else {
      add_request(row);
    }
  }

  void add_request(const CsvRow& row) {
    const std::vector<std::string>& names = header_->names;
    if (row.fields.size() > names.size()) {
      refuse("line {}: has {} fields, but {} has {}{}", row.line, row.fields.size(),
             has_header() ? fmt::format("the header on line {}", header_->row.line)
                          : "the first request",
             names.size(), first_line_ == 0 ? R"( (start any titles with "#"))" : "");
    }
    for (size_t i = 0; i < row.fields.size() && names[i].empty() && !has_header(); ++i) {
      if (row.fields[i].empty()) continue;
      refuse("line {}, column {}: has a value, but the first request has none", row.line, i + 1);
    }
    if (first_line_ == 0) first_line_ = row.line;
    for (TraceColumn& column : columns_) column.add(row);
  }

  void require_no_fault() const {
    if (first_line_ == 0) refuse("no requests: expected rows of positive whole numbers");
    const TraceColumn& column = *std::ranges::min_element(
        columns_, {},
        [](const TraceColumn& each) { return each.fault() ? each.fault()->line : INT64_MAX; });
    if (!column.fault()) return;
    // In the first request, the real fault may be a title or a column that is not sizes.
    const bool may_be_layout =
        column.fault()->line == first_line_ && axes_.empty() && !names_axis(column.name());
    refuse("line {}, column {}{}: {}{}", column.fault()->line, column.index() + 1,
           has_header() ? fmt::format(" ({})", column.name()) : "", column.fault()->cause,
           may_be_layout
               ? R"( (start any titles with "#", and name the columns of sizes with --axes))"
               : "");
  }

  bool has_header() const { return !header_->row.fields.empty(); }

  const std::vector<std::string>& axes_;
  std::vector<CsvRow> opening_rows_;
  int64_t opening_content_ = 0;
  std::optional<TraceHeader> header_;
  std::vector<TraceColumn> columns_;
  int64_t first_line_ = 0;  // Of the first request, once there is one.
  std::optional<CsvRow> totals_;
  std::vector<std::string> notes_;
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

Trace parse_trace(std::string_view text, const std::vector<std::string>& axes) {
  TraceParser parser(axes);
  for_each_csv_row(text, [&](const CsvRow& row) { parser.add(row); }, CsvComments::Keep);
  return parser.finish();
}

Trace read_trace(const std::filesystem::path& path, const std::vector<std::string>& axes) {
  const std::string text = read_file(path);
  return located_at(path.string(), [&] { return parse_trace(text, axes); });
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
