#include "gui/figures/score_chart.h"

#include <QPainter>
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

// The strips' places, as multiples of the highest score.
constexpr double kBestStripFrom = 1.06;
constexpr double kStripHeight = 0.12;
constexpr double kStripsFrameTop = 1.38;
constexpr double kStripLabelRoom = 1.1;  // Of the stream's length.
constexpr double kLeastScoreRange = 0.1;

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

}  // namespace

ScoreChart::ScoreChart() {
  setAccessibleName("Scores");
  setEmptyText("Each optimiser's score is drawn here as the stream plays.");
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
        {optimizerTitle(algorithm), optimizerStyle(algorithm),
         [=](const ProblemOutcome& problem) { return (problem.*scores)[index_of(algorithm)]; }});
  }
  highest_ = std::max(kLeastScoreRange, setTracks(now, earlier, tracks));
  setFrame({});
  if (now.isStream()) {
    setFrame(
        QRectF(1, 0, kStripLabelRoom * now.result->planned_problems, kStripsFrameTop * highest_));
  }
  redraw();
}

void ScoreChart::paintUnderlay(QPainter& painter) const {
  StreamChart::paintUnderlay(painter);
  if (!moment().isStream()) return;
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
    for (const ProblemOutcome& problem : moment().problems()) {
      const auto algorithm = chosen ? problem.chosen : problem.oracle;
      painter.fillRect(cell(++number),
                       algorithm ? theme.style(optimizerStyle(*algorithm)).color : theme.grid);
    }
    nameRuns(painter, moment().problems(), chosen, theme, cell);
    const QRect last = cell(number);
    painter.drawText(last.translated(last.width() + 4, 0), Qt::AlignVCenter | Qt::TextDontClip,
                     chosen ? "chosen" : "best");
  }
}

QString ScoreChart::underlayAt(QPointF point) const {
  const double number = std::round(point.x());
  const auto problems = moment().problems();
  if (number < 1 || number > std::ssize(problems) || point.y() < highest_) return {};
  const ProblemOutcome& problem = problems[static_cast<size_t>(number) - 1];
  return QString("Problem %1\nChosen: %2\nBest: %3")
      .arg(number)
      .arg(optimizerText(problem.chosen),
           problem.oracle ? optimizerText(*problem.oracle) : "none converged");
}

}  // namespace assay::gui
