#include "experiments/cli/text_table.h"

#include <algorithm>

namespace assay {
namespace {

constexpr size_t kLineWidth = 100;

// Counts UTF-8 characters, by leaving out continuation bytes.
size_t text_width(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

TextTable::TextTable(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    right_aligned_.push_back(heading.starts_with('>'));
    if (right_aligned_.back()) heading.erase(0, 1);
  }
  add_row(std::move(headings));
}

void TextTable::add_row(std::vector<std::string> cells) {
  cells.resize(right_aligned_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::string TextTable::format() const {
  std::vector<size_t> widths(right_aligned_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], text_width(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - text_width(row[i]), ' ');
      text.append(right_aligned_[i] ? gap + row[i] : row[i] + gap).append("  ");
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string wrapped(std::string_view paragraph) {
  std::string text = printable(paragraph);
  for (size_t start = 0; text.size() - start > kLineWidth;) {
    const size_t space = text.rfind(' ', start + kLineWidth);
    if (space == std::string::npos || space < start) break;
    text[space] = '\n';
    start = space + 1;
  }
  return text + '\n';
}

std::string format_count(double count) {
  constexpr double kRoundsToThousand = 999.5;
  if (count < kRoundsToThousand) return fmt::format("{:.0f}", count);
  const char* unit = "kMGTPE";
  for (count /= 1000; count >= kRoundsToThousand && unit[1] != '\0'; count /= 1000) ++unit;
  return fmt::format("{:.3g} {}", count, *unit);
}

std::string describe_machine(const Provenance& provenance) {
  return fmt::format("{}, {}, {} thread{}", provenance.cpu, provenance.isa, provenance.threads,
                     provenance.threads == 1 ? "" : "s");
}

}  // namespace assay
