#pragma once

#include <QWidget>
#include <array>
#include <vector>

#include "gui/figures/cache_charts.h"

class QComboBox;

namespace assay::gui {

class BuildChart;
class CapacityChart;
class Headline;
class HitRateChart;
class Panel;
class Plot;
class ResidencyChart;
class SizeChart;

/// The cache view's headline and charts, drawn from results alone.
class CacheBoard : public QWidget {
 public:
  CacheBoard();

  /// `earlier` are drawn beside it. A result that follows an unfinished one is taken as its
  /// growth, and keeps the zoom and the capacity on show.
  void setResult(std::shared_ptr<const CacheResult> result, std::vector<CacheMoment> earlier,
                 int played);
  void setPosition(int played);

  const CacheMoment& moment() const { return moment_; }

 private:
  std::array<Plot*, 5> charts() const;
  void offerChoices(bool keepChoice);
  void drawAll();
  void drawPlayed();

  CacheMoment moment_;
  std::vector<CacheMoment> earlier_;
  Headline* headline_;
  HitRateChart* hitRates_;
  CapacityChart* capacities_;
  ResidencyChart* residents_;
  BuildChart* builds_;
  SizeChart* sizes_;
  Panel* buildPanel_ = nullptr;
  QComboBox* capacity_;
  QComboBox* window_;
  QComboBox* policy_;
  QComboBox* cost_;
};

}  // namespace assay::gui
