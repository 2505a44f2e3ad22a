#pragma once

#include <functional>
#include <span>
#include <vector>

namespace assay::gui {

/// Copies of one pattern, back to back.
struct Repeat {
  int start = 0;
  int period = 1;
  int copies = 0;

  int end() const { return start + period * copies; }
  bool operator==(const Repeat&) const = default;
};

/// Repeats in `tokens` that do not overlap, in order. Those that spare a reader most come first in
/// the choosing. In "ababa" the copies may be "ab" or "ba": `isBetterCut(a, b)` says whether one
/// copy should rather end before position `a` than before `b`. The time is linear in the tokens.
std::vector<Repeat> findRepeats(std::span<const int> tokens,
                                const std::function<bool(int, int)>& isBetterCut);

}  // namespace assay::gui
