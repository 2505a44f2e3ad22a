#include "gui/views/cache/cache_board.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QSplitter>

#include "gui/figures/build_chart.h"
#include "gui/figures/capacity_chart.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/hit_rate_chart.h"
#include "gui/figures/residency_chart.h"
#include "gui/figures/size_chart.h"
#include "gui/views/board_parts.h"
#include "gui/views/cache/cache_headline.h"

namespace assay::gui {

CacheBoard::CacheBoard()
    : headline_(new Headline),
      hitRates_(new HitRateChart),
      capacities_(new CapacityChart),
      residents_(new ResidencyChart),
      builds_(new BuildChart),
      sizes_(new SizeChart),
      capacity_(headingChoice("Capacity on show")),
      window_(headingChoice("Requests counted", {"So far", "Recent"})),
      policy_(headingChoice("Policy on show")),
      cost_(headingChoice("Cost on show", {"Build time", "Memory"})) {
  buildPanel_ = chartPanel("Model's skeletons", builds_, {cost_});
  QSplitter* top = splitterOf(
      Qt::Horizontal, {{chartPanel("Hit rate over time", hitRates_, {window_, capacity_}), 58},
                       {chartPanel("Hit rate against capacity", capacities_, {}), 42}});
  QSplitter* bottom =
      splitterOf(Qt::Horizontal, {{chartPanel("Resident shapes", residents_, {policy_}), 58},
                                  {buildPanel_, 50},
                                  {chartPanel("Sizes and learnt edges", sizes_, {}), 42}});
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(kBoardGap);
  layout->addWidget(headline_);
  layout->addWidget(splitterOf(Qt::Vertical, {{top, 57}, {bottom, 43}}), 1);

  for (QComboBox* choice : {capacity_, window_, policy_, cost_}) {
    connect(choice, &QComboBox::activated, this, &CacheBoard::drawAll);
  }
  for (Plot* chart : charts()) {
    chart->setMinimumSize(240, 150);  // Five must fit on a laptop's screen.
  }
  connect(window_, &QComboBox::activated, hitRates_, &Plot::resetZoom);
  connect(cost_, &QComboBox::activated, builds_, &Plot::resetZoom);
  setResult(nullptr, {}, 0);
}

void CacheBoard::setResult(std::shared_ptr<const CacheResult> result,
                           std::vector<CacheMoment> earlier, int played) {
  const CacheResult* before = moment_.result.get();
  const bool same = result && before != nullptr && (result.get() == before || !before->finished);
  // While skeletons are built nothing else changes, and needless repaints would skew the timings.
  const bool onlyBuilds = same && before->advice && !result->finished;
  moment_.result = std::move(result);
  moment_.played = played;
  earlier_ = std::move(earlier);
  if (onlyBuilds) return;

  offerChoices(same);
  buildPanel_->setVisible(moment_.result && moment_.result->model);
  sizes_->setResult(moment_.result.get());
  drawAll();
  if (same) return;
  for (Plot* chart : charts()) {
    chart->resetZoom();
  }
}

void CacheBoard::setPlayed(int played) {
  moment_.played = played;
  drawPlayed();
}

std::array<Plot*, 5> CacheBoard::charts() const {
  return {hitRates_, capacities_, residents_, builds_, sizes_};
}

void CacheBoard::offerChoices(bool keepChoice) {
  const bool chosen = keepChoice && capacity_->currentIndex() >= 0;
  capacity_->clear();
  policy_->clear();
  if (moment_.result) {
    for (const int64_t capacity : moment_.result->capacities()) {
      capacity_->addItem(entriesText(capacity), static_cast<qlonglong>(capacity));
    }
    const qlonglong wanted = chosen ? moment_.capacity : openingCapacity(*moment_.result);
    capacity_->setCurrentIndex(capacity_->findData(wanted));
    moment_.capacity = capacity_->currentData().toLongLong();
    for (const CacheRun* run : moment_.runs()) {
      policy_->addItem(policyText(run->policy), toText(run->policy));
    }
    // A choice that the growing result does not have yet is kept for when it does.
    int index = policy_->findData(toText(moment_.policy));
    if (index < 0 && (moment_.result->advice || moment_.result->finished)) {
      index = std::max(0, policy_->findData(toText(kFixedRulePolicy)));
    }
    policy_->setCurrentIndex(index);
  }
  for (QComboBox* choice : {capacity_, policy_}) choice->setVisible(choice->count() > 0);
}

void CacheBoard::drawAll() {
  moment_.capacity = capacity_->currentData().toLongLong();
  if (policy_->currentIndex() >= 0) {
    moment_.policy = policy_->currentData().toString().toStdString();
  }
  capacities_->setMoment(moment_, earlier_);
  drawPlayed();
}

void CacheBoard::drawPlayed() {
  headline_->setText(headlineOf(moment_));
  hitRates_->setMoment(moment_, earlier_,
                       static_cast<HitRateChart::Window>(window_->currentIndex()));
  residents_->setMoment(moment_);
  builds_->setMoment(moment_, static_cast<BuildChart::Cost>(cost_->currentIndex()));
}

}  // namespace assay::gui
