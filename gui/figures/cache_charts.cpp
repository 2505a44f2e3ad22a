#include "gui/figures/cache_charts.h"

#include <qcustomplot.h>

#include <QPainter>
#include <algorithm>
#include <cmath>

#include "engine/core/printable.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

constexpr size_t kRecentCheckpoints = 4;

std::vector<QPointF> hitRates(const CacheRun& run, const TraceSummary& trace,
                              HitRateChart::Window window) {
  std::vector<QPointF> rates(trace.checkpoints.size());
  for (size_t i = 0; i < rates.size(); ++i) {
    int64_t hits = run.hits_over_time[i];
    int64_t requests = trace.checkpoints[i];
    if (window == HitRateChart::Window::Recent && i >= kRecentCheckpoints) {
      hits -= run.hits_over_time[i - kRecentCheckpoints];
      requests -= trace.checkpoints[i - kRecentCheckpoints];
    }
    rates[i] = {static_cast<double>(trace.checkpoints[i]), percent_of(hits, requests)};
  }
  return rates;
}

constexpr double kCapacityBandPixels = 14;

// The replays' own points stay on it, so that it can be read against the other policies' there.
std::vector<QPointF> withLruCurve(std::vector<QPointF> replayed, const CacheResult& result) {
  const HitCurve& curve = result.lru_curve;
  for (size_t i = 0; i < curve.hits.size(); ++i) {
    if (result.find_run(kFixedRulePolicy, curve.capacities[i]) != nullptr) continue;
    replayed.emplace_back(curve.capacities[i], percent_of(curve.hits[i], result.trace.requests));
  }
  return replayed;
}

constexpr size_t kMostRowLabels = 7;  // As many as fit in the least height.

QString sizesText(const PopularShape& shape) {
  QStringList sizes;
  for (const int64_t size : shape.sizes) sizes << QString::number(size);
  return sizes.join("×");
}

}  // namespace

std::vector<const CacheRun*> CacheMoment::runs() const {
  if (!result) return {};
  std::vector<const CacheRun*> shown;
  for (const CacheRun& run : result->runs) {
    const bool fits = run.capacity == capacity || run.capacity == 0;
    if (fits && run.policy != kOraclePolicy) shown.push_back(&run);
  }
  if (const CacheRun* oracle = result->find_run(kOraclePolicy, capacity)) shown.push_back(oracle);
  return shown;
}

const CacheRun* CacheMoment::chosenRun() const {
  return result ? result->find_run(policy, capacity) : nullptr;
}

int64_t CacheMoment::requestsPlayed() const {
  return played == 0 ? 0 : result->trace.checkpoints[played - 1];
}

int64_t openingCapacity(const CacheResult& result) {
  const auto focus = result.provenance.options.find("focus-capacity");
  if (focus != result.provenance.options.end()) return toText(focus->second).toLongLong();
  return result.advice ? result.advice->capacity : 0;
}

QString entriesText(int64_t capacity) {
  if (capacity == 0) return "no limit";
  return numberText(capacity) + (capacity == 1 ? " entry" : " entries");
}

QString capacityText(const CacheResult& result, int64_t capacity) {
  return result.is_in_bytes ? toText(result.format_capacity(capacity)) : entriesText(capacity);
}

QString hitRateText(double percent) { return QString::number(percent, 'f', 1) + '%'; }

QString policyText(const std::string& policy) { return toText(policy_title(policy)); }

HitRateChart::HitRateChart()
    : Plot("Hit rate over time", "Each policy's hit rate is drawn here as the trace plays.") {
  setAxes({.label = "Requests", .counts = true}, {"Hit rate", "%"});
}

