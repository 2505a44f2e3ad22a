#include "engine/formats/table_words.h"

#include <algorithm>

#include "engine/formats/csv_number_style.h"
#include "engine/formats/word_reader.h"

namespace assay {
namespace {

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }

// Not "h", "n" or "k", which are likelier to name a column.
bool is_unit(std::string_view text) {
  return is_one_of(text, {"%",  "$",  "€",  "£",  "¥",   "°",   "°c",  "px",  "pixels", "s",
                          "ms", "us", "µs", "ns", "sec", "min", "m",   "cm",  "mm",     "km",
                          "g",  "kg", "hz", "kb", "mb",  "gb",  "usd", "eur", "years"});
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = is_capital(c) ? static_cast<char>(c - 'A' + 'a') : c;
  return lowered;
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, lower_case(text)) != words.end();
}

std::vector<std::string> words_of_name(std::string_view name) {
  std::vector<std::string> words;
  char previous = ' ';
  const auto parts_words = [](char c) {
    return std::string_view(" _-.:/()[]").find(c) != std::string_view::npos;
  };
  for (const char c : name) {
    if (!parts_words(c)) {
      if (parts_words(previous) || (is_capital(c) && is_small_letter(previous)))
        words.emplace_back();
      words.back() += lower_case({&c, 1});
    }
    previous = c;
  }
  return words;
}

bool names_annotation(std::string_view name) {
  const std::vector<std::string> words = words_of_name(name);
  if (words.empty()) return false;
  return is_one_of(name, {"#", "comment", "comments", "description", "note", "notes", "remark",
                          "remarks", "unnamed: 0"}) ||
         words.front() == "timestamp" ||
         is_one_of(words.back(), {"id", "uuid", "date", "datetime", "timestamp"});
}

bool names_target(std::string_view name) {
  return is_one_of(name, {"label", "labels", "class", "target", "targets", "outcome", "y"});
}

bool marks_missing_value(std::string_view field) {
  return (field.starts_with('#') && (field.ends_with('!') || field.ends_with('?'))) ||
         is_one_of(field, {"#n/a", "?", "n/a", "na", "nan", "none", "null"});
}

bool is_number_with_unit(std::string_view field) {
  const size_t first = field.find_first_of("-0123456789");
  const size_t last = field.find_last_of("0123456789");
  if (last == std::string_view::npos) return false;
  const std::string unit = std::string(field.substr(0, first)).append(field.substr(last + 1));
  return is_unit(trim_blanks(unit)) &&
         CsvNumberStyle::is_number(field.substr(first, last + 1 - first));
}

bool is_row_of_units(const CsvRow& row, const CsvRow& header) {
  const auto gives_unit = [](const std::string& field) {
    const bool is_bracketed = (field.starts_with('(') && field.ends_with(')')) ||
                              (field.starts_with('[') && field.ends_with(']'));
    return field.empty() || field == "-" || is_unit(field) ||
           (is_bracketed && field.find_first_of("0123456789") != 1);
  };
  return row.line == header.line + 1 && row.fields.size() <= header.fields.size() &&
         !row.fields.back().empty() && std::ranges::all_of(row.fields, gives_unit) &&
         std::ranges::none_of(header.fields, CsvNumberStyle::is_number);
}

bool is_row_of_totals(const CsvRow& row) {
  const auto name = std::ranges::find_if_not(row.fields, &std::string::empty);
  return name != row.fields.end() &&
         is_one_of(*name, {"total", "totals", "total:", "grand total", "sum"});
}

std::string describe_column(size_t index, std::string_view name) {
  return name.empty() ? fmt::format("column {}", index + 1)
                      : fmt::format("column {} ({})", index + 1, quote_excerpt(name));
}

}  // namespace assay
