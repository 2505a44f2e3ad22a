#pragma once

#include <string>
#include <variant>
#include <vector>

namespace assay {

/// A result's rows, for a CSV report.
struct Table {
  /// Empty, text, or a number. A number that is not finite is written as an empty cell.
  using Cell = std::variant<std::monostate, std::string, double>;

  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;
};

/// Text is made printable(), and any that a spreadsheet would take for a formula
/// gets an apostrophe in front.
std::string format_csv(const Table& table);

}  // namespace assay
