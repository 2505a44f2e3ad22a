#include "gui/views/headline.h"

#include <QBoxLayout>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

// A longer finding, such as a list of hundreds of operators, would push the figures off screen.
constexpr int kLongestFinding = 900;

QWidget* figureTile(const HeadlineFigure& figure) {
  auto* value = new ThemedLabel(figure.value, figure.tone);
  value->emphasise(1.6);
  auto* caption = new ThemedLabel(figure.caption, ThemedLabel::Tone::Muted);
  caption->setMinimumWidth(1);
  auto* tile = new QWidget;
  auto* layout = new QVBoxLayout(tile);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(value);
  layout->addWidget(caption);
  return tile;
}

}  // namespace

Headline::Headline()
    : figures_(new QHBoxLayout),
      finding_(newNote({}, ThemedLabel::Tone::Normal)),
      footnote_(new ThemedLabel({}, ThemedLabel::Tone::Muted)) {
  finding_->setAlignment(Qt::AlignLeft | Qt::AlignTop);
  footnote_->elide();
  figures_->setSpacing(20);
  body().setContentsMargins(14, 9, 14, 9);
  body().setSpacing(6);
  body().addLayout(figures_);
  body().addWidget(finding_);
  body().addWidget(footnote_);
}

void Headline::setText(const HeadlineText& text) {
  while (const std::unique_ptr<QLayoutItem> item{figures_->takeAt(0)}) delete item->widget();
  for (const HeadlineFigure& figure : text.figures) {
    QWidget* tile = figureTile(figure);
    figures_->addWidget(tile);
    tile->show();  // Left to the layout, it could miss the next paint, and live figures would
                   // blink.
  }
  const bool cut = text.finding.size() > kLongestFinding;
  finding_->setText(cut ? text.finding.left(kLongestFinding) + "…" : text.finding);
  footnote_->setText(text.footnote);
  footnote_->setVisible(!text.footnote.isEmpty());
}

}  // namespace assay::gui
