#include "experiments/studies/experiment/nearest_name.h"

#include <algorithm>
#include <cctype>
#include <vector>

namespace assay {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  const auto same = [&](size_t i, size_t j) {
    return std::tolower(static_cast<unsigned char>(from[i - 1])) == to[j - 1];
  };
  std::vector edits(from.size() + 1, std::vector<size_t>(to.size() + 1));
  for (size_t i = 0; i <= from.size(); ++i) {
    for (size_t j = 0; j <= to.size(); ++j) {
      size_t& least = edits[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      least = std::min(
          {edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        least = std::min(least, edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits.back().back();
}

}  // namespace

const std::string& nearest_name(std::string_view typed, std::span<const std::string> names) {
  constexpr size_t kLongestCompared = 64;
  return *std::ranges::min_element(names, {}, [&](const std::string& name) {
    return edit_distance(typed.substr(0, kLongestCompared), name);
  });
}

}  // namespace assay
