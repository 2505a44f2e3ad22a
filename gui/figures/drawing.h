#pragma once

#include <QRect>
#include <QString>
#include <functional>
#include <vector>

class QCPPainter;

namespace assay::gui {

/// A figure for a vector format. Qt's SVG writer ignores a painter's clipping, so the figure comes
/// in layers, each with its clip given apart.
struct Drawing {
  struct Layer {
    QRect clip;
    std::function<void(QCPPainter&)> paint;
  };

  /// One svg element, for a page or a file, with text measured at `dpi`.
  QString svg(const QString& title, int dpi) const;

  QSize size;
  std::vector<Layer> layers;  ///< From the back.
};

/// Sets a painter up to draw a chart's lines and text as such.
void paintAsVectors(QCPPainter& painter);

}  // namespace assay::gui
