#include "assay/formats/word_reader.h"

#include <algorithm>
#include <charconv>

#include "assay/tensor/sparse_matrix.h"

namespace assay {
namespace {

// Any text may declare this side: it admits features hashed to 24 bits, and a vector that long
// takes 128 MiB.
constexpr int64_t kSideAlwaysAllowed = int64_t{1} << 24;

bool separates_words(char c) { return c == ' ' || c == '\t'; }

}  // namespace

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

std::string quote_excerpt(std::string_view text) {
  constexpr size_t kLongest = 40;
  std::string excerpt(text.substr(0, kLongest));
  std::ranges::replace_if(excerpt, [](char c) { return c < ' ' || c > '~'; }, '?');
  return fmt::format("\"{}{}\"", excerpt, text.size() > kLongest ? "..." : "");
}

WordReader::WordReader(std::string_view text, char comment_mark)
    : rest_(text), text_bytes_(std::ssize(text)), comment_mark_(comment_mark) {
  if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
}

bool WordReader::next_line() {
  while (!rest_.empty()) {
    const auto end = std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; });
    line_ = {rest_.begin(), end};
    rest_.remove_prefix(line_.size());
    if (rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.starts_with('\n')) rest_.remove_prefix(1);
    ++line_number_;
    line_ = line_.substr(0, line_.find(comment_mark_));
    if (!std::ranges::all_of(line_, separates_words)) return true;
  }
  return false;
}

std::string_view WordReader::word() {
  const auto begin = std::ranges::find_if_not(line_, separates_words);
  const auto end = std::find_if(begin, line_.end(), separates_words);
  line_ = {end, line_.end()};
  return {begin, end};
}

double WordReader::real(std::string_view word, std::string_view what) const {
  const std::optional<double> value = parse_real(word);
  if (!value) fail_expecting(what, word);
  return *value;
}

int64_t WordReader::count(std::string_view word, std::string_view what) const {
  int64_t value = 0;
  const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || stop != word.data() + word.size() || value < 0) {
    fail_expecting(what, word);
  }
  return value;
}

void WordReader::require_modest_side(int64_t side) const {
  const int64_t limit = std::clamp(text_bytes_, kSideAlwaysAllowed, SparseMatrix::kMaxSide);
  if (side > limit) {
    fail("{} rows or columns would need too much memory: the limit for a file of this size is {}",
         side, limit);
  }
}

void WordReader::fail_expecting(std::string_view what, std::string_view word) const {
  fail("expected {}, but found {}", what, word.empty() ? "nothing" : quote_excerpt(word));
}

}  // namespace assay
