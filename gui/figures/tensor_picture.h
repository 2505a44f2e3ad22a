#pragma once

#include <QImage>
#include <QWidget>

#include "assay/tensor/tensor.h"
#include "engine/skeleton/image_feed.h"

namespace assay::gui {

/// The least and greatest finite elements; 0 and 0 if there are none.
std::pair<float, float> finiteRange(const Tensor& tensor);

/// The size of the picture that a tensor holds: grey, or with three or four channels first or
/// last, after any axes of 1. Not valid for any other shape.
QSize pictureSize(const Shape& shape);

/// Black at `range.first` and white at `range.second`. Null unless pictureSize() is valid.
QImage pictureOf(const Tensor& tensor, std::pair<float, float> range);

/// Null if a saved result's is damaged.
QImage imageOf(const SamplePicture& picture);
/// Such as "224×224".
QString fedSizeText(const SamplePicture& picture);
/// Such as "-2.12 to 2.64".
QString fedRangeText(const SamplePicture& picture);

/// A picture scaled to fit, over a caption.
class PictureBox : public QWidget {
 public:
  PictureBox();

  void setPicture(QImage image, const QString& caption);
  const QImage& image() const { return image_; }

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  QImage image_;
};

}  // namespace assay::gui
