#include "engine/formats/text_lines.h"

#include <algorithm>

#include "assay/core/error.h"

namespace assay {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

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

}  // namespace assay
