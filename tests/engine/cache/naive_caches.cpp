#include "tests/engine/cache/naive_caches.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace assay::test {
namespace {

// Figure 4 of Megiddo and Modha, case by case. Each list has its least recent key first.
struct NaiveArc {
  size_t c;
  double p = 0;
  std::vector<size_t> t1{}, t2{}, b1{}, b2{};

  static size_t pop(std::vector<size_t>& list) {
    const size_t key = list.at(0);
    list.erase(list.begin());
    return key;
  }

  void replace(bool in_b2) {
    if (!t1.empty() && (t1.size() > p || (in_b2 && t1.size() == p))) {
      b1.push_back(pop(t1));
    } else {
      b2.push_back(pop(t2));
    }
  }

  bool request(size_t key) {
    const double n1 = b1.size();
    const double n2 = b2.size();
    const bool hit = std::erase(t1, key) + std::erase(t2, key) > 0;
    if (std::erase(b1, key) > 0) {
      p = std::min<double>(c, p + std::max(1.0, n2 / n1));
      replace(false);
    } else if (std::erase(b2, key) > 0) {
      p = std::max(0.0, p - std::max(1.0, n1 / n2));
      replace(true);
    } else if (!hit) {
      admit_stranger(key);
      return false;
    }
    t2.push_back(key);
    return hit;
  }

  void admit_stranger(size_t key) {
    const size_t total = t1.size() + t2.size() + b1.size() + b2.size();
    if (t1.size() == c) {
      pop(t1);
    } else if (t1.size() + b1.size() == c) {
      pop(b1);
      replace(false);
    } else if (total >= c) {
      if (total == 2 * c) pop(b2);
      replace(false);
    }
    t1.push_back(key);
  }
};

struct NaiveEntry {
  size_t key;
  size_t last_use;
  size_t uses = 1;
  bool visited = false;
};

struct NaiveCache {
  std::vector<NaiveEntry> entries;  // Oldest first.
  size_t hand = 0;

  size_t find(size_t key) const {
    return std::ranges::find(entries, key, &NaiveEntry::key) - entries.begin();
  }

  void erase(size_t index) {
    if (index == entries.size()) return;
    entries.erase(entries.begin() + static_cast<ptrdiff_t>(index));
    if (index < hand) --hand;
    if (hand == entries.size()) hand = 0;
  }

  template <class Score>
  size_t lowest(const Score& score) const {
    return std::ranges::min_element(entries, {}, score) - entries.begin();
  }

  size_t victim(std::string_view policy, const std::vector<size_t>& trace, size_t now) {
    if (policy == "fifo") return 0;
    if (policy == "lru") return lowest(&NaiveEntry::last_use);
    if (policy == "lfu") return lowest([](auto& e) { return std::pair(e.uses, e.last_use); });
    if (policy == "belady") {
      const auto future = trace.begin() + static_cast<ptrdiff_t>(now);
      return lowest([&](auto& e) { return trace.end() - std::find(future, trace.end(), e.key); });
    }
    if (policy != "sieve") throw std::invalid_argument("no naive simulator has this name");
    while (std::exchange(entries[hand].visited, false)) hand = (hand + 1) % entries.size();
    return hand;
  }
};

}  // namespace

int64_t naive_hits(std::string_view policy, size_t capacity, const std::vector<size_t>& trace,
                   size_t removal_period) {
  int64_t hits = 0;
  if (policy == "arc") {
    NaiveArc arc{capacity};
    for (const size_t key : trace) hits += arc.request(key) ? 1 : 0;
    return hits;
  }
  NaiveCache cache;
  for (size_t now = 0; now < trace.size(); ++now) {
    if (removal_period != 0 && now % removal_period == 0) cache.erase(cache.find(trace[now] + 1));
    if (const size_t index = cache.find(trace[now]); index < cache.entries.size()) {
      cache.entries[index] = {trace[now], now, cache.entries[index].uses + 1, true};
      ++hits;
      continue;
    }
    if (policy != "unbounded" && cache.entries.size() == capacity) {
      cache.erase(cache.victim(policy, trace, now));
    }
    cache.entries.push_back({trace[now], now});
  }
  return hits;
}

}  // namespace assay::test
