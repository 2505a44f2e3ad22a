#include "experiments/studies/table.h"

#include <fmt/core.h>

#include <cmath>

#include "assay/core/printable.h"
#include "assay/formats/csv.h"

namespace assay {
namespace {

std::string csv_cell(const Table::Cell& cell) {
  if (const auto* number = std::get_if<double>(&cell)) {
    return std::isfinite(*number) ? fmt::format("{}", *number) : "";
  }
  const auto* text = std::get_if<std::string>(&cell);
  if (text == nullptr || text->empty()) return "";
  const bool formula = text->find_first_of("=+-@") == 0;
  return quote_csv_field(printable(formula ? "'" + *text : *text));
}

template <class Cells>
void append_csv_row(std::string& csv, const Cells& cells) {
  for (size_t i = 0; i < cells.size(); ++i)
    csv.append(i == 0 ? "" : ",").append(csv_cell(cells[i]));
  csv += '\n';
}

}  // namespace

std::string format_csv(const Table& table) {
  std::string csv;
  append_csv_row(csv, table.columns);
  for (const auto& row : table.rows) append_csv_row(csv, row);
  return csv;
}

}  // namespace assay
