#include "gui/views/document_board.h"

#include <QApplication>
#include <QBoxLayout>
#include <QFontDatabase>
#include <QHeaderView>
#include <QScrollArea>
#include <QScrollBar>
#include <QWheelEvent>

#include "engine/core/printable.h"
#include "gui/figures/figure_text.h"
#include "gui/views/table_view.h"

namespace assay::gui {
namespace {

constexpr int kMostRowsInSight = 16;  // A longer table scrolls, so that what follows can be found.
constexpr int kWidestCellChars = 70;  // A tooltip has the rest.

QWidget* newTable(const QString& name, const std::shared_ptr<const Table>& table) {
  auto* view = new TableView(name);
  view->setSortingEnabled(false);  // A study has put its rows in the order that matters.
  const int digit = view->fontMetrics().horizontalAdvance('0');
  view->horizontalHeader()->setMaximumSectionSize(digit * kWidestCellChars);
  view->setTextElideMode(Qt::ElideRight);
  view->setTable(table);
  for (int column = 0; column < std::ssize(table->headings); ++column) {
    view->setColumnWidth(column, view->columnWidth(column) + digit);  // A page has room to spare.
  }
  const int rows = std::min<int64_t>(std::ssize(table->rows), kMostRowsInSight);
  const int bar = view->style()->pixelMetric(QStyle::PM_ScrollBarExtent);
  view->setFixedHeight(view->horizontalHeader()->sizeHint().height() + rows * view->rowHeight(0) +
                       bar);
  view->setMaximumWidth(view->horizontalHeader()->length() +
                        (rows < std::ssize(table->rows) ? bar : 0));
  return view;
}

QWidget* newCode(const std::string& text) {
  auto* label = new QLabel;
  label->setTextFormat(Qt::PlainText);
  label->setText(toText(printable_lines(text)));
  label->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  label->setWordWrap(true);
  label->setMinimumWidth(1);
  return label;
}

}  // namespace

DocumentBoard::DocumentBoard() {
  scroller_->setBackgroundRole(QPalette::Base);
  scroller_->setFocusPolicy(Qt::StrongFocus);
  scroller_->setAccessibleName("Result");
  auto* panel = new Panel({}, scroller_);
  panel->body().setContentsMargins(4, 4, 4, 4);
  layOutColumn(this, {headline_, {panel, 1}});
}

void DocumentBoard::setDocument(const std::shared_ptr<const Document>& document) {
  HeadlineText text{.finding = toText(document->finding), .footnote = toText(document->subtitle)};
  for (const auto& [value, caption] : document->key_figures) {
    text.figures.push_back({toText(value), toText(caption)});
  }
  headline_->setText(text);

  charts_.clear();
  auto* page = new QVBoxLayout(new QWidget);
  QString heading = toText(document->title);  // The latest, which names a table.
  page->addWidget(newHeading(heading, 1.4));
  if (!document->failure.empty()) page->addWidget(newNote(toText(document->failure), Tone::Bad));
  for (const Document::Block& block : document->blocks) {
    if (const auto* title = std::get_if<Document::Heading>(&block)) {
      page->addWidget(newHeading(heading = toText(title->text), title->is_minor ? 1 : 1.2));
    } else if (const auto* words = std::get_if<Document::Paragraph>(&block)) {
      page->addWidget(newNote(toText(words->text), words->is_muted ? Tone::Muted : Tone::Normal));
    } else if (const auto* code = std::get_if<Document::Code>(&block)) {
      page->addWidget(newCode(code->text));
    } else if (const auto* table = std::get_if<Table>(&block)) {
      page->addWidget(newTable(heading, {document, table}));
    } else {
      try {
        for (const FigureRow& row : figuresOf(std::get<Document::Figures>(block)))
          page->addWidget(newRow(row));
      } catch (const InputError& error) {
        page->addWidget(newNote("A figure cannot be drawn: " + toText(error.what()), Tone::Bad));
      }
    }
  }
  page->addStretch();
  scroller_->setWidget(page->parentWidget());
}

// The wheel scrolls the page, and zooms a chart only with Ctrl.
bool DocumentBoard::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() != QEvent::Wheel) return false;
  if (static_cast<QWheelEvent*>(event)->modifiers().testFlag(Qt::ControlModifier)) return false;
  QApplication::sendEvent(scroller_->verticalScrollBar(), event);
  return true;
}

QWidget* DocumentBoard::newRow(const FigureRow& row) {
  std::vector<Part> figures;
  for (const auto& [title, caption, drawing, chart] : row) {
    if (chart) {
      chart->setFixedHeight(drawing.size.height());
      for (QWidget* part : chart->findChildren<QWidget*>()) part->installEventFilter(this);
      charts_.push_back(chart);
    }
    QWidget* drawn = chart ? chart.get() : newDrawingBox(drawing);
    figures.emplace_back(
        layOutColumn(new QWidget, {newHeading(title), newNote(caption), {drawn, 1}}), 1);
  }
  return layOutRow(new QWidget, figures);
}

}  // namespace assay::gui
