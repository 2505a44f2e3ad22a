#include "gui/figures/spread_chart.h"

#include <qcustomplot.h>

#include <algorithm>
#include <cmath>

#include "engine/core/printable.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

constexpr size_t kMostSpreadLabels = 32;
constexpr int kWidestSpreadLabel = 300;
constexpr double kTrialTickLength = 5;

}  // namespace

SpreadChart::SpreadChart()
    : Plot("Spread over trials", "Each setting appears here once a trial of it is done.") {}

void SpreadChart::setStudy(const StudySummary* study, const std::string& measure) {
  clearSeries();
  rows_.clear();
  if (study == nullptr) return resetZoom();
  const MeasureStyle style = MeasureStyle::of(measure);
  setAxes({capitalised(toText(style.title)), measure.ends_with("_ms") ? " ms" : toText(style.unit)},
          {"Setting"});
  std::vector<std::vector<QPointF>> means(study->machines.size());
  double least = style.unit == "×" ? 1 : 0;  // No change.
  double most = least;
  for (const TrialGroup& group : study->groups) {
    const Spread* spread = group.find(measure);
    if (spread == nullptr) continue;
    Row& row =
        rows_.emplace_back(toText(printable(study->label_of(group))), numberedStyle(group.machine));
    means[group.machine].emplace_back(spread->mean() * style.scale, rows_.size());
    for (const double value : spread->values) {
      if (!std::isfinite(value)) continue;
      least = std::min(least, row.values.emplace_back(value * style.scale));
      most = std::max(most, row.values.back());
    }
  }
  for (size_t machine = 0; machine < means.size(); ++machine) {
    const QString name = means.size() == 1 ? "Mean" : "Machine " + toText(format_letter(machine));
    addSeries(name, numberedStyle(machine), Look::Markers, means[machine]);
  }
  hideLegend(means.size() == 1);
  setFrame(QRectF(least, 0.6, most - least, static_cast<double>(rows_.size()) - 0.2));
  labelRows();
  resetZoom();
}

void SpreadChart::labelRows() {
  const auto ticks = QSharedPointer<QCPAxisTickerText>::create();
  const size_t step = rows_.size() / kMostSpreadLabels + 1;
  for (size_t row = 0; row < rows_.size(); row += step) {
    ticks->addTick(row + 1.0,
                   fontMetrics().elidedText(rows_[row].label, Qt::ElideMiddle, kWidestSpreadLabel));
  }
  canvas().yAxis->setTicker(ticks);
  canvas().yAxis->setRangeReversed(true);
}

void SpreadChart::paintUnderlay(QPainter& painter) const {
  const Theme theme(palette());
  double place = 0;
  for (const Row& row : rows_) {
    ++place;
    if (row.values.size() < 2) continue;
    painter.setPen(QPen(theme.style(row.style).color, 1.5));
    const auto [least, most] = std::ranges::minmax(row.values);
    painter.drawLine(pixelOf({least, place}), pixelOf({most, place}));
    for (const double value : row.values) {
      const QPointF half(0, kTrialTickLength);
      painter.drawLine(pixelOf({value, place}) - half, pixelOf({value, place}) + half);
    }
  }
}

QString SpreadChart::detailOf(int /*series*/, QPointF point) const {
  const Row& row = rows_.at(std::lround(point.y()) - 1);
  return "\nRow " + QString::number(std::lround(point.y())) + " is " + row.label + ", " +
         pluralText(std::ssize(row.values), "trial");
}

}  // namespace assay::gui