void HitRateChart::setMoment(const CacheMoment& now, std::span<const CacheMoment> earlier,
                             Window window) {
  clearSeries();
  playhead_.reset();
  for (size_t i = 0; i < earlier.size(); ++i) {
    for (const CacheRun* run : earlier[i].runs()) {
      const QString title = policyText(run->policy) + runSuffix(i);
      addSeries(title, toText(run->policy), Look::Faint,
                hitRates(*run, earlier[i].result->trace, window));
    }
  }
  // The axes fit the whole trace from the start, so that they hold still while it plays.
  double highest = 1;
  for (const CacheRun* run : now.runs()) {
    const TraceSummary& trace = now.result->trace;
    const std::vector<QPointF> rates = hitRates(*run, trace, window);
    const Look look = rates.size() == 1 ? Look::LineAndDots : Look::Line;
    addSeries(policyText(run->policy), toText(run->policy), look,
              std::span(rates).first(now.played));
    highest = std::max(highest, std::ranges::max(rates, {}, &QPointF::y).y());
    setFrame(QRectF(0, 0, static_cast<double>(trace.requests), highest));
    if (now.requestsPlayed() < trace.requests) playhead_ = now.requestsPlayed();
  }
  redraw();
}

void HitRateChart::paintUnderlay(QPainter& painter) const {
  if (!playhead_) return;
  painter.fillRect(QRectF(pixelOf({*playhead_, 0}).x(), 0, 1, height()), Theme(palette()).line);
}

CapacityChart::CapacityChart()
    : Plot("Hit rate against capacity",
           "Each policy's hit rate at other capacities appears here.") {
  labelCapacities(false);
}

void CapacityChart::labelCapacities(bool inBytes) {
  constexpr int kLargestPower = 48;
  const PlotAxis axis{.linearUpTo = 1};
  const QString time = measure_ == Measure::BuildTime ? "Build time" : "p99 latency";
  setAxes(axis, measure_ == Measure::HitRate ? PlotAxis{"Hit rate", "%"} : PlotAxis{time, " ms"});
  canvas().xAxis->setLabel(inBytes ? "Capacity" : "Capacity, in entries");
  // Ticks at powers of two, in place of the axis's own round numbers.
  const auto ticks = QSharedPointer<QCPAxisTickerText>::create();
  for (int power = 0; power <= kLargestPower; ++power) {
    const int64_t capacity = int64_t{1} << power;
    // Longer labels need more room between them.
    if ((inBytes || capacity > 64) && power % (inBytes || capacity <= 4096 ? 2 : 4) != 0) continue;
    ticks->addTick(axis.position(capacity),
                   inBytes ? toText(format_bytes(capacity)) : QString::number(capacity));
  }
  canvas().xAxis->setTicker(ticks);
}

void CapacityChart::setMoment(const CacheMoment& now, std::span<const CacheMoment> earlier,
                              Measure measure) {
  clearSeries();
  measure_ = measure;
  marked_ = now.capacity;
  const bool inBytes = now.result && now.result->is_in_bytes;
  labelCapacities(inBytes);
  for (size_t i = 0; i < earlier.size(); ++i) {
    if (earlier[i].result->is_in_bytes != inBytes) continue;
    addCurves(earlier[i], runSuffix(i), Look::Faint);
  }
  addCurves(now, {}, Look::LineAndDots);
  if (now.result && now.result->advice) {
    const CacheAdvice& advice = *now.result->advice;
    if (const auto point = pointOf(*now.result->find_run(advice.policy, advice.capacity)))
      addSeries(kRecommended, toText(advice.policy), Look::Markers, {&*point, 1});
  }
  setAnchor({static_cast<double>(std::max<int64_t>(marked_, 1)), 0});
  redraw();
}

void CapacityChart::addCurves(const CacheMoment& moment, const QString& suffix, Look look) {
  for (const CacheRun* shown : moment.runs()) {
    const bool level = shown->capacity == 0;
    if (level && look == Look::Faint) continue;
    std::vector<QPointF> points;
    for (const CacheRun* run : moment.result->all_runs()) {
      const std::optional<QPointF> point = pointOf(*run);
      if (point && run->policy == shown->policy) points.push_back(*point);
    }
    if (points.empty()) continue;
    const QString title = policyText(shown->policy) + suffix;
    const QString style = toText(shown->policy);
    const bool hasCurve = shown->policy == kFixedRulePolicy && measure_ == Measure::HitRate &&
                          !moment.result->lru_curve.hits.empty();
    if (hasCurve && look != Look::Faint) {
      addSeries(title, style, Look::Line, withLruCurve(points, *moment.result));
    } else {
      addSeries(title, style, level ? Look::Level : look, points);
    }
  }
}

