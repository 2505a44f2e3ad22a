#include "engine/core/printable.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

namespace assay {
namespace {

struct Utf8Character {
  std::optional<char32_t> code;  // Empty for a byte that starts no valid sequence.
  size_t bytes = 1;
};

Utf8Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = static_cast<size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead};
  if (bytes < 2 || bytes > 4 || bytes > text.size()) return {};
  char32_t code = lead & (0x7FU >> bytes);
  for (const unsigned char next : text.substr(1, bytes - 1)) {
    if ((next & 0xC0U) != 0x80U) return {};
    code = code << 6U | (next & 0x3FU);
  }
  // A longer spelling than a character needs could smuggle a control past the check.
  constexpr std::array<char32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kLeastOfLength[bytes] || code > 0x10FFFF || is_surrogate) return {};
  return {code, bytes};
}

// `replacement` is given each control, with the text that follows it.
template <class Replacement>
std::string replace_controls(std::string_view text, const Replacement& replacement) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    if (!code) {
      safe += '?';
    } else if (is_control(*code)) {
      safe += replacement(*code, text.substr(bytes));
    } else {
      safe += text.substr(0, bytes);
    }
    text.remove_prefix(bytes);
  }
  return safe;
}

}  // namespace

bool is_control(char32_t character) {
  const auto within = [&](char32_t first, char32_t last) {
    return character >= first && character <= last;
  };
  return character < ' ' || within(0x7F, 0x9F) || character == 0x061C || within(0x200E, 0x200F) ||
         within(0x2028, 0x202E) || within(0x2066, 0x2069);
}

std::string printable(std::string_view text) {
  return replace_controls(text, [](char32_t /*code*/, std::string_view /*rest*/) { return '?'; });
}

std::string printable_lines(std::string_view text) {
  return replace_controls(text, [](char32_t code, std::string_view rest) {
    if (code == '\r' && rest.starts_with('\n')) return "";
    if (code == '\t') return "\t";
    return code == '\n' ? "\n" : "?";
  });
}

std::string with_controls_escaped(std::string_view json) {
  return replace_controls(json, [](char32_t code, std::string_view /*rest*/) {
    // Inside strings those below a space are escaped already, so these are the layout's.
    return code < ' ' ? std::string(1, static_cast<char>(code))
                      : fmt::format("\\u{:04x}", static_cast<uint32_t>(code));
  });
}

}  // namespace assay
