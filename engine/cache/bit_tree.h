#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace assay {

/// A set of integers below a bound, which finds its largest member quickly. Each level has a bit
/// for every word of the level below that is not zero, so a million integers take four levels.
class BitTree {
 public:
  explicit BitTree(size_t bound) {
    do {
      bound = bound / kWordBits + 1;
      levels_.emplace_back(bound);
    } while (bound > 1);
  }

  bool empty() const { return levels_.back().front() == 0; }

  void insert(size_t member) {
    for (std::vector<uint64_t>& level : levels_) {
      level[member / kWordBits] |= bit_of(member);
      member /= kWordBits;
    }
  }

  void erase(size_t member) {
    for (std::vector<uint64_t>& level : levels_) {
      uint64_t& word = level[member / kWordBits];
      word &= ~bit_of(member);
      if (word != 0) return;
      member /= kWordBits;
    }
  }

  /// The set must not be empty.
  size_t largest() const {
    size_t member = 0;
    for (size_t level = levels_.size(); level-- > 0;) {
      member = member * kWordBits + std::bit_width(levels_[level][member]) - 1;
    }
    return member;
  }

 private:
  static constexpr size_t kWordBits = 64;
  static uint64_t bit_of(size_t member) { return uint64_t{1} << (member % kWordBits); }

  std::vector<std::vector<uint64_t>> levels_;
};

}  // namespace assay
