#include "gui/figures/tensor_picture.h"

#include <QBuffer>
#include <QImageReader>
#include <QPainter>
#include <algorithm>
#include <cmath>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

constexpr int64_t kLongestPictureSide = 16384;
constexpr int kPictureMargin = 6;

bool countsColours(int64_t extent) { return extent == 3 || extent == 4; }

Shape withoutOnes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

std::pair<float, float> finiteRange(const Tensor& tensor) {
  std::vector<float> values = tensor.to_vector<float>();
  std::erase_if(values, [](float value) { return !std::isfinite(value); });
  if (values.empty()) return {0, 0};
  const auto [least, most] = std::ranges::minmax(values);
  return {least, most};
}

QSize pictureSize(const Shape& shape) {
  Shape axes = withoutOnes(shape);
  if (axes.size() == 3 && countsColours(axes.front())) axes.erase(axes.begin());
  if (axes.size() == 3 && countsColours(axes.back())) axes.pop_back();
  if (axes.size() != 2 || std::ranges::min(axes) == 0 ||
      std::ranges::max(axes) > kLongestPictureSide) {
    return {};
  }
  return {static_cast<int>(axes[1]), static_cast<int>(axes[0])};
}

QImage pictureOf(const Tensor& tensor, std::pair<float, float> range) {
  const QSize size = pictureSize(tensor.shape());
  if (!size.isValid()) return {};
  Tensor pixels = tensor.reshape(withoutOnes(tensor.shape()));
  if (pixels.rank() == 3 && countsColours(pixels.shape()[0])) pixels = pixels.transpose({1, 2, 0});
  const int64_t channels = pixels.rank() == 3 ? pixels.shape()[2] : 1;
  const std::vector<float> values = pixels.to_vector<float>();
  const auto level = [&](int64_t pixel, int64_t channel) {
    const float share = (values[pixel * channels + channel % channels] - range.first) /
                        (range.second - range.first);
    return std::isnan(share) ? 0 : qRound(255 * std::clamp(share, 0.0F, 1.0F));
  };
  QImage image(size, QImage::Format_RGB32);
  auto* out = reinterpret_cast<QRgb*>(image.bits());
  for (int64_t pixel = 0; pixel < pixels.size() / channels; ++pixel) {
    out[pixel] = qRgb(level(pixel, 0), level(pixel, 1), level(pixel, 2));
  }
  return image;
}

QImage imageOf(const SamplePicture& picture) {
  // A saved result may be anyone's, and its PNG may claim any size.
  constexpr int kLongestSavedSide = 1024;
  QBuffer png;
  png.setData(QByteArray::fromBase64(QByteArray::fromStdString(picture.png_base64)));
  QImageReader reader(&png, "PNG");
  reader.setAutoDetectImageFormat(false);
  const QSize size = reader.size();
  return std::max(size.width(), size.height()) > kLongestSavedSide ? QImage() : reader.read();
}

QString fedSizeText(const SamplePicture& picture) {
  return shapeText(Shape{picture.size.height, picture.size.width});
}

QString fedRangeText(const SamplePicture& picture) {
  return numberText(picture.least) + " to " + numberText(picture.greatest);
}

PictureBox::PictureBox() { setMinimumSize(80, 80); }

void PictureBox::setPicture(QImage image, const QString& caption) {
  image_ = std::move(image);
  setAccessibleName(caption);
  update();
}

void PictureBox::paintEvent(QPaintEvent* /*event*/) {
  if (image_.isNull()) return;
  const int line = fontMetrics().height() + 2;
  const QRect room = rect().adjusted(kPictureMargin, kPictureMargin, -kPictureMargin, -line);
  QRect area({}, image_.size().scaled(room.size(), Qt::KeepAspectRatio));
  area.moveCenter(room.center());
  QPainter painter(this);
  // Enlarged, the pixels stay square, since they are the data.
  painter.setRenderHint(QPainter::SmoothPixmapTransform, area.width() < image_.width());
  painter.drawImage(area, image_);
  painter.setPen(Theme(palette()).mutedText);
  painter.drawText(QRect(0, area.bottom() + 1, width(), line), Qt::AlignCenter,
                   fontMetrics().elidedText(accessibleName(), Qt::ElideRight, width()));
}

}  // namespace assay::gui
