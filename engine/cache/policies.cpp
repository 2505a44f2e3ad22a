#include "assay/cache/policies.h"

#include "assay/cache/arc_policy.h"
#include "assay/cache/belady_policy.h"
#include "assay/cache/fifo_policy.h"
#include "assay/cache/gdsf_policy.h"
#include "assay/cache/lfu_policy.h"
#include "assay/cache/lru_policy.h"
#include "assay/cache/s3fifo_policy.h"
#include "assay/cache/sieve_policy.h"
#include "assay/cache/tinylfu_policy.h"
#include "assay/cache/unbounded_policy.h"
#include "assay/core/enum_names.h"

namespace assay {
namespace {

template <EvictionPolicy Policy>
AnyPolicy from_capacity(size_t capacity, std::span<const size_t> /*trace*/) {
  return AnyPolicy(Policy(capacity));
}

template <EvictionHooks Policy>
AnyPolicy from_trace(size_t /*capacity*/, std::span<const size_t> trace) {
  return AnyPolicy(Policy(trace));
}

constexpr NamedPolicy kPolicies[] = {
    {.name = "unbounded",
     .title = "Unbounded",
     .summary = "Never evicts.",
     .make = from_capacity<UnboundedPolicy>,
     .evicts = false},
    {"lru", "LRU", "Evicts the least recently used.", from_capacity<LruPolicy>},
    {"fifo", "FIFO", "Evicts the oldest.", from_capacity<FifoPolicy>},
    {"lfu", "LFU", "Evicts the least often used.", from_capacity<LfuPolicy>},
    {"sieve", "SIEVE", "Evicts what had no hit since the last sweep.", from_capacity<SievePolicy>},
    {"arc", "ARC", "Balances recency against frequency as it runs.", from_capacity<ArcPolicy>},
    {"s3fifo", "S3-FIFO", "Evicts quickly what is not hit twice.", from_capacity<S3FifoPolicy>},
    {"tinylfu", "W-TinyLFU", "Admits only what is more frequent.", from_capacity<TinyLfuPolicy>},
    {"gdsf", "GDSF", "Evicts what saves least time for its size.", from_capacity<GdsfPolicy>},
    {.name = "belady",
     .title = "Belady",
     .summary = "Evicts what is next needed furthest ahead.",
     .make = from_trace<BeladyPolicy>,
     .is_oracle = true},
};

}  // namespace

std::span<const NamedPolicy> named_policies() { return kPolicies; }

const NamedPolicy& find_policy(std::string_view name) {
  return find_by_name(named_policies(), "policy", name);
}

}  // namespace assay
