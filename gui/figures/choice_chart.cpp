#include "gui/figures/choice_chart.h"

#include <QPainter>
#include <array>
#include <cmath>

#include "assay/core/printable.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

constexpr float kChoiceCellStrength = 0.35F;  // Pale enough for text and dots.
constexpr double kProblemDotRadius = 2.5;

QPointF placeOfProblem(const ProblemOutcome& problem) {
  return {problem.characteristics.condition_number, 100 * problem.characteristics.sparsity};
}

}  // namespace

ChoiceChart::ChoiceChart() {
  setAccessibleName("Map of the choice");
  setEmptyText("The selector's choice for other problems is mapped here as it learns.");
  setAxes({.label = "Condition number", .logarithmic = true}, {"Sparsity", "%"});
  setAnchor({1, 0});
  hideLegend();
}

void ChoiceChart::setMoment(const StreamMoment& moment) {
  moment_ = moment;
  cells_.clear();
  clearSeries();
  setFrame({});
  const ChoiceMap* map = moment.map();
  if (map == nullptr || map->condition_numbers.size() < 2 || map->sparsities.size() < 2) {
    return redraw();
  }
  const double across = std::sqrt(map->condition_numbers[1] / map->condition_numbers[0]);
  const double up = (map->sparsities[1] - map->sparsities[0]) / 2;
  for (const double sparsity : map->sparsities) {
    for (const double condition : map->condition_numbers) {
      cells_.push_back({QRectF(QPointF(condition / across, 100 * (sparsity - up)),
                               QPointF(condition * across, 100 * (sparsity + up))),
                        map->choices.at(cells_.size())});
    }
  }
  setFrame(QRectF(QPointF(map->condition_numbers.front(), 0),
                  QPointF(map->condition_numbers.back(), 100)));
  if (const ProblemOutcome* problem = moment.latest()) {
    addPoints(addSeries(toText(printable(problem->name)), "oracle", Look::Markers),
              std::array{placeOfProblem(*problem)});
  }
  redraw();
}

Table ChoiceChart::table() const {
  Table table{{"condition number", "sparsity (%)", "choice"}, {}};
  table.rows.reserve(cells_.size());
  for (const auto& [area, choice] : cells_) {
    table.rows.push_back({std::sqrt(area.left() * area.right()), area.center().y(),
                          optimizerStyle(choice).toStdString()});
  }
  return table;
}

void ChoiceChart::paintUnderlay(QPainter& painter) const {
  if (cells_.empty()) return;
  const Theme theme(palette());
  const auto colorOf = [&](OptimizationAlgorithm algorithm) {
    return theme.style(optimizerStyle(algorithm)).color;
  };
  for (const Cell& cell : cells_) {
    painter.fillRect(QRectF(pixelOf(cell.area.bottomLeft()), pixelOf(cell.area.topRight())),
                     blend(theme.background, colorOf(cell.choice), kChoiceCellStrength));
  }
  const int64_t change = moment_.result->regime_change.value_or(0);
  const auto problems = moment_.problems();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(QPen(theme.background, 0.6));
  for (const ProblemOutcome& problem :
       problems.subspan(std::ssize(problems) > change ? change : 0)) {
    const QPointF centre = pixelOf(placeOfProblem(problem));
    if (!std::isfinite(centre.x())) continue;
    painter.setBrush(colorOf(problem.chosen));
    painter.drawEllipse(centre, kProblemDotRadius, kProblemDotRadius);
  }
  painter.setPen(theme.text);
  painter.setFont(font());
  paintNames(painter);
}

// Each name goes on its optimiser's widest stretch of a row, nearest the middle, if it fits there.
void ChoiceChart::paintNames(QPainter& painter) const {
  PerAlgorithm<QRectF> widest;
  const auto merit = [middle = pixelOf({1, 50}).y()](const QRectF& stretch) {
    return std::pair(std::round(stretch.width()), -std::abs(stretch.center().y() - middle));
  };
  size_t first = 0;
  for (size_t i = 0; i < cells_.size(); ++i) {
    const Cell& cell = cells_[i];
    if (cell.choice != cells_[first].choice || cell.area.top() != cells_[first].area.top())
      first = i;
    const QRectF stretch(pixelOf(cells_[first].area.bottomLeft()), pixelOf(cell.area.topRight()));
    QRectF& best = widest[index_of(cell.choice)];
    if (merit(stretch) > merit(best)) best = stretch;
  }
  for (const OptimizationAlgorithm algorithm : kOptimizationAlgorithms) {
    const QRectF& stretch = widest[index_of(algorithm)];
    for (const QString& name : {optimizerTitle(algorithm), optimizerStyle(algorithm).toUpper()}) {
      if (fontMetrics().horizontalAdvance(name) > stretch.width()) continue;
      painter.drawText(stretch, Qt::AlignCenter | Qt::TextDontClip, name);
      break;
    }
  }
}

QString ChoiceChart::underlayAt(QPointF point) const {
  for (const Cell& cell : cells_) {
    if (cell.area.contains(point)) return "It would choose " + optimizerText(cell.choice);
  }
  return {};
}

}  // namespace assay::gui
