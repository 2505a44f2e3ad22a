#pragma once

#include <QString>
#include <functional>
#include <memory>
#include <span>

#include "experiments/studies/optimize/optimize_study.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// An optimize result, as far as it has been played.
struct StreamMoment {
  std::shared_ptr<const OptimizeResult> result{};
  int played = 0;  ///< Problems.

  /// False for a single problem, which has no scores or regrets to follow.
  bool isStream() const { return result && result->planned_problems > 1; }
  /// Whether its problems are those of a model's layers.
  bool isOfLayers() const;
  std::span<const ProblemOutcome> problems() const;
  /// The problem on show, which is the last one played. Null before the first.
  const ProblemOutcome* latest() const;
  /// The map that the problem on show was chosen from, or else the one before. Null if there is
  /// none.
  const ChoiceMap* map() const;
};

/// The name in a sentence, with a capital, and as Theme::style() knows it.
QString optimizerText(OptimizationAlgorithm algorithm);
QString optimizerTitle(OptimizationAlgorithm algorithm);
QString optimizerStyle(OptimizationAlgorithm algorithm);

/// "34 passes" if it converged, and else its diagnosis.
QString outcomeText(const RunSummary& run);

/// What the last `most` letters on a StreamChart stand for, as in "A: history=wipe."
QString marksText(const OptimizeResult& result, size_t most = SIZE_MAX);

/// The base of the charts that run along a stream, with its changes and the problem on
/// show marked. Problems are numbered from 1.
class StreamChart : public Plot {
  Q_OBJECT

 public:
  using Plot::Plot;

 signals:
  /// The number may be outside the stream.
  void problemClicked(int number);

 protected:
  struct Track {
    QString title;
    QString style;
    std::function<std::vector<double>(const OptimizeResult&)> values;  ///< One for each problem.
  };

  /// Replaces the series. Returns the highest value, played or not, so that an axis can hold still.
  double setTracks(const StreamMoment& now, std::span<const StreamMoment> earlier,
                   std::span<const Track> tracks);

  void paintUnderlay(QPainter& painter) const override;
  QString underlayAt(QPointF point) const override;
  void clickAt(QPoint pixel) override;

  StreamMoment moment_;
};

/// Each optimiser's score along a stream, under two strips: the one chosen for each problem, and
/// the one that proved best.
class ScoreChart : public StreamChart {
 public:
  enum class Score {
    Recorded,  ///< get_algorithm_score(), after each problem.
    Expected   ///< What the selector predicted for each problem, before it ran.
  };

  ScoreChart();

  void setMoment(const StreamMoment& now, std::span<const StreamMoment> earlier, Score score);

 protected:
  void paintUnderlay(QPainter& painter) const override;
  QString underlayAt(QPointF point) const override;

 private:
  double highest_ = 1;
};

/// The regrets of the fixed rule, the best single optimiser and the adaptive selector.
class RegretChart : public StreamChart {
 public:
  enum class Span { Recent, SoFar };

  RegretChart();

  void setMoment(const StreamMoment& now, std::span<const StreamMoment> earlier, Span span);
};

/// For a model's layers: each one's error from rounded inputs, before its fit and after.
class LayerErrorChart : public StreamChart {
 public:
  LayerErrorChart();

  void setMoment(const StreamMoment& now);

 protected:
  QString detailOf(int series, QPointF point) const override;
};

/// The performance profile of each optimiser and each way of choosing, over the problems so far.
class ProfileChart : public Plot {
 public:
  ProfileChart();

  void setMoment(const StreamMoment& moment);
};

/// What the selector would choose at each condition number and sparsity. Dots are the problems of
/// this kind so far, in the colour of their choice, and a ring is the one on show.
class ChoiceChart : public Plot {
 public:
  ChoiceChart();

  void setMoment(const StreamMoment& moment);

  QString underlayAt(QPointF point) const override;
  Table table() const override;

 protected:
  void paintUnderlay(QPainter& painter) const override;

 private:
  struct Patch {
    QRectF area;
    OptimizationAlgorithm choice;
  };

  void paintNames(QPainter& painter) const;

  StreamMoment moment_;
  std::vector<Patch> cells_;  ///< Row after row.
};

/// The optimisers' convergence curves on the problem on show, on logarithmic axes.
class RaceChart : public Plot {
 public:
  RaceChart();

  /// Draws the curves up to `share` of the way along the axis of passes. Earlier runs are drawn
  /// only for a single problem, since two streams have no problem in common.
  void setMoment(const StreamMoment& now, std::span<const StreamMoment> earlier, double share);

 protected:
  QString detailOf(int series, QPointF point) const override;

 private:
  double floor_ = 0;  ///< Lower errors, such as 0, are drawn here.
};

}  // namespace assay::gui
