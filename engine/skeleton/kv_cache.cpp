#include "engine/skeleton/kv_cache.h"

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace assay {
namespace {

// What follows `word` in a name such as "past_key_values.0.key". Exporters put "_key_values" on
// either side, both or neither.
std::optional<std::string_view> cache_part(std::string_view name, std::string_view word) {
  constexpr std::string_view kFiller = "_key_values";
  if (!name.starts_with(word)) return std::nullopt;
  name.remove_prefix(word.size());
  if (name.starts_with(kFiller)) name.remove_prefix(kFiller.size());
  return name;
}

}  // namespace

std::vector<CachePair> cache_pairs(const Graph& graph) {
  std::map<std::string_view, ValueId> presents;
  for (const ValueId output : graph.outputs) {
    if (const auto part = cache_part(graph.values[output].name, "present")) {
      presents.emplace(*part, output);
    }
  }
  std::vector<CachePair> pairs;
  for (const GraphInput& input : graph.inputs) {
    const auto part = cache_part(graph.values[input.value].name, "past");
    const auto present = part ? presents.find(*part) : presents.end();
    if (present != presents.end()) pairs.push_back({input.value, present->second});
  }
  return pairs;
}

}  // namespace assay
