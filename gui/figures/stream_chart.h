#pragma once

#include <functional>

#include "gui/figures/plot.h"
#include "gui/figures/stream_moment.h"

namespace assay::gui {

/// The base of the charts that run along a stream, with its change of regime and the problem on
/// show marked. Problems are numbered from 1.
class StreamChart : public Plot {
  Q_OBJECT

 public:
  StreamChart();

 signals:
  /// The number may be outside the stream.
  void problemClicked(int number);

 protected:
  struct Track {
    QString title;
    QString style;
    std::function<double(const ProblemOutcome&)> value;
  };

  /// Replaces the series. Returns the highest value, played or not, so that an axis can hold still.
  double setTracks(const StreamMoment& now, std::span<const StreamMoment> earlier,
                   std::span<const Track> tracks);
  const StreamMoment& moment() const { return moment_; }

  void paintUnderlay(QPainter& painter) const override;

 private:
  StreamMoment moment_;
  QPoint pressed_;
};

}  // namespace assay::gui
