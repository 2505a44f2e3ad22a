#pragma once

#include <QPixmap>
#include <functional>
#include <optional>

namespace assay::gui {

/// Keeps a view's pixels, so that a pan moves them and paints only what comes into sight. All its
/// measures are in the device's pixels.
class PanBuffer {
 public:
  /// Must fill `area`, to which the painter is clipped.
  using Paint = std::function<void(QPainter& painter, const QRect& area)>;

  /// The view of `size`, in which the picture's origin is at `origin`.
  const QPixmap& view(QSize size, QPoint origin, const Paint& paint);
  /// Call it when the picture has changed.
  void forget() { origin_.reset(); }

 private:
  QPixmap pixels_;
  std::optional<QPoint> origin_;
};

}  // namespace assay::gui
