#include <algorithm>
#include <array>
#include <map>

#include "assay/formats/matrix_file.h"
#include "engine/formats/csv_number_style.h"
#include "engine/formats/table_words.h"
#include "engine/formats/word_reader.h"

namespace assay {
namespace {

// The table's form is judged from this many opening rows.
constexpr size_t kOpeningRowsOfTable = 200;

enum class ColumnRole { Numbers, Text, Annotation };

struct TableForm {
  int64_t first_line = 0;
  std::vector<ColumnRole> roles;
  std::vector<std::string> header;
  std::vector<std::string> names;  // One for each role, and empty where the header has none.
};

// pandas and spreadsheets write a column of flags in words.
std::optional<double> flag_value(std::string_view field) {
  if (is_one_of(field, {"true"})) return 1;
  return is_one_of(field, {"false"}) ? std::optional(0.0) : std::nullopt;
}

bool is_table_number(std::string_view field) {
  return CsvNumberStyle::is_number(field) || flag_value(field);
}

int64_t numbers_in_row(const CsvRow& row) {
  return std::ranges::count_if(row.fields, is_table_number);
}

// The length of most rows that hold a number; of equally common ones, the longest.
size_t usual_row_length(std::span<const CsvRow> rows) {
  std::map<size_t, int> votes;
  for (const CsvRow& row : rows) {
    if (numbers_in_row(row) > 0) ++votes[row.fields.size()];
  }
  if (votes.empty()) {
    if (rows.empty()) refuse("the file holds no rows");
    if (rows.size() == 1 && rows[0].fields.size() > 1) {
      refuse("line {}: there are no rows of numbers under this header", rows[0].line);
    }
    refuse(
        "line {}: expected plain numbers, but found {} (separate them by commas, semicolons or "
        "tabs)",
        rows.back().line, quote_excerpt(rows.back().fields.front()));
  }
  const auto fewer = [](const auto& a, const auto& b) { return a.second < b.second; };
  return std::max_element(votes.rbegin(), votes.rend(), fewer)->first;
}

bool counts_up_from(std::span<const std::string> fields, int64_t next) {
  return std::ranges::all_of(fields,
                             [&](const auto& field) { return field == std::to_string(next++); });
}

bool names_row_index(const std::string& name) {
  return is_one_of(name, {"", "#", "id", "index", "row", "unnamed: 0"});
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
  // Such as "0,1,2,target", and "(1),(2)", which is no row of negative numbers.
  const auto numbered = std::span(first).first(first.size() - 1);
  if (names_target(first.back()) && (counts_up_from(numbered, 0) || counts_up_from(numbered, 1))) {
    return true;
  }
  if (std::ranges::search(first, std::array<std::string, 2>{"(1)", "(2)"})) return true;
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

// Whether the last of `above`, which has no number, is a first row whose values are missing or
// mistyped. To take it for a header would lose a row without a word.
bool ends_with_broken_row(std::span<const CsvRow> above, size_t length) {
  const CsvRow& row = above.back();
  const auto is_missing = [](const std::string& field) {
    return field.empty() || marks_missing_value(field);
  };
  if (!row.fields.back().empty() && std::ranges::all_of(row.fields, is_missing)) return true;
  // In a single column, what follows a header of one word is a value if it is "" or "about 5".
  if (length > 1 || above.size() < 2) return false;
  const CsvRow& before = above[above.size() - 2];
  const std::string& field = row.fields[0];
  return before.line + 1 == row.line && before.fields.size() == 1 && !before.fields[0].empty() &&
         before.fields[0].find(' ') == std::string::npos &&
         (field.empty() || is_number_with_unit(field) ||
          is_table_number(field.substr(field.rfind(' ') + 1)));
}

// The row that names the columns, among those above the numbers. NumPy writes it as a comment.
std::vector<std::string> find_table_header(std::span<const CsvRow> above, const CsvRow& comment,
                                           size_t length) {
  if (above.size() > 1 && is_row_of_units(above.back(), above[above.size() - 2])) {
    above = above.first(above.size() - 1);
  }
  const bool comment_is_header = comment.fields.size() == length && length > 1 &&
                                 (above.empty() || above.back().fields.size() + 1 < length);
  if (comment_is_header) return comment.fields;
  return above.empty() ? std::vector<std::string>() : above.back().fields;
}

// `comment` is the last one above the first row with a number.
TableForm find_table_form(std::span<const CsvRow> opening, const CsvRow& comment) {
  const size_t length = usual_row_length(opening);
  const auto is_above_table = [&](const CsvRow& row) {
    const int64_t numbers = numbers_in_row(row);
    // Such as "Exported,2024".
    const bool is_caption = numbers == 1 && row.fields.size() < length && !row.fields[0].empty() &&
                            !is_table_number(row.fields[0]);
    return numbers == 0 || is_caption;
  };
  auto first = std::ranges::find_if_not(opening, is_above_table);
  if (starts_with_numeric_header({first, opening.end()})) ++first;
  while (first != opening.begin() && numbers_in_row(*std::prev(first)) == 0 &&
         ends_with_broken_row({opening.begin(), first}, length)) {
    --first;
  }

  TableForm form{first->line,
                 std::vector(length, ColumnRole::Text),
                 find_table_header({opening.begin(), first}, comment, length),
                 {}};
  std::vector<std::string> index;
  for (const CsvRow& row : std::span(first, opening.end())) {
    index.push_back(row.fields[0]);
    for (size_t i = 0; i < std::min(length, row.fields.size()); ++i) {
      if (is_table_number(row.fields[i])) form.roles[i] = ColumnRole::Numbers;
    }
  }
  // R writes no name above its row names or numbers.
  const bool has_unnamed_index = length > 2 && form.header.size() + 1 == length &&
                                 (counts_up_from(index, 1) || form.roles[0] == ColumnRole::Text);
  if (has_unnamed_index) form.names.emplace_back();
  if (has_unnamed_index || form.header.size() >= length) {
    form.names.insert(form.names.end(), form.header.begin(), form.header.end());
    for (size_t i = 0; i < length && length > 1; ++i) {
      const bool is_index = i == 0 && names_row_index(form.names[0]);
      if (is_index || names_annotation(form.names[i])) form.roles[i] = ColumnRole::Annotation;
    }
  }
  form.names.resize(length);
  return form;
}

// Gathers the rows of a table into a matrix and its columns of text.
class TableBuilder {
 public:
  TableBuilder(const TableForm& form, const CsvNumberStyle& style)
      : form_(form), style_(style), columns_(form.roles.size()) {}

  void add(const CsvRow& row) {
    if (row.fields.size() > columns_.size() && !is_remark(row)) {
      refuse("line {}: this row has {} values, but most have {}", row.line, row.fields.size(),
             columns_.size());
    }
    for (size_t i = 0; i < columns_.size(); ++i) {
      const std::string_view field = i < row.fields.size() ? row.fields[i] : std::string_view();
      if (form_.roles[i] == ColumnRole::Numbers) values_.push_back(number(field, row.line, i));
      if (form_.roles[i] == ColumnRole::Text) add_text(field, row.line, i);
      if (form_.roles[i] == ColumnRole::Annotation) columns_[i].text.emplace_back(field);
    }
    ++rows_;
  }

  MatrixFile finish(std::vector<std::string> notes) {
    if (values_.empty()) refuse("line {}: the table has no column of numbers", form_.first_line);
    int64_t places = 0;
    for (size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].name = form_.names[i];
      columns_[i].is_annotation = form_.roles[i] == ColumnRole::Annotation;
      if (form_.roles[i] == ColumnRole::Numbers) {
        columns_[i].place = places++;
      } else {
        columns_[i].note = notes.emplace_back(
            fmt::format("The matrix leaves out {}: {}.", title(i), why_left_out(i)));
      }
    }
    return {.data = Tensor::from_values(values_).reshape({rows_, places}),
            .notes = std::move(notes),
            .columns = std::move(columns_)};
  }

 private:
  std::string title(size_t column) const { return describe_column(column, form_.names[column]); }

  // A last column of remarks is empty in most rows, so they end before it.
  bool is_remark(const CsvRow& row) const {
    return row.fields.size() <= form_.header.size() &&
           std::ranges::all_of(std::span(form_.header).subspan(columns_.size()), names_annotation);
  }

  double number(std::string_view field, int64_t line, size_t column) const {
    if (field.empty()) refuse("line {}: {} has no value", line, title(column));
    std::optional<double> value = style_.parse(field);
    if (!value) value = flag_value(field);
    if (!value)
      refuse("line {}: {} in {} is not a number", line, quote_excerpt(field), title(column));
    return *value;
  }

  void add_text(std::string_view field, int64_t line, size_t column) {
    if (is_table_number(field)) {
      refuse("line {}: {} has a number here, but none in the first rows", line, title(column));
    }
    if (is_number_with_unit(field)) {
      refuse("line {}: {} in {} has a unit: write plain numbers", line, quote_excerpt(field),
             title(column));
    }
    columns_[column].text.emplace_back(field);
  }

  std::string why_left_out(size_t column) const {
    if (form_.roles[column] == ColumnRole::Annotation) return "it is an index, a date or a remark";
    const std::vector<std::string>& text = columns_[column].text;
    const auto example = std::ranges::find_if_not(text, &std::string::empty);
    return example == text.end() ? "it is empty"
                                 : "it holds text, such as " + quote_excerpt(*example);
  }

  const TableForm& form_;
  const CsvNumberStyle& style_;
  std::vector<TableColumn> columns_;
  std::vector<double> values_;
  int64_t rows_ = 0;
};

std::vector<std::string> notes_on_table(const TableForm& form, int64_t first_line_of_file,
                                        int64_t totals_line) {
  std::vector<std::string> notes;
  if (form.first_line > first_line_of_file) {
    notes.push_back(
        fmt::format("The numbers start on line {}, below a header or title.", form.first_line));
  }
  if (form.header.size() > form.roles.size()) {
    notes.push_back(fmt::format("The header names {} columns, but only {} have values.",
                                form.header.size(), form.roles.size()));
  }
  if (totals_line > 0) {
    notes.push_back(fmt::format("The totals on line {} are left out.", totals_line));
  }
  return notes;
}

// Only numbers tell how numbers are spelt: a date or a version may look like one.
CsvRow numbers_of_row(CsvRow row, const TableForm& form) {
  for (size_t i = 0; i < row.fields.size(); ++i) {
    if (i >= form.roles.size() || form.roles[i] != ColumnRole::Numbers) row.fields[i].clear();
  }
  return row;
}

}  // namespace

MatrixFile parse_csv_matrix(std::string_view text) {
  std::vector<CsvRow> opening;
  CsvRow comment;
  bool numbers_began = false;
  int64_t totals_line = 0;
  const auto survey = [&](const CsvRow& row) {
    if (row.is_comment) {
      if (!numbers_began) comment = row;
      return;
    }
    numbers_began = numbers_began || numbers_in_row(row) > 0;
    if (opening.size() < kOpeningRowsOfTable) opening.push_back(row);
    totals_line = is_row_of_totals(row) ? row.line : 0;
  };
  for_each_csv_row(text, survey, CsvComments::Keep);
  const TableForm form = find_table_form(opening, comment);

  // Files that were joined end to end repeat their header.
  const auto holds_data = [&](const CsvRow& row) {
    return row.line >= form.first_line && row.line != totals_line &&
           (row.fields != form.header || numbers_in_row(row) > 0);
  };
  CsvNumberStyle style;
  for_each_csv_row(text, [&](const CsvRow& row) {
    if (!holds_data(row)) return;
    if (row.fields.size() == 1 && row.fields[0].find(' ') != std::string::npos &&
        CsvNumberStyle::is_number(row.fields[0])) {
      refuse("line {}: \"{}\" may be one number or several: separate them with commas", row.line,
             row.fields[0]);
    }
    style.observe(numbers_of_row(row, form));
  });
  style.require_settled();

  TableBuilder table(form, style);
  for_each_csv_row(text, [&](const CsvRow& row) {
    if (holds_data(row)) table.add(row);
  });
  return table.finish(notes_on_table(form, opening.front().line, totals_line));
}

}  // namespace assay