std::optional<QPointF> CapacityChart::pointOf(const CacheRun& run) const {
  const auto capacity = static_cast<double>(run.capacity);
  if (measure_ == Measure::HitRate) return QPointF(capacity, run.hit_percent());
  if (!run.skeletons) return std::nullopt;
  if (measure_ == Measure::BuildTime) return QPointF(capacity, run.skeletons->build_ms);
  if (!run.skeletons->latency) return std::nullopt;
  return QPointF(capacity, run.skeletons->latency->p99_ms);
}

void CapacityChart::paintUnderlay(QPainter& painter) const {
  if (marked_ == 0) return;
  const double left = pixelOf({static_cast<double>(marked_), 0}).x() - kCapacityBandPixels / 2;
  painter.fillRect(QRectF(left, 0, kCapacityBandPixels, height()), Theme(palette()).grid);
}

ResidencyChart::ResidencyChart()
    : Plot("Resident shapes", "The shapes that a policy keeps appear here as the trace plays.") {
  setAxes({.label = "Requests", .counts = true}, {});
  canvas().yAxis->setRangeReversed(true);
  canvas().yAxis->grid()->setVisible(false);
}

void ResidencyChart::setMoment(const CacheMoment& moment) {
  const bool sameResult = moment.result == moment_.result && moment_.chosenRun() != nullptr;
  moment_ = moment;
  stays_.clear();
  setFrame({});
  if (const CacheRun* run = moment.chosenRun()) {
    const TraceSummary& trace = moment.result->trace;
    if (!sameResult) labelRows(trace);
    setFrame(QRectF(0, 0.5, static_cast<double>(trace.requests), std::ssize(trace.popular)));
    for (size_t shape = 0; shape < run->resident.size(); ++shape) {
      const auto row = std::string_view(run->resident[shape]).substr(0, moment.played);
      for (size_t first = row.find('1'); first != std::string_view::npos;) {
        const size_t end = std::min(row.find_first_not_of('1', first), row.size());
        const int64_t from = first == 0 ? 0 : trace.checkpoints[first - 1];
        stays_.emplace_back(from, shape + 0.5, trace.checkpoints[end - 1] - from, 1);
        first = row.find('1', end);
      }
    }
  }
  redraw();
}

Table ResidencyChart::table() const {
  Table table{{"shape", "resident from request", "to request"}, {}};
  table.rows.reserve(stays_.size());
  for (const QRectF& stay : stays_) {
    const PopularShape& shape = moment_.result->trace.popular[static_cast<size_t>(stay.top())];
    table.rows.push_back({sizesText(shape).toStdString(), stay.left(), stay.right()});
  }
  return table;
}

void ResidencyChart::labelRows(const TraceSummary& trace) {
  const auto ticks = QSharedPointer<QCPAxisTickerText>::create();
  const size_t step = (trace.popular.size() - 1) / kMostRowLabels + 1;
  for (size_t shape = 0; shape < trace.popular.size(); shape += step) {
    ticks->addTick(shape + 1.0, sizesText(trace.popular[shape]));
  }
  canvas().yAxis->setTicker(ticks);
  canvas().yAxis->setLabel(std::ssize(trace.popular) < trace.shapes
                               ? QString("Top %1 shapes").arg(trace.popular.size())
                               : "Shapes");
}

void ResidencyChart::paintUnderlay(QPainter& painter) const {
  const QColor color = Theme(palette()).style(toText(moment_.policy)).color;
  for (const QRectF& stay : stays_) {
    const QPoint from = pixelOf(stay.topLeft()).toPoint();
    const QPoint to = pixelOf(stay.bottomRight()).toPoint();
    // A gap of a pixel keeps the rows apart.
    painter.fillRect(from.x(), from.y(), std::max(1, to.x() - from.x()),
                     std::max(1, to.y() - from.y() - 1), color);
  }
}

