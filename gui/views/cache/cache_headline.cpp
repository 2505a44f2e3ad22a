#include "gui/views/cache/cache_headline.h"

#include <algorithm>

#include "gui/figures/figure_text.h"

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
                                     wholeText(hitsPlayed(*run, moment)) + " of " +
                                     wholeText(moment.requestsPlayed())});
  if (const CacheRun* oracle = moment.result->find_run(kOraclePolicy, moment.capacity)) {
    figures.push_back({rate(*oracle), "Belady, with " + entriesText(moment.capacity)});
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
  figures.push_back(
      {numberText(build_ms / 1000) + " s", "to build " + wholeText(builds) + " skeletons"});
  figures.push_back(
      {toText(format_bytes(bytes)), "resident; peak " + toText(format_bytes(costs.peak_bytes))});
}

QString sourceText(const CacheResult& result) {
  QStringList parts{toText(result.trace.name), wholeText(result.trace.requests) + " requests",
                    wholeText(result.trace.shapes) + " distinct"};
  if (result.model) {
    for (const std::string& input : result.model->inputs) parts << toText(input);
    parts << toText(format_bytes(result.model->shared_weight_bytes)) + " of shared weights"
          << machineText(result.provenance);
  }
  return parts.join(" · ");
}

}  // namespace

HeadlineText headlineOf(const CacheMoment& moment) {
  if (!moment.result) {
    return {.finding = "Choose a trace or a generator, and press Run to replay it."};
  }
  const CacheResult& result = *moment.result;
  HeadlineText text{.footnote = sourceText(result)};
  if (const auto& advice = result.advice) {
    text.figures.push_back({policyText(advice->policy),
                            "recommended, " + entriesText(advice->capacity),
                            ThemedLabel::Tone::Good});
    text.finding = toText(advice->reasoning);
  } else if (!result.finished) {
    text.finding = "Replaying the trace…";
  }
  addHitFigures(moment, text.figures);
  addBuildFigures(moment, text.figures);
  if (const auto& buckets = result.buckets) {
    text.figures.push_back({hitRateText(buckets->hit_percent(buckets->learnt)),
                            pluralText(std::ssize(buckets->edges), "bucket") + ", " +
                                hitRateText(buckets->learnt.padding_percent) + " padding"});
  }
  for (const std::string& note : result.notes) text.finding += ' ' + toText(note);
  return text;
}

}  // namespace assay::gui
