#include "engine/formats/csv_number_style.h"

#include <algorithm>

#include "engine/formats/word_reader.h"

namespace assay {
namespace {

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }

// Removes a mark between groups of thousands from the front of `text`, if one is there.
bool take_thousands_mark(std::string_view& text, char decimal_mark) {
  // The last three are the no-break space, its narrow form and the typographic apostrophe.
  for (const std::string_view mark :
       {decimal_mark == '.' ? "," : ".", " ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99"}) {
    if (text.starts_with(mark)) {
      text.remove_prefix(mark.size());
      return true;
    }
  }
  return false;
}

// Accountants write -5 as "(5)" or "5-".
std::string with_leading_minus(std::string text) {
  if (text.starts_with('(') && text.ends_with(')')) return '-' + text.substr(1, text.size() - 2);
  if (text.ends_with('-')) std::ranges::rotate(text, text.end() - 1);
  return text;
}

std::optional<double> parse_with_decimal_mark(std::string_view text, char decimal_mark) {
  if (decimal_mark == '.' || text.find('.') == std::string_view::npos) {
    if (const auto plain = parse_real(text)) return plain;
  }
  const std::string respelt = with_leading_minus(with_ascii_signs(text));
  text = respelt;
  std::string plain;
  if (text.starts_with('-') || text.starts_with('+')) {
    plain = text.front();
    text.remove_prefix(1);
  }
  const auto take_digits = [&] {
    const size_t count = std::ranges::find_if_not(text, is_decimal_digit) - text.begin();
    plain += text.substr(0, count);
    text.remove_prefix(count);
    return count;
  };
  const bool starts_with_zero = text.starts_with('0');
  const size_t leading_digits = take_digits();
  while (take_thousands_mark(text, decimal_mark)) {
    if (starts_with_zero || leading_digits < 1 || leading_digits > 3 || take_digits() != 3) {
      return std::nullopt;
    }
  }
  if (text.starts_with(decimal_mark)) {
    plain += '.';
    text.remove_prefix(1);
  }
  return parse_real(plain.append(text));
}

}  // namespace

bool CsvNumberStyle::is_number(std::string_view field) {
  return parse_with_decimal_mark(field, '.') || parse_with_decimal_mark(field, ',');
}

void CsvNumberStyle::observe(const CsvRow& row) {
  for (const std::string& written : row.fields) {
    const std::string field = with_ascii_signs(written);
    const bool has_comma = field.find(',') != std::string::npos;
    if (!has_comma && (decimal_point_ || field.find('.') == std::string::npos)) continue;
    const bool fits_point = parse_with_decimal_mark(field, '.').has_value();
    const bool fits_comma = parse_with_decimal_mark(field, ',').has_value();
    if (!fits_point && !fits_comma) continue;
    // Spreadsheets that write 1.234 for a thousand separate their fields with semicolons.
    if (fits_point && fits_comma && !has_comma && row.separator != ';') continue;
    auto& first = fits_point == fits_comma ? ambiguous_
                  : fits_point             ? decimal_point_
                                           : decimal_comma_;
    if (!first) first = {row.line, field};
    if (decimal_point_ && decimal_comma_) {
      const Sighting& other = fits_point ? *decimal_comma_ : *decimal_point_;
      refuse("line {}: {} and {} on line {} have different decimal marks: use one throughout",
             row.line, quote_excerpt(field), quote_excerpt(other.field), other.line);
    }
  }
}

void CsvNumberStyle::require_settled() const {
  if (!ambiguous_ || decimal_point_ || decimal_comma_) return;
  refuse(
      "line {}: {} may have a decimal mark or a thousands separator: save the file with commas "
      "between fields, decimal points and no thousands separators",
      ambiguous_->line, quote_excerpt(ambiguous_->field));
}

std::optional<double> CsvNumberStyle::parse(std::string_view field) const {
  return parse_with_decimal_mark(field, decimal_comma_ ? ',' : '.');
}

}  // namespace assay
