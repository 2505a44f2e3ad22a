#include "gui/views/cache/cache_board.h"

#include <QComboBox>
#include <QSplitter>
#include <QTabBar>
#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/study_view.h"

namespace assay::gui {
namespace {

int64_t hitsPlayed(const CacheRun& run, const CacheMoment& moment) {
  return moment.played == 0 ? 0 : run.hits_over_time[moment.played - 1];
}

void addHitFigures(const CacheMoment& moment, std::vector<HeadlineFigure>& figures) {
  const CacheRun* run = moment.chosenRun();
  if (run == nullptr) return;
  const auto rate = [&](const CacheRun& of) {
    return hitRateText(percent_of(hitsPlayed(of, moment), moment.requestsPlayed()));
  };
  figures.push_back({rate(*run), policyText(run->policy) + " hit " +
                                     numberText(hitsPlayed(*run, moment)) + " of " +
                                     numberText(moment.requestsPlayed())});
  if (const CacheRun* oracle = moment.result->find_run(kOraclePolicy, moment.capacity)) {
    figures.push_back(
        {rate(*oracle), "Belady, with " + capacityText(*moment.result, moment.capacity)});
  }
}

void addBuildFigures(const CacheMoment& moment, std::vector<HeadlineFigure>& figures) {
  const CacheRun* run = moment.chosenRun();
  if (run == nullptr || !run->skeletons) return;
  const SkeletonCosts& costs = *run->skeletons;
  const size_t reached = std::min<size_t>(moment.played, costs.bytes_over_time.size());
  int64_t builds = 0;
  double build_ms = 0;
  int64_t bytes = 0;
  if (reached > 0) {
    builds = moment.result->trace.checkpoints[reached - 1] - run->hits_over_time[reached - 1];
    build_ms = costs.build_ms_over_time[reached - 1];
    bytes = costs.bytes_over_time[reached - 1];
  }
  // These follow the policy on show, which need not be the recommended one beside them.
  const QString whose = policyText(run->policy) + "'s ";
  if (costs.latency) figures.push_back({durationText(costs.latency->p99_ms), whose + "p99"});
  figures.push_back({durationText(build_ms), whose + pluralText(builds, "build")});
  figures.push_back({toText(format_bytes(bytes)), whose + "memory"});
}

/// Over the whole trace, at the moment's capacity, with the least time spent building first.
Table costsOf(const CacheMoment& moment) {
  const auto time = [](double ms) { return Cell(format_time(ms), ms); };
  Table table{{"policy", ">builds", ">building", ">vs LRU", ">peak", ">p50", ">p90", ">p99"}};
  for (const CacheRun* run : moment.runs()) {
    if (!run->skeletons) continue;
    const SkeletonCosts& costs = *run->skeletons;
    const CacheRun* lru = moment.result->find_run(kFixedRulePolicy, moment.capacity);
    const double lruMs = lru != nullptr && lru->skeletons ? lru->skeletons->build_ms : 0;
    const int64_t builds = costs.requests - costs.hits;
    Table::Row row{policy_title(run->policy),
                   {format_number(builds), builds},
                   time(costs.build_ms),
                   lruMs > 0 ? Cell(format_ratio(costs.build_ms / lruMs), costs.build_ms) : Cell(),
                   {format_bytes(costs.peak_bytes), costs.peak_bytes}};
    if (const auto& latency = costs.latency)
      row.insert(row.end(), {time(latency->p50_ms), time(latency->p90_ms), time(latency->p99_ms)});
    table.add(std::move(row));
  }
  std::ranges::sort(table.rows, {}, [](const Table::Row& row) { return row[2].number; });
  table.drop_empty_columns();
  return table;
}

HeadlineFigure bucketFigure(const BucketReport& buckets, Tone tone) {
  return {hitRateText(buckets.hit_percent(buckets.learnt)),
          pluralText(std::ssize(buckets.edges), "bucket") + ", " +
              hitRateText(buckets.learnt.padding_percent) + " padding",
          tone};
}

QString sourceText(const CacheResult& result) {
  QStringList parts{toText(result.trace.name), numberText(result.trace.requests) + " requests",
                    numberText(result.trace.shapes) + " distinct"};
  if (result.model) {
    parts << shortPath(inputPath(result.provenance, "model")) << toTexts(result.model->inputs)
          << toText(format_bytes(result.model->shared_weight_bytes)) + " of shared weights"
          << toText(describe_machine(result.provenance));
  }
  return parts.join(" · ");
}

/// The recommendation, and the chosen policy's figures as far as the trace has played.
HeadlineText headlineOf(const CacheMoment& moment) {
  if (!moment.result) {
    return {.finding = "Choose a trace or a generator, and press Run to replay it."};
  }
  const CacheResult& result = *moment.result;
  HeadlineText text{.footnote = sourceText(result)};
  if (const auto& advice = result.advice) {
    if (advice->buckets) text.figures.push_back(bucketFigure(*advice->buckets, Tone::Good));
    const QString setting = toText(result.setting());
    text.figures.push_back({setting, advice->buckets ? "best without buckets" : "recommended",
                            advice->buckets ? Tone::Normal : Tone::Good});
    text.finding = toText(advice->reasoning) + " To use it: assay infer --cache " + setting + '.';
  } else if (!result.finished) {
    text.finding = "Replaying the trace…";
  }
  addHitFigures(moment, text.figures);
  addBuildFigures(moment, text.figures);
  // Buckets are judged in entries, and so cannot stand beside figures for bytes.
  if (result.buckets && !result.is_in_bytes && !(result.advice && result.advice->buckets)) {
    text.figures.push_back(bucketFigure(*result.buckets, Tone::Normal));
  }
  for (const std::string& note : result.notes) text.finding += ' ' + toText(note);
  return text;
}

}  // namespace

CacheBoard::CacheBoard() {
  QSplitter* top = splitterOf(
      Qt::Horizontal, {{new Panel("Hit rate over time", hitRates_, {window_, capacity_}), 58},
                       {new Panel("Against capacity", capacities_, {measure_}), 42}});
  lower_->setDocumentMode(true);
  lower_->tabBar()->setAccessibleName("Lower charts");
  lower_->addTab(
      splitterOf(Qt::Horizontal, {{new Panel({}, costs_), 58},
                                  {new Panel("Model's skeletons", builds_, {cost_}), 42}}),
      "Build time and latency");
  lower_->addTab(
      splitterOf(Qt::Horizontal, {{new Panel("Resident shapes", residents_, {policy_}), 58},
                                  {new Panel("Sizes and learnt edges", sizes_), 42}}),
      "Shapes");
  layOutColumn(this, {headline_, {splitterOf(Qt::Vertical, {{top, 55}, {lower_, 45}}), 1}});

  connect(measure_, &QComboBox::activated, capacities_, &Plot::resetZoom);
  for (QComboBox* choice : {capacity_, window_, policy_, cost_, measure_}) {
    connect(choice, &QComboBox::activated, this, &CacheBoard::drawAll);
  }
  for (Plot* chart : charts_) {
    chart->setMinimumSize(240, 150);  // Four must fit on a laptop's screen.
  }
  connect(window_, &QComboBox::activated, hitRates_, &Plot::resetZoom);
  connect(cost_, &QComboBox::activated, builds_, &Plot::resetZoom);
  setResult(nullptr, {}, 0);
}

void CacheBoard::setResult(std::shared_ptr<const CacheResult> result,
                           std::vector<CacheMoment> earlier, int played) {
  const CacheResult* before = moment_.result.get();
  const bool same = result && before != nullptr && (result.get() == before || !before->finished);
  moment_.result = std::move(result);
  moment_.played = played;
  earlier_ = std::move(earlier);

  offerChoices(same);
  offerCosts(moment_.result && moment_.result->model);
  sizes_->setResult(moment_.result.get());
  drawAll();
  if (same) return;
  for (Plot* chart : charts_) {
    chart->resetZoom();
  }
}

void CacheBoard::setPosition(int played) {
  moment_.played = played;
  drawPlayed();
}

void CacheBoard::offerCosts(bool offered) {
  if (!offered || lower_->tabBar()->isHidden()) lower_->setCurrentIndex(offered ? 0 : 1);
  lower_->tabBar()->setVisible(offered);
  measure_->setVisible(offered);
  if (!offered) measure_->setCurrentIndex(0);
}

void CacheBoard::offerChoices(bool keepChoice) {
  const bool chosen = keepChoice && capacity_->currentIndex() >= 0;
  capacity_->clear();
  policy_->clear();
  if (moment_.result) {
    for (const int64_t capacity : moment_.result->capacities()) {
      capacity_->addItem(capacityText(*moment_.result, capacity), static_cast<qlonglong>(capacity));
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
  capacities_->setMoment(moment_, earlier_,
                         static_cast<CapacityChart::Measure>(measure_->currentIndex()));
  costs_->setTable(std::make_shared<const Table>(costsOf(moment_)));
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
