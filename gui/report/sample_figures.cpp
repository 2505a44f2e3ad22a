#include "gui/report/sample_figures.h"

#include <qcustomplot.h>

#include "experiments/studies/pictures_file.h"
#include "gui/figures/figure_text.h"
#include "gui/views/samples/sample_gallery.h"

namespace assay::gui {
namespace {

constexpr int kSampleCellWidth = kReportRoom.width() / kShownSamples;
constexpr QSize kSampleRoom(kSampleCellWidth - 16, kSampleCellWidth - 16);
constexpr int kSampleFontPixels = 11;
constexpr int kSampleLineHeight = 16;
constexpr QColor kSampleFrame(0xc8, 0xcc, 0xd2);
constexpr QColor kSampleInk(0x50, 0x56, 0x60);

struct ShownSample {
  QImage image;  // At the size at which it is drawn.
  QString name;
  QString fed;
};

void paintSample(QPainter& painter, const ShownSample& sample, int left, int height) {
  const QRect area(QPoint(left + 1, height - sample.image.height()), sample.image.size());
  painter.drawImage(area, sample.image);
  // Without a frame, white bars or a white background would not show on the page.
  painter.setPen(kSampleFrame);
  painter.setBrush(Qt::NoBrush);
  painter.drawRect(area);
  painter.setPen(kSampleInk);
  int baseline = height;
  for (const QString& line : {sample.name, sample.fed}) {
    baseline += kSampleLineHeight;
    painter.drawText(left + 1, baseline,
                     painter.fontMetrics().elidedText(line, Qt::ElideMiddle, kSampleRoom.width()));
  }
}

}  // namespace

void addSampleFigures(Report& report, const Json& json) {
  std::vector<ShownSample> samples;
  int height = 0;
  for (const SamplePicture& picture : read_pictures(json)) {
    const QImage image = imageOf(picture);
    if (image.isNull())
      refuse("the result is damaged: its picture of \"{}\" is no PNG", picture.name);
    // A viewer would blur a tiny image, whose square pixels are the data.
    const bool isTiny = 2 * std::max(image.width(), image.height()) < kSampleRoom.width();
    samples.push_back({image.scaled(kSampleRoom, Qt::KeepAspectRatio,
                                    isTiny ? Qt::FastTransformation : Qt::SmoothTransformation),
                       toText(picture.name), fedSizeText(picture) + ", " + fedRangeText(picture)});
    height = std::max(height, samples.back().image.height() + 1);
  }
  if (samples.empty()) return;
  const QSize size(kReportRoom.width(), height + 2 * kSampleLineHeight + kSampleLineHeight / 2);
  const auto paint = [samples, height](QCPPainter& painter) {
    QFont font = painter.font();
    font.setPixelSize(kSampleFontPixels);
    painter.setFont(font);
    for (int index = 0; index < std::ssize(samples); ++index) {
      paintSample(painter, samples[index], index * kSampleCellWidth, height);
    }
  };
  report.blocks.emplace_back(std::vector<Report::Figure>{
      {"The first samples.",
       "Each as the model got it, in its natural colours, over its size and its values' range.",
       {size, {{QRect({}, size), paint}}}}});
}

}  // namespace assay::gui
