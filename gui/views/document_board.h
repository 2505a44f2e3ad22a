#pragma once

#include <QWidget>

#include "gui/figures/document_figures.h"
#include "gui/views/board_parts.h"
#include "gui/views/headline.h"

class QScrollArea;

namespace assay::gui {

/// Shows any Document: its answer as a headline, over a page of its text, tables and figures.
class DocumentBoard : public QWidget {
 public:
  DocumentBoard();

  void setDocument(const std::shared_ptr<const Document>& document);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  QWidget* newRow(const FigureRow& row);

  Headline* headline_ = new Headline;
  QScrollArea* scroller_ = newScroller(new QWidget);
  std::vector<std::shared_ptr<Plot>> charts_;  ///< They must go before the page that holds them.
};

}  // namespace assay::gui