QString ResidencyChart::underlayAt(QPointF point) const {
  const CacheRun* run = moment_.chosenRun();
  const double rank = std::round(point.y());
  if (run == nullptr || rank < 1 || rank > std::ssize(run->resident)) return {};
  const auto row = static_cast<size_t>(rank) - 1;
  const TraceSummary& trace = moment_.result->trace;
  QString text =
      sizesText(trace.popular[row]) + ": " + pluralText(trace.popular[row].requests, "request");
  const auto at =
      std::ranges::lower_bound(trace.checkpoints, point.x()) - trace.checkpoints.begin();
  if (at >= moment_.played) return text;
  return text + (run->resident[row][at] == '1' ? "\nResident" : "\nNot resident") +
         " after request " + numberText(trace.checkpoints[at]);
}

BuildChart::BuildChart()
    : Plot("Cost of the model's skeletons", "No skeletons have been built at this capacity.") {
  hideLegend();
}

void BuildChart::setMoment(const CacheMoment& moment, Cost cost) {
  constexpr double kBytesPerMib = 1 << 20;
  clearSeries();
  setAxes({.label = "Requests", .counts = true},
          cost == Cost::Time ? PlotAxis{"Building so far", " ms"} : PlotAxis{"Resident", " MiB"});
  for (const CacheRun* run : moment.runs()) {
    if (!run->skeletons) continue;
    const TraceSummary& trace = moment.result->trace;
    const SkeletonCosts& costs = *run->skeletons;
    std::vector<QPointF> points(std::min<size_t>(moment.played, costs.bytes_over_time.size()));
    for (size_t i = 0; i < points.size(); ++i) {
      points[i] = {static_cast<double>(trace.checkpoints[i]),
                   cost == Cost::Time
                       ? costs.build_ms_over_time[i]
                       : static_cast<double>(costs.bytes_over_time[i]) / kBytesPerMib};
    }
    addSeries(policyText(run->policy), toText(run->policy), Look::Line, points);
    setFrame(QRectF(0, 0, static_cast<double>(trace.requests), 0));
  }
  redraw();
}

SizeChart::SizeChart()
    : BarChart("request", "Sizes and learnt edges",
               "The histogram of the trace's sizes appears here.") {
  canvas().xAxis->grid()->setVisible(false);  // Its lines would pass for edges.
}

void SizeChart::setResult(const CacheResult* result) {
  clearBars();
  edges_.clear();
  if (result != nullptr) {
    const SizeHistogram& histogram = result->trace.histogram;
    // A bar is centred on the whole numbers that it counts.
    setBars(static_cast<double>(histogram.first) - 0.5, static_cast<double>(histogram.width),
            histogram.counts);
    if (result->buckets) edges_ = result->buckets->edges;
    const QString lines =
        edges_.empty() ? "" : " (lines: " + pluralText(std::ssize(edges_), "edge") + ')';
    setAxes({toText(printable(histogram.column)) + lines}, {.label = "Requests", .counts = true});
  }
  redraw();
}

void SizeChart::paintUnderlay(QPainter& painter) const {
  const Theme theme(palette());
  QColor edgeColor = theme.style("chosen").color;
  edgeColor.setAlphaF(0.45F);
  for (const int64_t edge : edges_) {
    const double x = std::round(pixelOf({static_cast<double>(edge), 0}).x());
    painter.fillRect(QRectF(x, 0, 1, height()), edgeColor);
  }
  BarChart::paintUnderlay(painter);
}

QString SizeChart::underlayAt(QPointF point) const {
  const QRectF* bar = barAt(point.x());
  if (bar == nullptr) return {};
  QString text = numberText(std::llround(bar->left() + 0.5));
  if (bar->width() > 1) text += " to " + numberText(std::llround(bar->right() - 0.5));
  text += ": " + pluralText(std::llround(bar->height()), "request");
  const auto edge = std::ranges::lower_bound(edges_, std::round(point.x()));
  return edge == edges_.end() ? text : text + "\nNext edge: " + numberText(*edge);
}

}  // namespace assay::gui
