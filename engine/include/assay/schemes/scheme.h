#pragma once

// Start here. A scheme is one way to store and multiply a node's numbers. Each is described in a
// file of this folder and listed below; other code asks what a scheme is like, never which it is.

#include <algorithm>
#include <array>
#include <map>

#include "assay/core/enum_names.h"
#include "assay/schemes/bf16.h"
#include "assay/schemes/dynamic.h"
#include "assay/schemes/fp16.h"
#include "assay/schemes/fp32.h"
#include "assay/schemes/int16.h"
#include "assay/schemes/int8.h"
#include "assay/schemes/w4.h"
#include "assay/schemes/w8.h"

namespace assay {

enum class Scheme { Fp32, Int8, Int16, Dynamic, Fp16, Bf16, W8, W4 };

/// In the order in which users see them: the most exact first.
inline constexpr auto kSchemeList = std::to_array<std::pair<Scheme, SchemeDefinition>>({
    {Scheme::Fp32, schemes::kFp32},
    {Scheme::Fp16, schemes::kFp16},
    {Scheme::Bf16, schemes::kBf16},
    {Scheme::Int16, schemes::kInt16},
    {Scheme::W8, schemes::kW8},
    {Scheme::Int8, schemes::kInt8},
    {Scheme::Dynamic, schemes::kDynamic},
    {Scheme::W4, schemes::kW4},
});

/// That of a node which a plan leaves alone.
inline constexpr Scheme kOriginalScheme = Scheme::Fp32;
/// What runtimes' own quantisers give every layer.
inline constexpr Scheme kFixedRuleScheme = Scheme::Int8;

constexpr const SchemeDefinition& definition_of(Scheme scheme) {
  return std::ranges::find(kSchemeList, scheme, &decltype(kSchemeList)::value_type::first)->second;
}

constexpr std::string_view name_of(Scheme scheme) { return definition_of(scheme).name; }

/// Whether it stores weights in fewer bits than the original, as integers or as floats.
constexpr bool is_quantized(Scheme scheme) { return scheme != kOriginalScheme; }

/// Whether activations and weights are both integers.
constexpr bool is_integer(Scheme scheme) {
  return definition_of(scheme).activations.element == Element::Integer;
}

/// Whether its weights are integers with a scale for each group, and its activations are floats.
constexpr bool has_groups(Scheme scheme) { return definition_of(scheme).weights.group_size > 0; }

/// Whether its weights are 16-bit floats.
constexpr bool is_half(Scheme scheme) {
  return is_quantized(scheme) && definition_of(scheme).weights.element != Element::Integer;
}

/// Either of those two.
constexpr bool is_narrow_float(Scheme scheme) { return has_groups(scheme) || is_half(scheme); }

/// Whether its activations' ranges come from samples.
constexpr bool is_calibrated(Scheme scheme) {
  return definition_of(scheme).activations.range == RangeSource::Calibrated;
}

constexpr bool finds_range_each_run(Scheme scheme) {
  return definition_of(scheme).activations.range == RangeSource::EachRun;
}

constexpr bool forms_regions(Scheme scheme) { return definition_of(scheme).forms_regions; }

/// The width of the activations that it multiplies.
constexpr int scheme_bits(Scheme scheme) { return definition_of(scheme).activations.bits; }

/// Whether it multiplies integers of that width.
constexpr bool multiplies_integers(Scheme scheme, int bits) {
  return is_integer(scheme) && scheme_bits(scheme) == bits;
}

/// The one that multiplies 8-bit activations whose range comes from there.
constexpr Scheme scheme_of_bytes(RangeSource range) {
  return std::ranges::find_if(kSchemeList,
                              [&](const auto& entry) {
                                return multiplies_integers(entry.first, 8) &&
                                       entry.second.activations.range == range;
                              })
      ->first;
}

/// The largest magnitude of a quantised weight that has so many bits.
constexpr int max_quantized_weight(int bits) { return (1 << (bits - 1)) - 1; }

/// The same for a quantised scheme's widest weights.
constexpr int max_quantized_weight(Scheme scheme) {
  return max_quantized_weight(definition_of(scheme).used_weight_bits);
}

/// The first scheme with the same arithmetic, whose kernels, costs and tuning records it shares.
constexpr Scheme kernel_scheme(Scheme scheme) {
  if (!is_integer(scheme)) return kOriginalScheme;
  const SchemeDefinition& own = definition_of(scheme);
  return std::ranges::find_if(kSchemeList,
                              [&](const auto& entry) {
                                const SchemeDefinition& other = entry.second;
                                return other.activations.element == own.activations.element &&
                                       other.activations.bits == own.activations.bits &&
                                       other.weights.bits == own.weights.bits;
                              })
      ->first;
}

namespace detail {

template <bool (*Wanted)(Scheme)>
consteval auto scheme_names() {
  constexpr size_t kCount =
      std::ranges::count_if(kSchemeList, Wanted, &decltype(kSchemeList)::value_type::first);
  EnumNames<Scheme, kCount> names{"scheme", {}};
  size_t next = 0;
  for (const auto& [scheme, definition] : kSchemeList) {
    if (Wanted(scheme)) names.entries[next++] = {scheme, definition.name};
  }
  return names;
}

constexpr bool is_any(Scheme /*scheme*/) { return true; }
constexpr bool has_own_kernels(Scheme scheme) { return kernel_scheme(scheme) == scheme; }

}  // namespace detail

inline constexpr auto kSchemeNames = detail::scheme_names<detail::is_any>();
inline constexpr auto kKernelSchemes = detail::scheme_names<detail::has_own_kernels>();

inline std::map<Scheme, double> default_priorities() {
  std::map<Scheme, double> priorities;
  for (const auto& [scheme, definition] : kSchemeList) priorities[scheme] = definition.priority;
  return priorities;
}

}  // namespace assay
