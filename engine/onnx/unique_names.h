#pragma once

#include <fmt/format.h>

#include <string>
#include <unordered_map>
#include <unordered_set>

namespace assay {

/// Hands out names that differ from each other and from those reserved.
class UniqueNames {
 public:
  void reserve(const std::string& name) { taken_.insert(name); }

  std::string take(const std::string& wanted) {
    std::string name = wanted;
    while (name.empty() || !taken_.insert(name).second) {
      name = fmt::format("{}_{}", wanted, ++repeats_[wanted]);
    }
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> repeats_;
};

}  // namespace assay
