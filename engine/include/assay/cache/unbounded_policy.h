#pragma once

#include <fmt/format.h>

#include <compare>
#include <functional>
#include <iosfwd>
#include <string_view>

#include "assay/cache/eviction_policy.h"

namespace assay {

/// Never evicts, whatever the capacity. It has no state, so all of them are equal and hash alike.
/// It prints as "UnboundedPolicy", to a stream or through fmt.
class UnboundedPolicy {
 public:
  constexpr UnboundedPolicy() = default;
  constexpr explicit UnboundedPolicy(size_t /*capacity*/) {}

  void on_get(CacheSlot /*slot*/) {}
  void on_insert(CacheSlot /*slot*/) {}
  void on_remove(CacheSlot /*slot*/) {}
  std::optional<CacheSlot> evict() { return std::nullopt; }

  constexpr std::strong_ordering operator<=>(const UnboundedPolicy&) const = default;

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                                      UnboundedPolicy /*policy*/) {
    return stream << kName;
  }

  static constexpr std::string_view kName = "UnboundedPolicy";
};

}  // namespace assay

template <>
struct std::hash<assay::UnboundedPolicy> {
  constexpr size_t operator()(assay::UnboundedPolicy /*policy*/) const noexcept { return 0; }
};

template <>
struct fmt::formatter<assay::UnboundedPolicy> : formatter<string_view> {
  template <class Context>
  auto format(assay::UnboundedPolicy /*policy*/, Context& context) const {
    return formatter<string_view>::format(assay::UnboundedPolicy::kName, context);
  }
};
