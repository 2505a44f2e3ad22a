#include "experiments/studies/cache/cache_buckets.h"

#include "assay/cache/buckets.h"
#include "experiments/studies/cache/cache_replay.h"

namespace assay {

BucketReport judge_buckets(const Trace& trace, size_t column, int64_t count, int64_t capacity,
                           const Monitor& monitor) {
  if (capacity < 1) refuse("the capacity for buckets must be at least 1, not {}", capacity);
  if (trace.requests() < 2) {
    refuse("buckets need two requests or more: half to learn from, and half to judge on");
  }
  const size_t half = trace.requests() / 2;
  const size_t columns = trace.columns.size();
  const std::vector<int64_t> lengths = trace.column(column);
  const std::span<const int64_t> judged = std::span(lengths).subspan(half);
  const std::span<const int64_t> judged_rows = std::span(trace.sizes).subspan(half * columns);

  const auto score = [&](std::span<const int64_t> padded, double padding_percent) {
    monitor.check();
    Trace rounded{trace.columns, {judged_rows.begin(), judged_rows.end()}};
    for (size_t i = 0; i < padded.size(); ++i) rounded.sizes[i * columns + column] = padded[i];
    const PreparedTrace prepared(std::move(rounded), {}, column);
    const CacheSetting setting(find_policy(kFixedRulePolicy), capacity, 0);
    return RoundingScore{prepared.summary.shapes, replay_trace(prepared, setting, {}, monitor).hits,
                         padding_percent};
  };
  const Buckets learnt = Buckets::learn(std::span(lengths).first(half), count);
  const Buckets doubling = Buckets::powers_of_two();
  return {trace.columns[column],
          capacity,
          std::ssize(judged),
          learnt.edges(),
          score(learnt.round_up(judged), learnt.padding_percent(judged)),
          score(doubling.round_up(judged), doubling.padding_percent(judged)),
          score(judged, 0)};
}

}  // namespace assay
