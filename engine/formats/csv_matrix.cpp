#include "assay/formats/csv_matrix.h"

#include <algorithm>
#include <map>

#include "assay/formats/csv_number_style.h"
#include "assay/formats/word_reader.h"

namespace assay {
namespace {

// The table's form is judged from this many opening rows.
constexpr size_t kOpeningRowsOfTable = 200;

enum class ColumnRole { Numbers, Text, Index };

struct TableForm {
  int64_t first_line = 0;
  std::vector<ColumnRole> roles;
  std::vector<std::string> header;
};

int64_t numbers_in_row(const CsvRow& row) {
  return std::ranges::count_if(row.fields, CsvNumberStyle::is_number);
}

// The length of most rows that hold a number; of equally common ones, the longest.
size_t usual_row_length(std::span<const CsvRow> rows) {
  std::map<size_t, int> votes;
  for (const CsvRow& row : rows) {
    if (numbers_in_row(row) > 0) ++votes[row.fields.size()];
  }
  if (votes.empty()) {
    if (rows.empty()) refuse("the file holds no rows");
    refuse("line {}: expected numbers, but found {} (separate them by commas, semicolons or tabs)",
           rows.back().line, quote_excerpt(rows.back().fields.front()));
  }
  const auto fewer = [](const auto& a, const auto& b) { return a.second < b.second; };
  return std::max_element(votes.rbegin(), votes.rend(), fewer)->first;
}

bool counts_up_from(std::span<const std::string> fields, int64_t next) {
  return std::ranges::all_of(fields,
                             [&](const auto& field) { return field == std::to_string(next++); });
}

bool is_one_of_names(std::string name, std::initializer_list<std::string_view> names) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::ranges::find(names, name) != names.end();
}

bool names_row_index(const std::string& name) {
  return is_one_of_names(name, {"", "#", "id", "index", "row", "unnamed: 0"});
}

bool is_row_of_totals(const CsvRow& row) {
  return is_one_of_names(row.fields[0], {"total", "totals", "total:", "grand total", "sum"});
}

bool are_successive_years(std::span<const std::string> fields) {
  constexpr int kFirstYear = 1900;
  constexpr int kLastYear = 2100;
  const double year = parse_csv_number(fields[0]).value_or(0);
  return fields.size() > 1 && year >= kFirstYear && year <= kLastYear &&
         counts_up_from(fields, static_cast<int64_t>(year));
}

// Whether the first of `rows` is a header although it holds numbers: column numbers, or years.
bool starts_with_numeric_header(std::span<const CsvRow> rows) {
  if (rows.size() < 2 || rows[0].fields.size() < 2) return false;
  const std::vector<std::string>& first = rows[0].fields;
  const std::vector<std::string>& second = rows[1].fields;
  if (!CsvNumberStyle::is_number(first[0]) && are_successive_years(std::span(first).subspan(1))) {
    return true;
  }
  if (names_row_index(first[0]) && !second[0].empty()) {
    // An empty corner may also be a missing value, unless the rows are named or counted.
    std::vector<std::string> index;
    for (const CsvRow& row : rows.subspan(1)) index.push_back(row.fields[0]);
    return !first[0].empty() || !CsvNumberStyle::is_number(second[0]) || counts_up_from(index, 0) ||
           counts_up_from(index, 1);
  }
  // pandas numbers unnamed columns 0, 1, 2, and would have written such data as 0.0, 1.0, 2.0.
  return counts_up_from(first, 0) && std::ranges::any_of(second, [](const std::string& field) {
           return field.find_first_of(".,") != std::string::npos;
         });
}

TableForm find_table_form(std::span<const CsvRow> opening) {
  const size_t length = usual_row_length(opening);
  const auto is_above_table = [&](const CsvRow& row) {
    const int64_t numbers = numbers_in_row(row);
    // Such as "Exported,2024".
    const bool is_caption = numbers == 1 && row.fields.size() < length && !row.fields[0].empty() &&
                            !CsvNumberStyle::is_number(row.fields[0]);
    return numbers == 0 || is_caption;
  };
  auto first = std::ranges::find_if_not(opening, is_above_table);
  if (starts_with_numeric_header({first, opening.end()})) ++first;

  TableForm form{first->line, std::vector(length, ColumnRole::Text), {}};
  if (first != opening.begin()) form.header = std::prev(first)->fields;
  for (const CsvRow& row : std::span(first, opening.end())) {
    for (size_t i = 0; i < std::min(length, row.fields.size()); ++i) {
      if (CsvNumberStyle::is_number(row.fields[i])) form.roles[i] = ColumnRole::Numbers;
    }
  }
  // R writes no name above its row numbers.
  std::vector<std::string> index;
  for (const CsvRow& row : std::span(first, opening.end())) index.push_back(row.fields[0]);
  const bool has_unnamed_index =
      length > 2 && form.header.size() + 1 == length && counts_up_from(index, 1);
  const bool has_named_index = form.header.size() == length && names_row_index(form.header[0]);
  if (length > 1 && (has_named_index || has_unnamed_index)) form.roles[0] = ColumnRole::Index;
  return form;
}

std::vector<std::string> notes_on_table(const TableForm& form, int64_t first_line_of_file) {
  std::vector<std::string> notes;
  if (form.first_line > first_line_of_file) {
    notes.push_back(
        fmt::format("The numbers start on line {}, below a header or title.", form.first_line));
  }
  for (size_t i = 0; i < form.roles.size(); ++i) {
    if (form.roles[i] == ColumnRole::Numbers) continue;
    notes.push_back(
        fmt::format("Column {} is left out: it {}.", i + 1,
                    form.roles[i] == ColumnRole::Index ? "is an index" : "holds no numbers"));
  }
  if (form.header.size() > form.roles.size()) {
    notes.push_back(fmt::format("The header names {} columns, but only {} have values.",
                                form.header.size(), form.roles.size()));
  }
  return notes;
}

void append_table_row(const CsvRow& row, const TableForm& form, const CsvNumberStyle& style,
                      std::vector<double>& values) {
  if (row.fields.size() > form.roles.size()) {
    refuse("line {}: this row has {} values, but most have {}", row.line, row.fields.size(),
           form.roles.size());
  }
  for (size_t i = 0; i < form.roles.size(); ++i) {
    const std::string_view field = i < row.fields.size() ? row.fields[i] : std::string_view();
    if (form.roles[i] == ColumnRole::Text && CsvNumberStyle::is_number(field)) {
      refuse("line {}: column {} has a number here, but none in the first rows", row.line, i + 1);
    }
    if (form.roles[i] != ColumnRole::Numbers) continue;
    if (field.empty()) refuse("line {}: column {} has no value", row.line, i + 1);
    const std::optional<double> value = style.parse(field);
    if (!value) {
      refuse("line {}: {} in column {} is not a number", row.line, quote_excerpt(field), i + 1);
    }
    values.push_back(*value);
  }
}

}  // namespace

