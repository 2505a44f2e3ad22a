#include "gui/figures/output_charts.h"

#include <qcustomplot.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

constexpr size_t kTopClasses = 5;
constexpr double kClassBarWidth = 0.32;
constexpr size_t kMostSpreadDots = 1500;  // Each is antialiased, and more would hide each other.
constexpr size_t kMostWorstDots = 300;

/// The places of the `count` highest values, highest first. NaN is lowest.
std::vector<int64_t> placesOfHighest(const std::vector<float>& values, size_t count) {
  std::vector<int64_t> places(values.size());
  std::iota(places.begin(), places.end(), 0);
  const auto end = places.begin() + static_cast<ptrdiff_t>(std::min(count, places.size()));
  std::ranges::partial_sort(places, end, std::greater(), [&](int64_t place) {
    return std::pair(std::isnan(values[place]) ? -INFINITY : values[place], -place);
  });
  return {places.begin(), end};
}

}  // namespace

void TopClassChart::setOutputs(const Tensor& reference, const Tensor& planned) {
  reference_ = reference.to_vector<float>();
  planned_ = planned.to_vector<float>();
  classes_ = placesOfHighest(reference_, kTopClasses);
  for (const int64_t top : placesOfHighest(planned_, kTopClasses)) {
    if (std::ranges::count(classes_, top) == 0) classes_.push_back(top);
  }
  clearSeries();
  setAxes({"Class"}, {"Score"});
  const auto ticks = QSharedPointer<QCPAxisTickerText>::create();
  const int left = addSeries(kReference, "original", Look::Markers);
  const int right = addSeries(kPlanned, "plan", Look::Markers);
  for (int place = 0; place < std::ssize(classes_); ++place) {
    const int64_t number = classes_[place];
    ticks->addTick(place + 1, QString::number(number));
    addPoints(left, std::array{QPointF(place + 1 - kClassBarWidth / 2, reference_[number])});
    addPoints(right, std::array{QPointF(place + 1 + kClassBarWidth / 2, planned_[number])});
  }
  canvas().xAxis->setTicker(ticks);
  canvas().xAxis->grid()->setVisible(false);
  setFrame(QRectF(1 - kClassBarWidth, 0, std::ssize(classes_) - 1 + 2 * kClassBarWidth, 0));
  resetZoom();
}

Table TopClassChart::table() const {
  Table table{{"class", kReference, kPlanned}, {}};
  table.rows.reserve(classes_.size());
  for (const int64_t number : classes_) {
    table.rows.push_back({static_cast<double>(number), reference_[number], planned_[number]});
  }
  return table;
}

void TopClassChart::paintUnderlay(QPainter& painter) const {
  const Theme theme(palette());
  for (const auto& [title, style] : {std::pair(kReference, "original"), {kPlanned, "plan"}}) {
    if (!isShown(title)) continue;
    for (const QPointF& top : points(title)) {
      const QRectF bar(pixelOf({top.x() - kClassBarWidth / 2, top.y()}),
                       pixelOf({top.x() + kClassBarWidth / 2, 0}) - QPointF(1, 0));
      painter.fillRect(bar.normalized(), blend(theme.background, theme.style(style).color, 0.5F));
    }
  }
}

void AgreementChart::setOutputs(const Tensor& reference, const Tensor& planned) {
  const std::vector<float> xs = reference.to_vector<float>();
  const std::vector<float> ys = planned.to_vector<float>();
  clearSeries();
  if (xs.empty()) return resetZoom();
  std::vector<float> errors(xs.size());
  std::ranges::transform(xs, ys, errors.begin(), [](float x, float y) { return std::abs(y - x); });
  std::set<int64_t> shown;
  for (const int64_t worst : placesOfHighest(errors, kMostWorstDots)) shown.insert(worst);
  const size_t spread = std::min(xs.size(), kMostSpreadDots);
  for (size_t dot = 0; dot < spread; ++dot)
    shown.insert(static_cast<int64_t>(dot * xs.size() / spread));
  std::vector<QPointF> dots;
  dots.reserve(shown.size());
  for (const int64_t place : shown) dots.emplace_back(xs[place], ys[place]);

  const QString part = QString(" (%1 of %2 elements)").arg(shown.size()).arg(xs.size());
  setAxes({"Value in the original" + (shown.size() < xs.size() ? part : QString())},
          {"Value in the plan"});
  const int equal = addSeries("Equal", "front", Look::Line);
  addSeries(kElements, "plan", Look::Cloud, dots);
  if (const std::vector<QPointF> drawn = points(kElements); !drawn.empty()) {
    const QPointF least(drawn.front().x(), drawn.front().x());
    addPoints(equal, std::array{least, QPointF(drawn.back().x(), drawn.back().x())});
    setAnchor(least);
  }
  resetZoom();
}

}  // namespace assay::gui
