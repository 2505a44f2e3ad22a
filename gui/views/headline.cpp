#include "gui/views/headline.h"

#include <QRegularExpression>

#include "gui/views/board_parts.h"

namespace assay::gui {
namespace {

// A longer finding, such as a list of hundreds of operators, would push the figures off screen.
constexpr int kLongestFinding = 900;

QWidget* figureTile(const HeadlineFigure& figure) {
  ThemedLabel* value = (new ThemedLabel(figure.value, figure.tone))->emphasise(1.6);
  auto* caption = newCaption(figure.caption);
  caption->setMinimumWidth(1);
  return layOutColumn(new QWidget, {value, caption}, 0);
}

}  // namespace

Headline::Headline() {
  finding_->setAlignment(Qt::AlignLeft | Qt::AlignTop);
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
    // Left to the layout, it could miss the next paint, and live figures would blink.
    tile->show();
  }
  const bool cut = text.finding.size() > kLongestFinding;
  QString finding = cut ? text.finding.left(kLongestFinding) + "…" : text.finding;
  // A line should not end between a number and its unit or its noise.
  static const QRegularExpression withinFigure(R"( (?=±)|(?<=±) |(?<=\d) (?=[µm]s\b))");
  finding_->setText(finding.replace(withinFigure, QChar(QChar::Nbsp)));
  footnote_->setText(text.footnote);
  footnote_->setVisible(!text.footnote.isEmpty());
}

}  // namespace assay::gui
