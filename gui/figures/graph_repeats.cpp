#include "gui/figures/graph_repeats.h"

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>

namespace assay::gui {
namespace {

// The path through a language model's layer has about a hundred nodes when all is spelt out.
constexpr int kLongestPeriod = 512;

/// Tokens of which each equals the one a period later.
struct PeriodicSpan {
  int begin;
  int end;
  int period;

  int copies() const { return (end - begin) / period; }
  auto worth() const { return std::tuple((copies() - 1) * period, -period, -begin); }
  bool operator<(const PeriodicSpan& other) const { return worth() < other.worth(); }
};

std::priority_queue<PeriodicSpan> periodicSpans(std::span<const int> tokens) {
  const int size = static_cast<int>(tokens.size());
  std::priority_queue<PeriodicSpan> spans;
  for (int period = 1; period <= std::min(size / 2, kLongestPeriod); ++period) {
    for (int begin = 0, at = 0; at + period <= size; ++at) {
      if (at + period < size && tokens[at] == tokens[at + period]) continue;
      const PeriodicSpan span{begin, at + period, period};
      if (at - begin >= period) spans.push(span);
      begin = at + 1;
    }
  }
  return spans;
}

}  // namespace

std::vector<Repeat> findRepeats(std::span<const int> tokens,
                                const std::function<bool(int, int)>& isBetterCut) {
  std::map<int, Repeat> taken;  // By their ends.
  for (std::priority_queue<PeriodicSpan> spans = periodicSpans(tokens); !spans.empty();) {
    const PeriodicSpan span = spans.top();
    spans.pop();
    const auto next = taken.upper_bound(span.begin);
    if (next != taken.end() && next->second.start < span.end) {
      for (const PeriodicSpan rest : {PeriodicSpan{span.begin, next->second.start, span.period},
                                      PeriodicSpan{next->first, span.end, span.period}}) {
        if (rest.copies() > 1) spans.push(rest);
      }
      continue;
    }
    Repeat repeat{span.end - span.period * span.copies(), span.period, span.copies()};
    for (int start = repeat.start - 1; start >= span.begin; --start) {
      if (isBetterCut(start + span.period, repeat.start + span.period)) repeat.start = start;
    }
    taken[repeat.end()] = repeat;
  }
  std::vector<Repeat> repeats;
  repeats.reserve(taken.size());
  for (const auto& [end, repeat] : taken) repeats.push_back(repeat);
  return repeats;
}

}  // namespace assay::gui
