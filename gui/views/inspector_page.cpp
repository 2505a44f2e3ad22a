#include "gui/views/inspector_page.h"

#include <QEvent>
#include <QScrollBar>

#include "engine/core/printable.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {

InspectorPage::InspectorPage(const QString& name, QString styles) : styles_(std::move(styles)) {
  setAccessibleName(name);
  setFrameShape(QFrame::NoFrame);
  setOpenLinks(false);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  document()->setDocumentMargin(9);
}

void InspectorPage::setPage(Writer html) {
  html_ = std::move(html);
  const Theme theme(palette());
  const int scrolled = verticalScrollBar()->value();
  document()->setDefaultStyleSheet(QString(styles_).replace("%1", theme.grid.name()) +
                                   QString(".muted { color: %1 } .bad { color: %2 }")
                                       .arg(theme.mutedText.name(), theme.bad.name()));
  setHtml(QString::fromStdString(printable_lines(html_(theme).toStdString())));
  verticalScrollBar()->setValue(scrolled);
}

void InspectorPage::changeEvent(QEvent* event) {
  QTextBrowser::changeEvent(event);
  if (event->type() == QEvent::PaletteChange && html_) setPage(html_);
}

QString escaped(std::string_view text) { return toText(text).toHtmlEscaped(); }

QString numberCell(const QString& html) { return "<td class='cell' align=right>" + html + "</td>"; }

QString swatchHtml(const QColor& color) {
  return "<span style='color:" + color.name() + "'>■</span>&nbsp;";
}

}  // namespace assay::gui
