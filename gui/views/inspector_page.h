#pragma once

#include <QTextBrowser>
#include <functional>
#include <string_view>

#include "gui/figures/palette.h"

namespace assay::gui {

/// A page of rich text that follows the theme. A file's text enters it only through escaped(), and
/// by concatenation: QString::arg() would substitute into a name that holds "%1".
class InspectorPage : public QTextBrowser {
 public:
  using Writer = std::function<QString(const Theme&)>;

  /// `styles` is CSS, in which %1 is the colour of rules. It adds to the classes "muted" and "bad".
  InspectorPage(const QString& name, QString styles);

  /// Shows what `html` writes, now and in each new theme, and keeps the place that the user has
  /// scrolled to.
  void setPage(Writer html);

 protected:
  void changeEvent(QEvent* event) override;

 private:
  QString styles_;
  Writer html_;
};

QString escaped(std::string_view text);
/// A table's cell of the class "cell", set to the right.
QString numberCell(const QString& html);
/// A square of a series' colour, to go before its name.
QString swatchHtml(const QColor& color);

}  // namespace assay::gui
