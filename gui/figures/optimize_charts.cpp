#include "gui/figures/optimize_charts.h"

#include <qcustomplot.h>

#include <QPainter>
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "engine/core/printable.h"
#include "experiments/document/format.h"
#include "experiments/studies/optimize/optimize_regret.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/live_charts.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

// The strips' places, as multiples of the highest score.
constexpr double kBestStripFrom = 1.06;
constexpr double kStripHeight = 0.12;
constexpr double kStripsFrameTop = 1.38;
constexpr double kStripLabelRoom = 1.1;  // Of the stream's length.
constexpr double kLeastScoreRange = 0.1;
constexpr double kMarkLetterGap = 3;

/// Writes an optimiser's name on each of its runs in a strip that has room for it.
void nameRuns(QPainter& painter, std::span<const ProblemOutcome> problems, bool chosen,
              const Theme& theme, const std::function<QRect(double)>& cell) {
  const auto algorithmAt = [&](int index) {
    return chosen ? problems[index].chosen : problems[index].oracle;
  };
  painter.save();
  QFont small = painter.font();
  small.setPixelSize(std::clamp(cell(1).height() - 1, 1, QFontInfo(small).pixelSize()));
  painter.setFont(small);
  for (int first = 0, end = 1; end <= std::ssize(problems); ++end) {
    const auto algorithm = algorithmAt(first);
    if (end < std::ssize(problems) && algorithmAt(end) == algorithm) continue;
    const QRect run = cell(std::exchange(first, end) + 1) | cell(end);
    if (!algorithm) continue;
    const QString name = optimizerStyle(*algorithm);
    if (painter.fontMetrics().horizontalAdvance(name) > run.width()) continue;
    painter.setPen(textOn(theme.style(name).color));
    painter.drawText(run, Qt::AlignCenter | Qt::TextDontClip, name);
  }
  painter.restore();
}

constexpr double kLeastRegretTop = 1.1;  // Keeps an axis when every choice is perfect.
constexpr double kRegretLabelRoom = 1.2;
constexpr double kLeastErrorTopPercent = 0.01;  // Keeps an axis when nothing is rounded.

constexpr float kChoiceCellStrength = 0.35F;  // Pale enough for text and dots.
constexpr double kProblemDotRadius = 2.5;

/// One that is beyond the map is at its edge, where the map has its choice.
QPointF placeOfProblem(const ProblemOutcome& problem, const ChoiceMap& map) {
  return {std::fmin(problem.characteristics.condition_number, map.condition_numbers.back()),
          100 * problem.characteristics.sparsity};
}

template <class Value>
std::vector<double> valuesOfEach(const auto& items, const Value& value) {
  std::vector<double> values(items.size());
  std::ranges::transform(items, values.begin(), value);
  return values;
}

constexpr double kFloorUnderTolerance = 0.1;
constexpr double kLowestErrorFloor = 1e-16;
constexpr double kLeastPassesShown = 10;

/// As in a run's cost, less than a pass counts as one.
std::vector<QPointF> racePoints(const RunSummary& run, double floor, double mostPasses) {
  std::vector<QPointF> points;
  for (const CurvePoint& point : run.curve) {
    if (point.passes > mostPasses) break;
    if (point.passes <= 1) points.clear();
    points.emplace_back(std::max(point.passes, 1.0), std::max(point.error, floor));
  }
  return points;
}

}  // namespace

bool StreamMoment::isOfLayers() const {
  return result && !result->problems.empty() && result->problems.front().layer;
}

std::span<const ProblemOutcome> StreamMoment::problems() const {
  if (!result) return {};
  return std::span(result->problems).first(std::min<size_t>(played, result->problems.size()));
}

const ProblemOutcome* StreamMoment::latest() const {
  return problems().empty() ? nullptr : &problems().back();
}

const ChoiceMap* StreamMoment::map() const {
  if (!result) return nullptr;
  const ChoiceMap* newest = nullptr;
  for (const ChoiceMap& map : result->maps) {
    if (map.problems_seen < std::max(played, 1)) newest = &map;
  }
  return newest;
}

QString optimizerText(OptimizationAlgorithm algorithm) { return toText(title_of(algorithm)); }

QString optimizerTitle(OptimizationAlgorithm algorithm) {
  return capitalised(optimizerText(algorithm));
}

QString optimizerStyle(OptimizationAlgorithm algorithm) {
  return toText(kOptimizationAlgorithmNames.name(algorithm));
}

QString outcomeText(const RunSummary& run) {
  if (!run.converged()) return toText(kDiagnosisNames.name(run.diagnosis)).replace('-', ' ');
  return numberText(run.passes) + (run.passes == 1 ? " pass" : " passes");
}

