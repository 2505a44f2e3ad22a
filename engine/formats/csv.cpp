#include "engine/formats/csv.h"

#include <csv.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <new>

#include "engine/formats/csv_number_style.h"
#include "engine/formats/word_reader.h"

namespace assay {
namespace {

// A row that holds several is split by the first: commas also occur inside numbers and text.
constexpr std::array kCsvSeparators = {'\t', ';', ','};
// Enough rows to outvote any titles above the table.
constexpr int kCsvRowsToSample = 200;

// The text of a comment line. A column named "#", a serial number such as "#12" and a spreadsheet's
// error values such as "#REF!" are data.
std::optional<std::string_view> csv_comment_in(std::string_view line) {
  line = trim_blanks(line);
  if (!line.starts_with('#')) return std::nullopt;
  line.remove_prefix(1);
  const size_t word_end = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_/0");
  const bool is_error_value =
      word_end != std::string_view::npos && word_end > 0 && line[word_end] == '!';
  if (is_error_value || line.starts_with("N/A") || line.starts_with("NAME?") ||
      line.find_first_of(",;\t0123456789") == 0) {
    return std::nullopt;
  }
  return line;
}

// The line without quoted text, and without tabs that only pad another separator or the line.
std::string csv_punctuation_of(std::string_view line) {
  std::string kept;
  bool quoted = false;
  for (const char c : trim_blanks(line)) {
    if (c == '"') quoted = !quoted;
    if (quoted || c == ' ') continue;
    if (c == '\t' && (kept.ends_with(',') || kept.ends_with(';'))) continue;
    while ((c == ',' || c == ';') && kept.ends_with('\t')) kept.pop_back();
    kept += c;
  }
  return kept;
}

// As NumPy's savetxt writes them. "1 234" could be one number, so it shows nothing.
bool has_numbers_between_spaces(std::string_view line) {
  WordReader reader(line, '#');
  int64_t numbers = 0;
  reader.next_line();
  for (std::string_view word = reader.word(); !word.empty(); word = reader.word(), ++numbers) {
    if (!parse_real(word)) return false;
  }
  return numbers > 1 && !CsvNumberStyle::is_number(trim_blanks(line));
}

// Columns that are lined up with spaces have several between them, where libcsv expects one.
std::string with_single_spaces(std::string_view line) {
  std::string kept;
  std::ranges::unique_copy(trim_blanks(line), std::back_inserter(kept),
                           [](char a, char b) { return a == ' ' && b == ' '; });
  return kept;
}

char detect_csv_separator(std::string_view text) {
  int votes_for_spaces = 0;
  std::array<int, kCsvSeparators.size()> votes{};
  size_t leader = kCsvSeparators.size() - 1;
  for (int rows = 0; rows < kCsvRowsToSample && !text.empty();) {
    const std::string_view line = take_line(text);
    if (line.empty() || csv_comment_in(line)) continue;
    ++rows;
    const std::string punctuation = csv_punctuation_of(line);
    if (punctuation.find('\t') == std::string::npos && has_numbers_between_spaces(line)) {
      ++votes_for_spaces;
    }
    for (size_t i = 0; i < kCsvSeparators.size(); ++i) {
      if (punctuation.find(kCsvSeparators[i]) == std::string::npos) continue;
      if (++votes[i] >= votes[leader]) leader = i;
      break;
    }
  }
  return votes_for_spaces > votes[leader] ? ' ' : kCsvSeparators[leader];
}

// Feeds libcsv a line at a time, which is how rows get their line numbers.
class CsvLineParser {
 public:
  explicit CsvLineParser(char separator) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, separator);
    row_.separator = separator;
  }
  CsvLineParser(const CsvLineParser&) = delete;
  CsvLineParser& operator=(const CsvLineParser&) = delete;
  ~CsvLineParser() { csv_free(&parser_); }

  const CsvRow& row() const { return row_; }
  bool inside_quotes() const { return row_is_open_; }

  void feed(std::string_view line, int64_t number, bool is_comment) {
    if (!row_is_open_) {
      row_.line = number;
      row_.is_comment = is_comment;
      row_.fields.clear();
    }
    const bool is_missing_value = !row_is_open_ && !is_comment && line == R"("")";
    row_is_open_ = true;
    row_.separator == ' ' ? parse(with_single_spaces(line)) : parse(line);
    // A comment ends with its line, even inside quotes.
    is_comment ? finish() : parse("\n");
    if (is_missing_value) row_.fields.emplace_back();
  }

 private:
  void parse(std::string_view text) {
    if (csv_parse(&parser_, text.data(), text.size(), end_field, end_row, this) != text.size()) {
      throw std::bad_alloc();
    }
  }

  void finish() {
    csv_fini(&parser_, end_field, end_row, this);
    row_is_open_ = false;
  }

  static void end_field(void* text, size_t size, void* self) {
    static_cast<CsvLineParser*>(self)->row_.fields.emplace_back(
        trim_blanks({static_cast<const char*>(text), size}));
  }

  static void end_row(int /*terminator*/, void* self) {
    auto& parser = *static_cast<CsvLineParser*>(self);
    std::vector<std::string>& fields = parser.row_.fields;
    while (!fields.empty() && fields.back().empty()) fields.pop_back();
    parser.row_is_open_ = false;
  }

  csv_parser parser_{};
  CsvRow row_;
  bool row_is_open_ = false;
};

}  // namespace

void for_each_csv_row(std::string_view text, const std::function<void(const CsvRow&)>& visit,
                      CsvComments comments) {
  require_utf8_text(text);
  std::string_view after_first = text;
  const std::string_view first = take_line(after_first);
  const bool names_separator = first.starts_with("sep=") && first.size() == 5;
  if (names_separator) text = after_first;

  CsvLineParser parser(names_separator ? first.back() : detect_csv_separator(text));
  for (int64_t number = names_separator ? 2 : 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (!parser.inside_quotes() && is_code_fence(line)) continue;
    const auto comment = parser.inside_quotes() ? std::nullopt : csv_comment_in(line);
    if (comment && comments == CsvComments::Skip) continue;
    parser.feed(comment.value_or(line), number, comment.has_value());
    if (!parser.inside_quotes() && !parser.row().fields.empty()) visit(parser.row());
  }
  if (parser.inside_quotes()) refuse("line {}: a quote is never closed", parser.row().line);
}

std::vector<CsvRow> parse_csv(std::string_view text) {
  std::vector<CsvRow> rows;
  for_each_csv_row(text, [&](const CsvRow& row) { rows.push_back(row); });
  return rows;
}

std::optional<double> parse_csv_number(std::string_view field) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  double value = 0;
  const auto [stop, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  if (error != std::errc() || stop != field.data() + field.size() || !std::isfinite(value))
    return std::nullopt;
  return value;
}

std::string quote_csv_field(std::string_view text) {
  if (text.find_first_of(",;\t\"\r\n#") == std::string_view::npos) return std::string(text);
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
}

}  // namespace assay
