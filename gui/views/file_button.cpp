#include "gui/views/file_button.h"

#include <QDir>

#include "gui/figures/figure_text.h"

namespace assay::gui {

FileButton::FileButton(QString emptyText) : emptyText_(std::move(emptyText)) {
  setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
  setPath({});
}

void FileButton::setPath(const QString& path) {
  path_ = path;
  const int room = width() - (menu() != nullptr ? 30 : 14);
  const QString shown = path.isEmpty()
                            ? fontMetrics().elidedText(emptyText_, Qt::ElideRight, room)
                            : fontMetrics().elidedText(shortPath(path), Qt::ElideLeft, room);
  setText(literalCaption(shown));
  setToolTip(literalToolTip(path));
}

QSize FileButton::sizeHint() const {
  return {fontMetrics().horizontalAdvance('0') * 26, QPushButton::sizeHint().height()};
}

QSize FileButton::minimumSizeHint() const { return {sizeHint().width() / 2, sizeHint().height()}; }

void FileButton::resizeEvent(QResizeEvent* /*event*/) { setPath(path_); }

QString shortPath(const QString& path) { return QDir::cleanPath(path).section('/', -2); }

}  // namespace assay::gui
