#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/core/printable.h"
#include "engine/formats/csv.h"
#include "experiments/document/render.h"

namespace assay {
namespace {

constexpr size_t kLineWidth = 100;

// Counts UTF-8 characters, by leaving out continuation bytes.
size_t text_width(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

// A figure stays on one line with its unit and its noise.
bool may_break_at(std::string_view text, size_t space) {
  constexpr std::array kUnits{"ns", "µs", "ms", "s", "KiB", "MiB", "GiB", "±"};
  const std::string_view rest = text.substr(space + 1);
  return !text.substr(0, space).ends_with("±") &&
         std::ranges::count(kUnits, rest.substr(0, rest.find_first_of(" ,.;:)"))) == 0;
}

std::string wrapped(std::string_view paragraph) {
  std::string text = printable(paragraph) + ' ';
  size_t line = 0;  // Where it starts.
  size_t last = 0;  // The latest space at which it could end.
  for (size_t space = text.find(' '); space != std::string::npos;
       space = text.find(' ', space + 1)) {
    if (!may_break_at(text, space)) continue;
    if (last > line && text_width(std::string_view(text).substr(line, space - line)) > kLineWidth) {
      text[last] = '\n';
      line = last + 1;
    }
    last = space;
  }
  text.back() = '\n';
  return text;
}

struct TextOfBlock {
  std::string operator()(const Document::Heading& heading) const { return wrapped(heading.text); }
  std::string operator()(const Document::Paragraph& paragraph) const {
    return wrapped(paragraph.text);
  }
  std::string operator()(const Document::Code& code) const {
    return printable_lines(code.text) + '\n';
  }
  std::string operator()(const Table& table) const { return text_of(table); }
  std::string operator()(const Document::Figures& /*figures*/) const { return {}; }
};

std::string csv_field(const Cell& cell) {
  if (cell.number) return Cell(*cell.number).text;
  if (cell.text.empty()) return {};
  const bool is_formula = cell.text.find_first_of("=+-@") == 0;
  return quote_csv_field(printable(is_formula ? "'" + cell.text : cell.text));
}

std::vector<Table::Row> with_headings(const Table& table) {
  std::vector<Table::Row> rows(1);
  for (size_t i = 0; i < table.headings.size(); ++i) rows[0].emplace_back(table.heading(i));
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  return rows;
}

}  // namespace

std::string text_of(const Table& table) {
  std::vector<Table::Row> rows = with_headings(table);
  std::vector<size_t> widths(table.headings.size());
  for (Table::Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i].text = printable(row[i].text);
      widths[i] = std::max(widths[i], text_width(row[i].text));
    }
  }
  std::string text;
  for (const Table::Row& row : rows) {
    text += "  ";
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - text_width(row[i].text), ' ');
      text.append(table.is_numeric(i) ? gap + row[i].text : row[i].text + gap).append("  ");
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string text_of(const Document& document) {
  std::string text = wrapped(document.title);
  Table keys{{">", ""}};
  for (const auto& [value, caption] : document.key_figures) keys.add({value, caption});
  if (!keys.rows.empty()) text += text_of(keys);  // Its empty headings leave a line free.
  if (!document.finding.empty()) text += '\n' + wrapped(document.finding);
  // A note stays with what it follows, and anything with its heading.
  bool is_headed = false;
  for (const Document::Block& block : document.blocks) {
    const std::string part = std::visit(TextOfBlock(), block);
    if (part.empty()) continue;
    const auto* paragraph = std::get_if<Document::Paragraph>(&block);
    const bool is_attached = is_headed || (paragraph != nullptr && paragraph->is_muted);
    text += is_attached ? part : '\n' + part;
    is_headed = std::holds_alternative<Document::Heading>(block);
  }
  return document.subtitle.empty() ? text : text + '\n' + wrapped(document.subtitle);
}

std::string csv_of(const Table& table) {
  std::string csv;
  for (const Table::Row& row : with_headings(table)) {
    for (size_t i = 0; i < row.size(); ++i) csv.append(i == 0 ? "" : ",").append(csv_field(row[i]));
    csv += '\n';
  }
  return csv;
}

}  // namespace assay
