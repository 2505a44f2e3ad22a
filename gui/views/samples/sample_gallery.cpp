#include "gui/views/samples/sample_gallery.h"

#include <QGridLayout>

#include "gui/figures/figure_text.h"

namespace assay::gui {

SampleGallery::SampleGallery() {
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins({});
  grid->setSpacing(0);
  // Spare height goes around the rows, so that each name stays by its picture.
  constexpr int kTallestSample = 150;
  grid->setRowStretch(0, 1);
  grid->setRowStretch(2, kTallestSample);
  grid->setRowStretch(3, 1);
  for (int column = 0; column < std::ssize(boxes_); ++column) {
    grid->addWidget(names_[column] = new ThemedLabel, 1, column);
    grid->addWidget(boxes_[column] = new PictureBox, 2, column);
    boxes_[column]->setMaximumHeight(kTallestSample);
    grid->setColumnStretch(column, 1);
    names_[column]->elide();
    names_[column]->setAlignment(Qt::AlignCenter);
    boxes_[column]->setObjectName(QString("Sample %1").arg(column + 1));
  }
  hint_->setAlignment(Qt::AlignCenter);
  grid->addWidget(hint_, 2, 0, 1, -1);
}

void SampleGallery::setPictures(std::span<const SamplePicture> pictures) {
  hint_->setVisible(pictures.empty());
  for (size_t index = 0; index < boxes_.size(); ++index) {
    const bool isShown = index < pictures.size();
    names_[index]->setText(
        isShown ? fedSizeText(pictures[index]) + " · " + toText(pictures[index].name) : QString());
    boxes_[index]->setPicture(isShown ? imageOf(pictures[index]) : QImage(),
                              isShown ? fedRangeText(pictures[index]) : QString());
  }
}

}  // namespace assay::gui
