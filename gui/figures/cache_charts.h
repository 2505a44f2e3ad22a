#pragma once

#include <QString>
#include <memory>
#include <vector>

#include "experiments/studies/cache/cache_result.h"
#include "gui/figures/plot.h"

namespace assay::gui {

/// A cache result at one capacity, part of the way through its trace. Cheap to copy.
struct CacheMoment {
  std::shared_ptr<const CacheResult> result{};  ///< Null before any run.
  int64_t capacity = 0;
  std::string policy{};  ///< For figures that show only one.
  int played = 0;        ///< How many checkpoints are behind.

  /// Each policy's run at the capacity, with Belady's last.
  std::vector<const CacheRun*> runs() const;
  /// That of `policy`. Null if there is none.
  const CacheRun* chosenRun() const;
  int64_t requestsPlayed() const;
};

/// The capacity that the study was asked to focus on, or else the one that it recommends, or 0.
int64_t openingCapacity(const CacheResult& result);

/// "32 entries"
QString entriesText(int64_t capacity);
/// The same, or "64 MiB" for a result in bytes.
QString capacityText(const CacheResult& result, int64_t capacity);
/// 67.04 is "67.0%". The fixed decimal keeps a changing figure steady.
QString hitRateText(double percent);
QString policyText(const std::string& policy);

/// Each policy's hit rate as a trace plays, under Belady's. Series are titled by policyText().
class HitRateChart : public Plot {
 public:
  enum class Window {
    SoFar,  ///< Since the first request.
    Recent  ///< Over the last fiftieth of the trace or so, which shows scans and drifts.
  };

  HitRateChart();

  /// `earlier` are drawn whole and faint, titled as in "LRU (run 1)".
  void setMoment(const CacheMoment& now, std::span<const CacheMoment> earlier, Window window);

 protected:
  void paintUnderlay(QPainter& painter) const override;

 private:
  std::optional<double> playhead_;
};

/// How each policy does over the whole trace, against capacity. A band marks the moment's.
class CapacityChart : public Plot {
 public:
  static constexpr auto kRecommended = "Recommended";

  /// All but the first need a model.
  enum class Measure {
    HitRate,  ///< LRU's line goes through every capacity, where the result has that curve.
    BuildTime,
    TailLatency  ///< The 99th percentile.
  };

  CapacityChart();

  /// `earlier` are drawn faint, as in HitRateChart.
  void setMoment(const CacheMoment& now, std::span<const CacheMoment> earlier,
                 Measure measure = Measure::HitRate);

 protected:
  void paintUnderlay(QPainter& painter) const override;

 private:
  void labelCapacities(bool inBytes);
  void addCurves(const CacheMoment& moment, const QString& suffix, Look look);

  /// Empty for a run that lacks the measure.
  std::optional<QPointF> pointOf(const CacheRun& run) const;

  int64_t marked_ = 0;
  Measure measure_ = Measure::HitRate;
};

/// Which of the most requested shapes one policy holds as the trace plays: a row for each shape,
/// with the most requested on top.
class ResidencyChart : public Plot {
 public:
  ResidencyChart();

  void setMoment(const CacheMoment& moment);

  /// What is drawn: a box for each unbroken stay, in requests across and ranks from 1 down.
  const std::vector<QRectF>& stays() const { return stays_; }
  Table table() const override;

 protected:
  void paintUnderlay(QPainter& painter) const override;
  QString underlayAt(QPointF point) const override;

 private:
  void labelRows(const TraceSummary& trace);

  CacheMoment moment_;
  std::vector<QRectF> stays_;
};

/// What a model's skeletons cost under each policy as the trace plays.
class BuildChart : public Plot {
 public:
  enum class Cost {
    Time,   ///< Spent building so far, in milliseconds.
    Memory  ///< Of the resident skeletons, in MiB.
  };

  BuildChart();

  void setMoment(const CacheMoment& moment, Cost cost);
};

/// The histogram of a trace's sizes, with a line at each learnt edge.
class SizeChart : public BarChart {
 public:
  SizeChart();

  /// Null empties it.
  void setResult(const CacheResult* result);

  const std::vector<int64_t>& edges() const { return edges_; }

 protected:
  void paintUnderlay(QPainter& painter) const override;
  QString underlayAt(QPointF point) const override;

 private:
  std::vector<int64_t> edges_;
};

}  // namespace assay::gui