QString marksText(const OptimizeResult& result, size_t most) {
  const std::vector<StreamMark> marks = marks_of(result);
  QStringList parts;
  for (size_t i = marks.size() - std::min(marks.size(), most); i < marks.size(); ++i) {
    parts << toText(format_letter(i) + ": " + printable(marks[i].label) + '.');
  }
  return parts.join(' ');
}

void StreamChart::clickAt(QPoint pixel) {
  if (!canvas().axisRect()->rect().contains(pixel)) return;
  problemClicked(qRound(qBound(0.0, pointAt(pixel).x(), 1.0 * INT_MAX)));
}

double StreamChart::setTracks(const StreamMoment& now, std::span<const StreamMoment> earlier,
                              std::span<const Track> tracks) {
  moment_ = now;
  clearSeries();
  double highest = 0;
  const auto add = [&](const StreamMoment& run, const QString& suffix, Look look) {
    if (!run.isStream()) return;
    for (const Track& track : tracks) {
      std::vector<QPointF> points;
      for (const double value : track.values(*run.result)) {
        points.emplace_back(points.size() + 1.0, value);
        if (std::isfinite(points.back().y())) highest = std::max(highest, points.back().y());
      }
      addSeries(track.title + suffix, track.style, look,
                std::span(points).first(run.problems().size()));
    }
  };
  for (size_t i = 0; i < earlier.size(); ++i) {
    add(earlier[i], runSuffix(i), Look::Faint);
  }
  add(now, {}, now.played == 1 ? Look::LineAndDots : Look::Line);
  return highest;
}

void StreamChart::paintUnderlay(QPainter& painter) const {
  if (!moment_.isStream()) return;
  const Theme theme(palette());
  const QRectF area = canvas().axisRect()->rect();
  const auto across = [this](double number) { return canvas().xAxis->coordToPixel(number); };
  if (const auto change = moment_.result->regime_change) {
    const QRectF after(QPointF(across(*change + 0.5), area.top()), area.bottomRight());
    QColor shade = theme.text;
    shade.setAlphaF(0.05F);
    if (after.isValid()) painter.fillRect(after, shade);
  }
  // Letters, since labels would cover the curves of so small a chart. marksText() explains them.
  painter.setFont(font());
  double written = area.left();
  size_t index = 0;
  for (const StreamMark& mark : marks_of(*moment_.result)) {
    const QString letter = toText(format_letter(index++));
    const double x = across(mark.at + 0.5);
    painter.setPen(QPen(theme.line, 1, Qt::DashLine));
    painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()));
    const double left = std::max(x + kMarkLetterGap, written);
    painter.setPen(theme.text);
    painter.drawText(QPointF(left, area.top() + fontMetrics().ascent()), letter);
    written = left + fontMetrics().horizontalAdvance(letter) + 1;
  }
  if (moment_.played > 0) {
    const double top = area.top() + fontMetrics().height();  // Clear of the letters.
    painter.fillRect(QRectF(across(moment_.played), top, 1, area.bottom() - top), theme.line);
  }
}

QString StreamChart::underlayAt(QPointF point) const {
  return moment_.isStream() ? changesNear(*this, moment_.result->changes, point.x() - 0.5)
                            : QString();
}

ScoreChart::ScoreChart()
    : StreamChart("Scores", "Each optimiser's score is drawn here as the stream plays.") {
  setAxes({.label = "Problem", .counts = true}, {"Score"});
}

void ScoreChart::setMoment(const StreamMoment& now, std::span<const StreamMoment> earlier,
                           Score score) {
  const auto scores =
      score == Score::Recorded ? &ProblemOutcome::scores : &ProblemOutcome::expected_scores;
  std::vector<Track> tracks;
  tracks.reserve(kOptimizationAlgorithms.size());
  for (const OptimizationAlgorithm algorithm : kOptimizationAlgorithms) {
    tracks.push_back(
        {optimizerTitle(algorithm), optimizerStyle(algorithm), [=](const OptimizeResult& result) {
           return valuesOfEach(result.problems, [=](const ProblemOutcome& problem) {
             return (problem.*scores)[index_of(algorithm)];
           });
         }});
  }
  highest_ = std::max(kLeastScoreRange, setTracks(now, earlier, tracks));
  if (now.isStream()) {
    setFrame(
        QRectF(1, 0, kStripLabelRoom * now.result->planned_problems, kStripsFrameTop * highest_));
  }
  redraw();
}

