#include "experiments/document/document.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace assay {
namespace {

constexpr size_t kBriefRows = 8;
constexpr size_t kCommandLineLength = 96;

// A flag stays with its value, and nothing is broken inside quotes.
std::vector<std::string> words_of_command(std::string_view command) {
  std::vector<std::string> words{""};
  bool quoted = false;
  for (size_t at = 0; at < command.size(); ++at) {
    if (command[at] == '\'' && (quoted || at == 0 || command[at - 1] != '\\')) quoted = !quoted;
    const bool is_bare_flag =
        words.back().starts_with("--") && words.back().find(' ') == std::string::npos;
    if (command[at] == ' ' && !quoted && (!is_bare_flag || command.substr(at + 1, 2) == "--")) {
      words.emplace_back();
    } else {
      words.back() += command[at];
    }
  }
  return words;
}

}  // namespace

Cell Cell::exactly(double value) {
  return {std::isfinite(value) ? fmt::to_string(value) : "", value};
}

Table::Row& Table::add(Row row) {
  row.resize(headings.size());
  return rows.emplace_back(std::move(row));
}

void Table::drop_empty_columns() {
  for (auto column = std::ssize(headings) - 1; column >= 0; --column) {
    if (!std::ranges::all_of(rows, [&](const Row& row) { return row[column].text.empty(); }))
      continue;
    headings.erase(headings.begin() + column);
    for (Row& row : rows) row.erase(row.begin() + column);
  }
}

void Document::add_heading(std::string text, bool is_minor) {
  if (!text.empty()) blocks.emplace_back(Heading{std::move(text), is_minor});
}

void Document::add_paragraph(std::string text) {
  if (!text.empty()) blocks.emplace_back(Paragraph{std::move(text)});
}

void Document::add_note(std::string text) {
  if (!text.empty()) blocks.emplace_back(Paragraph{std::move(text), true});
}

void Document::add_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) add_note(note);
}

void Document::add_table(std::string heading, Table table, bool is_minor) {
  if (table.rows.empty()) return;
  add_heading(std::move(heading), is_minor);
  blocks.emplace_back(std::move(table));
}

size_t Document::rows_shown(size_t rows) const {
  // A line that tells of one or two more rows might as well be those rows.
  return is_brief() && rows > kBriefRows + 2 ? kBriefRows : rows;
}

void Document::add_ranking(std::string heading, Table table) {
  const size_t rows = table.rows.size();
  const size_t shown = rows_shown(rows);
  table.rows.resize(shown);
  if (shown < rows) heading += fmt::format(" ({} of {}; --details lists all)", shown, rows);
  add_table(std::move(heading), std::move(table));
}

void Document::add_figures(std::string name, std::vector<Chart> charts, std::any subject) {
  blocks.emplace_back(Figures{std::move(name), std::move(charts), std::move(subject)});
}

void Document::add_commands(const std::vector<std::string>& commands) {
  std::vector<std::string> lines;
  for (const std::string& command : commands) {
    const std::vector<std::string> words = words_of_command(command);
    lines.push_back(words.front());
    for (size_t i = 1; i < words.size(); ++i) {
      if (lines.back().size() + words[i].size() > kCommandLineLength) {
        lines.back() += " \\";
        lines.emplace_back(" ");
      }
      lines.back() += ' ' + words[i];
    }
  }
  blocks.emplace_back(Code{fmt::to_string(fmt::join(lines, "\n"))});
}

void Document::add_measure(std::string name, double value, std::string item) {
  measures.push_back({std::move(item), std::move(name), value});
}

}  // namespace assay
