#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "assay/cache/eviction_policy.h"

namespace assay {

/// Holds any policy, so that one type of cache serves a choice made at run time.
class AnyPolicy {
 public:
  template <EvictionHooks Policy>
  explicit AnyPolicy(Policy policy) : held_(std::make_unique<Held<Policy>>(std::move(policy))) {}

  void on_get(CacheSlot slot) { held_->on_get(slot); }
  void on_limit(CacheLimit limit) { held_->on_limit(limit); }
  void on_miss(const CacheMiss& miss) { held_->on_miss(miss); }
  void on_insert(CacheSlot slot) { held_->on_insert(slot); }
  void on_remove(CacheSlot slot) { held_->on_remove(slot); }
  std::optional<CacheSlot> evict() { return held_->evict(); }

 private:
  struct Hooks {
    virtual ~Hooks() = default;
    virtual void on_get(CacheSlot slot) = 0;
    virtual void on_limit(CacheLimit limit) = 0;
    virtual void on_miss(const CacheMiss& miss) = 0;
    virtual void on_insert(CacheSlot slot) = 0;
    virtual void on_remove(CacheSlot slot) = 0;
    virtual std::optional<CacheSlot> evict() = 0;
  };

  template <class Policy>
  struct Held final : Hooks {
    explicit Held(Policy&& held) : policy(std::move(held)) {}
    void on_get(CacheSlot slot) override { policy.on_get(slot); }
    void on_limit(CacheLimit limit) override { report_limit(policy, limit); }
    void on_miss(const CacheMiss& miss) override { report_miss(policy, miss); }
    void on_insert(CacheSlot slot) override { policy.on_insert(slot); }
    void on_remove(CacheSlot slot) override { policy.on_remove(slot); }
    std::optional<CacheSlot> evict() override { return policy.evict(); }

    Policy policy;
  };

  std::unique_ptr<Hooks> held_;
};

/// A policy that users can choose by name.
struct NamedPolicy {
  std::string_view name;     ///< As typed in a command and stored in results, such as "lru".
  std::string_view title;    ///< As shown in a legend, such as "LRU".
  std::string_view summary;  ///< One sentence.
  /// `trace` is as for BeladyPolicy. Only an oracle reads it.
  AnyPolicy (*make)(size_t capacity, std::span<const size_t> trace);
  bool evicts = true;      ///< If not, the capacity has no effect.
  bool is_oracle = false;  ///< It needs the future, so it can bound a choice but not be one.
};

std::span<const NamedPolicy> named_policies();

/// Ignores letter case. Throws an InputError that lists the valid names.
const NamedPolicy& find_policy(std::string_view name);

}  // namespace assay