void ScoreChart::paintUnderlay(QPainter& painter) const {
  StreamChart::paintUnderlay(painter);
  if (!moment_.isStream()) return;
  const Theme theme(palette());
  painter.setPen(theme.mutedText);
  painter.setFont(font());
  for (const bool chosen : {false, true}) {
    const double from = highest_ * (kBestStripFrom + (chosen ? kStripHeight : 0));
    const auto cell = [&](double number) {
      return QRect(pixelOf({number - 0.5, from + highest_ * kStripHeight}).toPoint() + QPoint(0, 2),
                   pixelOf({number + 0.5, from}).toPoint());
    };
    int number = 0;
    for (const ProblemOutcome& problem : moment_.problems()) {
      const auto algorithm = chosen ? problem.chosen : problem.oracle;
      painter.fillRect(cell(++number),
                       algorithm ? theme.style(optimizerStyle(*algorithm)).color : theme.grid);
    }
    nameRuns(painter, moment_.problems(), chosen, theme, cell);
    const QRect last = cell(number);
    painter.drawText(last.translated(last.width() + 4, 0), Qt::AlignVCenter | Qt::TextDontClip,
                     chosen ? "chosen" : "best");
  }
}

QString ScoreChart::underlayAt(QPointF point) const {
  const double number = std::round(point.x());
  const auto problems = moment_.problems();
  if (number < 1 || number > std::ssize(problems) || point.y() < highest_) {
    return StreamChart::underlayAt(point);
  }
  const ProblemOutcome& problem = problems[static_cast<size_t>(number) - 1];
  return QString("Problem %1\nChosen: %2\nBest: %3")
      .arg(number)
      .arg(optimizerText(problem.chosen),
           problem.oracle ? optimizerText(*problem.oracle) : "none converged");
}

RegretChart::RegretChart()
    : StreamChart("Regret",
                  "What each way of choosing costs, over the best choice, is drawn here.") {
  setAxes({.label = "Problem", .counts = true},
          {.label = "Regret", .unit = "×", .logarithmic = true});
}

void RegretChart::setMoment(const StreamMoment& now, std::span<const StreamMoment> earlier,
                            Span span) {
  const auto of = [span](double RunningRegret::* way) {
    return [span, way](const OptimizeResult& result) {
      if (span == Span::Recent)
        return valuesOfEach(recent_regrets(result.problems), std::mem_fn(way));
      return valuesOfEach(result.problems, [way](const ProblemOutcome& problem) {
        return problem.regret ? (*problem.regret).*way : qQNaN();
      });
    };
  };
  const auto ones = [](const OptimizeResult& result) {
    return std::vector(result.problems.size(), 1.0);
  };
  const std::array tracks{Track{"Oracle", "front", ones},
                          Track{"Fixed rule", "rule-regret", of(&RunningRegret::fixed_rule)},
                          Track{"Best single", "single-regret", of(&RunningRegret::best_single)},
                          Track{"Selector", "adaptive-regret", of(&RunningRegret::adaptive)}};
  const double top = kRegretLabelRoom * std::max(kLeastRegretTop, setTracks(now, earlier, tracks));
  if (now.isStream()) {
    setFrame(QRectF(QPointF(1, 1), QPointF(now.result->planned_problems, top)));
  }
  setAnchor({1, 1});
  redraw();
}

LayerErrorChart::LayerErrorChart()
    : StreamChart("Layers' errors", "What each layer's fit gains is drawn here.") {
  setAxes({.label = "Problem", .counts = true}, {"Error", "%"});
}

void LayerErrorChart::setMoment(const StreamMoment& now) {
  moment_ = now;
  clearSeries();
  if (!now.isStream() || !now.isOfLayers()) return redraw();
  // Those after the one on show too, so that any layer can be picked here.
  std::vector<QPointF> before;
  std::vector<QPointF> after;
  double highest = kLeastErrorTopPercent;
  for (const ProblemOutcome& problem : now.result->problems) {
    const LayerFit fit = problem.layer.value_or(LayerFit());
    before.emplace_back(before.size() + 1.0, 100 * fit.error_before);
    after.emplace_back(after.size() + 1.0, 100 * fit.error_after);
    highest = std::max({highest, before.back().y(), after.back().y()});
  }
  addSeries("Before the fit", "mixed", Look::Dots, before);
  addSeries("After", "on-show", Look::Cloud, after);
  setFrame(QRectF(QPointF(1, 0), QPointF(now.result->planned_problems, highest)));
  redraw();
}

QString LayerErrorChart::detailOf(int series, QPointF point) const {
  if (series == 0 && isShown("After")) return {};  // The name goes under both.
  return '\n' + toText(printable(moment_.result->problems.at(qRound(point.x()) - 1).name));
}

ProfileChart::ProfileChart()
    : Plot("Performance profiles", "How many problems each choice solves cheaply is drawn here.") {
  setAxes({.label = "Within this regret", .unit = "×", .logarithmic = true}, {"Solved", "%"});
}

