#pragma once

#include <QTabWidget>
#include <QWidget>
#include <array>
#include <vector>

#include "gui/figures/cache_charts.h"
#include "gui/views/board_parts.h"
#include "gui/views/headline.h"
#include "gui/views/table_view.h"

namespace assay::gui {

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
  void offerChoices(bool keepChoice);
  void offerCosts(bool offered);
  void drawAll();
  void drawPlayed();

  CacheMoment moment_;
  std::vector<CacheMoment> earlier_;
  Headline* headline_ = new Headline;
  HitRateChart* hitRates_ = new HitRateChart;
  CapacityChart* capacities_ = new CapacityChart;
  ResidencyChart* residents_ = new ResidencyChart;
  BuildChart* builds_ = new BuildChart;
  SizeChart* sizes_ = new SizeChart;
  QComboBox* capacity_ = headingChoice("Capacity on show");
  QComboBox* window_ = headingChoice("Requests counted", {"So far", "Recent"});
  QComboBox* policy_ = headingChoice("Policy on show");
  QComboBox* cost_ = headingChoice("Cost on show", {"Build time", "Memory"});
  QComboBox* measure_ = headingChoice("Measure on show", {"Hit rate", "Build time", "p99 latency"});
  TableView* costs_ = new TableView("Each policy's costs");
  QTabWidget* lower_ = new QTabWidget;  ///< A model's costs, if there is one, and the shapes.
  std::array<Plot*, 5> charts_{hitRates_, capacities_, residents_, builds_, sizes_};
};

}  // namespace assay::gui
