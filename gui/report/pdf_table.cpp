#include "gui/report/pdf_table.h"

#include <algorithm>
#include <numeric>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

constexpr double kCellPadding = 5;
constexpr double kGapAfterNumbers = 7;  // Before text, which would else seem to belong to them.
constexpr double kRowPadding = 2.5;
constexpr double kWidestUnbrokenCell = 115;
constexpr double kNarrowestTable = 0.6 * kReportRoom.width();
constexpr qsizetype kMostCellLines = 40;  // So that any row fits on a page.

double sumOf(const std::vector<double>& widths) {
  return std::accumulate(widths.begin(), widths.end(), 0.0);
}

class PdfTable {
 public:
  PdfTable(PdfPages& pages, const ShownTable& table) : pages_(pages), table_(table) {
    for (const std::string& heading : table.headings) {
      headings_.push_back(heading.substr(heading.starts_with('>') ? 1 : 0));
    }
    fitColumns();
  }

  void draw() {
    const Row headings = wrapRow(headings_, headingStyle_);
    for (const std::vector<std::string>& cells : table_.rows) {
      const Row row = wrapRow(cells, cellStyle_);
      const bool first = &cells == table_.rows.data();
      if (pages_.makeRoom(row.height + (first ? headings.height : 0)) || first) {
        drawRow(headings, headingStyle_, kPdfMutedInk);
      }
      drawRow(row, cellStyle_, kPdfRule);
    }
  }

 private:
  struct Row {
    std::vector<QStringList> cells;
    double height = 0;
  };

  bool holdsNumbers(size_t column) const { return table_.headings[column].starts_with('>'); }
  double indentOf(size_t column) const {
    const bool afterNumbers = column > 0 && holdsNumbers(column - 1) && !holdsNumbers(column);
    return kCellPadding + (afterNumbers ? kGapAfterNumbers : 0);
  }
  double textWidthOf(size_t column) const {
    return widths_[column] - indentOf(column) - kCellPadding;
  }

  // Each column gets what its short cells and its heading's words need. What is left goes to those
  // that would otherwise wrap.
  void fitColumns() {
    std::vector<double> wanted;
    for (size_t column = 0; column < headings_.size(); ++column) {
      const QString heading = toText(headings_[column]);
      double widest = 0;
      for (const auto& row : table_.rows) {
        widest = std::max(widest, cellStyle_.widthOf(toText(row[column])));
      }
      double least = std::min(widest, kWidestUnbrokenCell);
      for (const QString& word : heading.split(' ')) {
        least = std::max(least, headingStyle_.widthOf(word));
      }
      const double padding = indentOf(column) + kCellPadding + 1;
      widths_.push_back(least + padding);
      wanted.push_back(std::max(widest, headingStyle_.widthOf(heading)) + padding);
    }
    const double needed = sumOf(widths_);
    const double spare = kReportRoom.width() - needed;
    const double share = std::min(1.0, spare / std::max(1.0, sumOf(wanted) - needed));
    const double stretch = std::max(0.0, kNarrowestTable - sumOf(wanted)) / std::ssize(wanted);
    for (size_t column = 0; column < widths_.size(); ++column) {
      double& width = widths_[column];
      width += spare < 0 ? spare * width / needed : share * (wanted[column] - width) + stretch;
    }
  }

  Row wrapRow(const std::vector<std::string>& cells, const PdfTextStyle& style) const {
    Row row;
    for (size_t column = 0; column < cells.size(); ++column) {
      QStringList lines = style.wrap(toText(cells[column]), textWidthOf(column));
      if (lines.size() > kMostCellLines) lines = lines.first(kMostCellLines) << "…";
      row.height = std::max(row.height, lines.size() * style.lineHeight() + 2 * kRowPadding);
      row.cells.push_back(lines);
    }
    return row;
  }

  void drawRow(const Row& row, const PdfTextStyle& style, const QColor& rule) {
    double left = 0;
    for (size_t column = 0; column < row.cells.size(); ++column) {
      pages_.drawLines(
          row.cells[column], style,
          {left + indentOf(column), pages_.top() + kRowPadding, textWidthOf(column), 0},
          holdsNumbers(column) ? Qt::AlignRight : Qt::AlignLeft);
      left += widths_[column];
    }
    pages_.advance(row.height);
    pages_.drawRule(left, rule);
  }

  PdfPages& pages_;
  const ShownTable& table_;
  const PdfTextStyle headingStyle_{9, kPdfInk, true};
  const PdfTextStyle cellStyle_{9, kPdfInk};
  std::vector<std::string> headings_;
  std::vector<double> widths_;
};

}  // namespace

void drawPdfTable(PdfPages& pages, const ShownTable& table) { PdfTable(pages, table).draw(); }

}  // namespace assay::gui