void ProfileChart::setMoment(const StreamMoment& moment) {
  clearSeries();
  if (!moment.isStream() || moment.problems().empty()) return redraw();
  const std::vector<PerformanceProfile> profiles = performance_profiles(moment.problems());
  double widest = 2;
  for (const auto& profile : profiles) widest = std::max(widest, profile.steps.back()[0]);
  for (size_t i = 0; i < profiles.size(); ++i) {
    std::vector<QPointF> points;
    for (const auto& [regret, share] : profiles[i].steps) {
      // A graph sorts its points, so the foot of a step must come just before its top.
      if (!points.empty()) points.emplace_back(regret * (1 - 1e-9), points.back().y());
      points.emplace_back(regret, 100 * share);
    }
    points.emplace_back(widest, points.back().y());
    const QString name = toText(profiles[i].name);
    if (i < kOptimizationAlgorithms.size()) {
      addSeries(name, name, Look::Line, points);
    } else {
      addSeries(name, i + 1 < profiles.size() ? "rule-regret" : "adaptive-regret", Look::Line,
                points);
    }
  }
  setFrame(QRectF(QPointF(1, 0), QPointF(widest, 100)));
  redraw();
}

ChoiceChart::ChoiceChart()
    : Plot("Map of the choice",
           "The selector's choice for other problems is mapped here as it learns.") {
  setAxes({.label = "Condition number", .logarithmic = true}, {"Sparsity", "%"});
  setAnchor({1, 0});
  hideLegend();
}

void ChoiceChart::setMoment(const StreamMoment& moment) {
  moment_ = moment;
  cells_.clear();
  clearSeries();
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
  // A long stream has maps for only some of its problems.
  if (const ProblemOutcome* problem = moment.latest();
      problem != nullptr && map->problems_seen == moment.played - 1) {
    addSeries(toText(printable(problem->name)), "oracle", Look::Markers,
              std::array{placeOfProblem(*problem, *map)});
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
  for (const Patch& cell : cells_) {
    painter.fillRect(QRectF(pixelOf(cell.area.bottomLeft()), pixelOf(cell.area.topRight())),
                     blend(theme.background, colorOf(cell.choice), kChoiceCellStrength));
  }
  const auto problems = moment_.problems();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(QPen(theme.background, 0.6));
  const auto kindOf = [](const ProblemOutcome& each) {
    return std::pair(each.objective, each.batch > 0);
  };
  for (const ProblemOutcome& problem : problems) {
    if (kindOf(problem) != kindOf(problems.back())) continue;
    const QPointF centre = pixelOf(placeOfProblem(problem, *moment_.map()));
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
    const Patch& cell = cells_[i];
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
  for (const Patch& cell : cells_) {
    if (cell.area.contains(point)) return "It would choose " + optimizerText(cell.choice);
  }
  return {};
}

RaceChart::RaceChart() : Plot("Convergence", "The optimisers race here, on the problem on show.") {
  setAxes({.label = "Passes over the data", .logarithmic = true},
          {.label = "Error", .logarithmic = true});
  setAnchor({1, 1});
}

void RaceChart::setMoment(const StreamMoment& now, std::span<const StreamMoment> earlier,
                          double share) {
  clearSeries();
  hideLegend(now.isStream());  // The chart of scores names them.
  const ProblemOutcome* problem = now.latest();
  if (problem == nullptr) return redraw();

  floor_ = std::max(kLowestErrorFloor, problem->tolerance * kFloorUnderTolerance);
  for (size_t i = 0; i < earlier.size() && !now.isStream(); ++i) {
    if (earlier[i].isStream()) continue;
    for (const RunSummary& run : earlier[i].latest()->runs) {
      const QString title = optimizerTitle(run.algorithm) + runSuffix(i);
      addSeries(title, optimizerStyle(run.algorithm), Look::Faint, racePoints(run, floor_, qInf()));
    }
  }
  double longest = kLeastPassesShown;
  for (const RunSummary& run : problem->runs) longest = std::max(longest, run.passes);
  const double reached = share < 1 ? std::pow(longest, share) : qInf();
  for (const RunSummary& run : problem->runs) {
    const QString title = optimizerTitle(run.algorithm);
    addSeries(title, optimizerStyle(run.algorithm), Look::Line, racePoints(run, floor_, reached));
  }
  addSeries("Tolerance", "front", Look::Level, std::array{QPointF(1, problem->tolerance)});
  setFrame(QRectF(QPointF(1, floor_), QPointF(longest, 1)));
  redraw();
}

QString RaceChart::detailOf(int /*series*/, QPointF point) const {
  const bool floored = point.y() < floor_ || qFuzzyCompare(point.y(), floor_);
  return floored ? " passes (or a lower error)" : " passes";
}

}  // namespace assay::gui
