#include "gui/figures/pan_buffer.h"

#include <QPainter>
#include <QRegion>

namespace assay::gui {

const QPixmap& PanBuffer::view(QSize size, QPoint origin, const Paint& paint) {
  if (pixels_.size() != size) {
    pixels_ = QPixmap(size);
    forget();
  }
  QRegion exposed(pixels_.rect());
  if (origin_) {
    const QPoint moved = origin - *origin_;
    exposed -= pixels_.rect().translated(moved);
    pixels_.scroll(moved.x(), moved.y(), pixels_.rect());
  }
  origin_ = origin;
  for (const QRect& area : exposed) {
    QPainter painter(&pixels_);
    painter.setClipRect(area);
    paint(painter, area);
  }
  return pixels_;
}

}  // namespace assay::gui
