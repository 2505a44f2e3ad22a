#pragma once

#include <functional>
#include <iterator>
#include <type_traits>
#include <vector>

namespace assay {

/// What `function`, which may be a pointer to a member, gives for each item in turn.
template <class Items, class Function>
auto transformed(const Items& items, const Function& function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *std::begin(items)))>> results;
  results.reserve(std::size(items));
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

}  // namespace assay