MatrixFile parse_csv_matrix(std::string_view text) {
  std::vector<CsvRow> opening;
  int64_t totals_line = 0;
  for_each_csv_row(text, [&](const CsvRow& row) {
    if (opening.size() < kOpeningRowsOfTable) opening.push_back(row);
    totals_line = is_row_of_totals(row) ? row.line : 0;
  });
  const TableForm form = find_table_form(opening);

  std::vector<std::string> notes = notes_on_table(form, opening.front().line);
  // Files that were joined end to end repeat their header.
  const auto holds_data = [&](const CsvRow& row) {
    return row.line >= form.first_line && row.line != totals_line &&
           (row.fields != form.header || numbers_in_row(row) > 0);
  };
  if (totals_line > 0)
    notes.push_back(fmt::format("The totals on line {} are left out.", totals_line));

  CsvNumberStyle style;
  for_each_csv_row(text, [&](const CsvRow& row) {
    if (!holds_data(row)) return;
    if (row.fields.size() == 1 && row.fields[0].find(' ') != std::string::npos &&
        CsvNumberStyle::is_number(row.fields[0])) {
      refuse("line {}: \"{}\" may be one number or several: separate them with commas", row.line,
             row.fields[0]);
    }
    style.observe(row);
  });
  style.require_settled();

  std::vector<double> values;
  int64_t rows = 0;
  for_each_csv_row(text, [&](const CsvRow& row) {
    if (!holds_data(row)) return;
    append_table_row(row, form, style, values);
    ++rows;
  });
  if (values.empty()) refuse("line {}: the table has no column of numbers", form.first_line);
  return {.data = Tensor::from_values(values).reshape({rows, std::ssize(values) / rows}),
          .notes = std::move(notes)};
}

}  // namespace assay
