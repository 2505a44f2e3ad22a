#include "engine/formats/word_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "assay/core/error.h"
#include "assay/tensor/sparse_matrix.h"

namespace assay {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

// Any text may declare this side: it admits features hashed to 24 bits, and a vector that long
// takes 128 MiB.
constexpr int64_t kSideAlwaysAllowed = int64_t{1} << 24;

}  // namespace

void require_utf8_text(std::string_view text) {
  const size_t nul = text.find('\0');
  if (nul == std::string_view::npos) return;
  refuse("line {}: it has a NUL byte, as UTF-16 text and binary data do: save it as UTF-8 text",
         1 + std::ranges::count(text.substr(0, nul), '\n'));
}

std::string_view take_line(std::string_view& text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const auto end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line(text.begin(), end);
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return line;
}

bool is_code_fence(std::string_view line) { return line.starts_with("```"); }

size_t leading_blank_bytes(std::string_view text) {
  if (text.starts_with(' ') || text.starts_with('\t')) return 1;
  return text.starts_with(kNoBreakSpace) ? kNoBreakSpace.size() : 0;
}

std::string_view trim_blanks(std::string_view text) {
  while (const size_t bytes = leading_blank_bytes(text)) text.remove_prefix(bytes);
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(kNoBreakSpace)) {
    text.remove_suffix(text.ends_with(kNoBreakSpace) ? kNoBreakSpace.size() : 1);
  }
  return text;
}

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* end = text.data() + text.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  if (stop != end) {
    if (*stop != 'D' && *stop != 'd') return std::nullopt;
    if (std::any_of(stop + 1, end, [](char c) { return c == 'D' || c == 'd'; })) return {};
    std::string respelt(text);
    respelt[stop - text.data()] = 'e';
    return parse_real(respelt);
  }
  if (error == std::errc()) return value;
  const size_t sign = text.rfind('-');
  const bool underflows = sign != std::string_view::npos && sign > 0;
  return underflows ? std::optional(0.0) : std::nullopt;
}

std::string with_ascii_signs(std::string_view text) {
  // Unicode's full-width forms, from U+FF01, are in ASCII's order.
  constexpr std::string_view kFullWidth = "\xEF\xBC";
  constexpr int kFullWidthOffset = 0x81 - '!';
  std::string plain;
  while (!text.empty()) {
    const bool is_minus = text.starts_with("\u2212") || text.starts_with("\u2013");
    const bool is_wide = text.starts_with(kFullWidth) && text.size() > kFullWidth.size();
    plain += is_minus  ? '-'
             : is_wide ? static_cast<char>(static_cast<unsigned char>(text[2]) - kFullWidthOffset)
                       : text.front();
    text.remove_prefix(is_minus || is_wide ? 3 : 1);
  }
  return plain;
}

void require_modest_side(int64_t side, int64_t file_bytes) {
  const int64_t limit = std::clamp(file_bytes, kSideAlwaysAllowed, SparseMatrix::kMaxSide);
  if (side > limit) {
    refuse("{} rows or columns would need too much memory: the limit for a file of this size is {}",
           side, limit);
  }
}

std::string quote_excerpt(std::string_view text) {
  constexpr size_t kLongest = 40;
  if (text.size() <= kLongest) return fmt::format("{:?}", text);
  size_t length = kLongest;
  while (length > 0 && (text[length] & 0xC0) == 0x80) --length;  // Not inside a character.
  return fmt::format("{:?}", std::string(text.substr(0, length)) + "...");
}

WordReader::WordReader(std::string_view text, char comment_mark)
    : rest_(text), text_bytes_(std::ssize(text)), comment_mark_(comment_mark) {
  require_utf8_text(text);
}

bool WordReader::next_line() {
  while (!rest_.empty()) {
    line_ = take_line(rest_);
    ++line_number_;
    line_ = trim_blanks(line_.substr(0, line_.find(comment_mark_)));
    if (!line_.empty() && !is_code_fence(line_)) return true;
  }
  return false;
}

std::string_view WordReader::word() {
  size_t length = 0;
  while (length < line_.size() && leading_blank_bytes(line_.substr(length)) == 0) ++length;
  const std::string_view found = line_.substr(0, length);
  line_ = trim_blanks(line_.substr(length));
  return found;
}

double WordReader::real(std::string_view word, std::string_view what) const {
  std::optional<double> value = parse_real(word);
  if (!value) value = parse_real(with_ascii_signs(word));
  if (!value) fail_expecting(what, word);
  return *value;
}

int64_t WordReader::count(std::string_view word, std::string_view what) const {
  int64_t value = 0;
  const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error == std::errc() && stop == word.data() + word.size() && value >= 0) return value;
  // Indices that were saved in one array with the values are spelt as they are: "3.000e+00".
  constexpr double kLargestExactInteger = 0x1p53;
  const double whole = real(word, what);
  if (whole < 0 || whole > kLargestExactInteger || whole != std::floor(whole)) {
    fail_expecting(what, word);
  }
  return static_cast<int64_t>(whole);
}

void WordReader::require_modest_side(int64_t side) const {
  if (side <= kSideAlwaysAllowed) return;
  located_at(fmt::format("line {}", line_number_),
             [&] { assay::require_modest_side(side, text_bytes_); });
}

void WordReader::fail_expecting(std::string_view what, std::string_view word) const {
  fail("expected {}, but found {}", what, word.empty() ? "nothing" : quote_excerpt(word));
}

}  // namespace assay
