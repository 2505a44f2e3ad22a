#include "engine/skeleton/token_feed.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "assay/skeleton/sequence_options.h"
#include "engine/skeleton/input_layouts.h"
#include "engine/skeleton/kv_cache.h"

namespace assay {
namespace {

// Hugging Face's names, and those of the first BERT.
constexpr auto kTokenInputNames = std::to_array<std::pair<std::string_view, TokenRole>>({
    {"input_ids", TokenRole::Ids},
    {"attention_mask", TokenRole::Mask},
    {"input_mask", TokenRole::Mask},
    {"token_type_ids", TokenRole::Types},
    {"segment_ids", TokenRole::Types},
    {"position_ids", TokenRole::Positions},
    {"cache_position", TokenRole::Positions},
    {"use_cache_branch", TokenRole::UsesCache},
});

using TokenRoles = std::vector<std::optional<TokenRole>>;

// One for each input. With no "input_ids", the first other input of wide integers has the ids.
TokenRoles token_roles(const Graph& graph) {
  const std::vector<CachePair> pairs = cache_pairs(graph);
  TokenRoles roles;
  for (const GraphInput& input : graph.inputs) {
    std::optional<TokenRole>& role = roles.emplace_back();
    for (const auto& [name, named_role] : kTokenInputNames) {
      if (name == graph.values[input.value].name) role = named_role;
    }
    if (std::ranges::count(pairs, input.value, &CachePair::past) > 0) role = TokenRole::Cache;
  }
  for (size_t i = 0; i < roles.size() && std::ranges::count(roles, TokenRole::Ids) == 0; ++i) {
    const DType dtype = graph.inputs[i].dtype;
    if (!roles[i] && (dtype == DType::Int64 || dtype == DType::Int32)) roles[i] = TokenRole::Ids;
  }
  return roles;
}

// The last open axis counts tokens, and one before it is the batch.
Shape empty_cache_shape(const GraphInput& input) {
  Shape shape;
  std::vector<size_t> open;
  for (const Dimension& axis : input.dimensions.value_or(std::vector<Dimension>())) {
    if (!axis.size) open.push_back(shape.size());
    shape.push_back(axis.size.value_or(1));
  }
  if (open.empty() || open.size() > 2 || open.back() == 0) {
    refuse("is {}, and Assay makes a cache only if just its length and its batch are open",
           input.format_dimensions());
  }
  shape[open.back()] = 0;
  return shape;
}

Shape one_token_shape(const GraphInput& input, TokenRole role) {
  if (!input.dimensions) return Shape(role == TokenRole::UsesCache ? 1 : 2, 1);
  const std::vector<Dimension>& axes = *input.dimensions;
  const bool is_row = axes.size() == 1 || (axes.size() == 2 && axes[0].size.value_or(1) == 1);
  const bool is_switch = axes.empty() && role == TokenRole::UsesCache;
  if (!is_row && !is_switch) {
    refuse("is {}, which is not one row of tokens", input.format_dimensions());
  }
  Shape ones(axes.size(), 1);
  return ones;
}

}  // namespace

TokenFeed::TokenFeed(const Graph& graph, int64_t pad_id) : pad_id_(pad_id) {
  const TokenRoles roles = token_roles(graph);
  if (std::ranges::count(roles, TokenRole::Ids) == 0) {
    refuse("the model takes {}, and no tokens such as \"input_ids\"", quoted_input_names(graph));
  }
  const bool has_cache = std::ranges::count(roles, TokenRole::Cache) > 0;
  for (size_t i = 0; i < roles.size(); ++i) {
    const GraphInput& input = graph.inputs[i];
    const std::optional<TokenRole> role = roles[i];
    try {
      if (!role) refuse("does not follow from tokens");
      ports_.push_back(
          {*role, input.dtype,
           role == TokenRole::Cache ? empty_cache_shape(input) : one_token_shape(input, *role)});
      if (role != TokenRole::Ids || !input.dimensions) continue;
      fixed_length_ = input.dimensions->back().size;
      const int64_t length = fixed_length_.value_or(1);
      if (length < 1 || length > (has_cache ? 1 : kMostTokens)) {
        refuse("is fixed at {} tokens{}", length, has_cache ? ", beside a cache" : "");
      }
    } catch (const InputError& error) {
      refuse("the model's \"{}\" {}: give arrays for all its inputs",
             graph.values[input.value].name, error.what());
    }
  }
}

bool TokenFeed::takes(TokenRole role) const {
  return std::ranges::count(ports_, role, &Port::role) > 0;
}

std::vector<Tensor> TokenFeed::inputs_of(const Tokens& tokens, int64_t begin, int64_t end,
                                         std::span<const Tensor> cache) const {
  const int64_t length = fixed_length_.value_or(end - begin);
  std::vector<Tensor> inputs;
  size_t caches = 0;
  for (const Port& port : ports_) {
    std::vector<int64_t> row;
    switch (port.role) {
      case TokenRole::Cache:
        inputs.push_back(cache.empty() ? Tensor(port.dtype, port.shape)
                                       : cache[caches++].cast(port.dtype));
        continue;
      case TokenRole::Ids:
        row.assign(tokens.ids.begin() + begin, tokens.ids.begin() + end);
        row.resize(length, pad_id_);
        break;
      case TokenRole::Types:
        row.assign(tokens.types.begin() + begin, tokens.types.begin() + end);
        row.resize(length);
        break;
      case TokenRole::Mask:  // It covers the cache too.
        row.assign(end, 1);
        row.resize(begin + length);
        break;
      case TokenRole::Positions:
        row.resize(length);
        std::iota(row.begin(), row.end(), begin);
        break;
      case TokenRole::UsesCache:
        row.push_back(cache.empty() ? 0 : 1);
        break;
    }
    Shape shape = port.shape;
    if (!shape.empty()) shape.back() = std::ssize(row);
    inputs.push_back(Tensor::from_values(row).cast(port.dtype).reshape(shape));
  }
  return inputs;
}

std::optional<Graph> inputs_without_cache(const Graph& graph, const std::set<std::string>& arrays) {
  const TokenRoles roles = token_roles(graph);
  if (std::ranges::count(roles, TokenRole::Cache) == 0) return std::nullopt;
  if (std::ranges::count(roles, TokenRole::Ids) == 0) return std::nullopt;
  Graph given;
  for (size_t i = 0; i < roles.size(); ++i) {
    const std::string& name = graph.values[graph.inputs[i].value].name;
    const bool has_ids = roles[i] == TokenRole::Ids;
    if (!has_ids && !arrays.contains(name)) continue;
    if (roles[i] == TokenRole::Cache) return std::nullopt;
    GraphInput input{given.add_value(name), graph.inputs[i].dtype};
    if (roles[i] && roles[i] != TokenRole::UsesCache) input.dimensions.emplace(2);
    given.inputs.insert(has_ids ? given.inputs.begin() : given.inputs.end(), std::move(input));
  }
  return given;
}

std::vector<Tokens> token_rows(const Graph& without_cache, std::span<const Tensor> sample) {
  const TokenRoles roles = token_roles(without_cache);
  const Tensor& all_ids = sample.front();
  const auto values_of = [&](TokenRole role, int64_t usual) {
    const auto at = static_cast<size_t>(std::ranges::find(roles, role) - roles.begin());
    if (at == roles.size()) return std::vector<int64_t>(all_ids.size(), usual);
    if (sample[at].shape() != all_ids.shape()) {
      refuse("\"{}\" is {}, and with no cache it must be {}, as the tokens are",
             without_cache.values[without_cache.inputs[at].value].name,
             format_shape(sample[at].shape()), format_shape(all_ids.shape()));
    }
    return sample[at].to_vector<int64_t>();
  };
  const std::vector<int64_t> ids = all_ids.to_vector<int64_t>();
  const std::vector<int64_t> mask = values_of(TokenRole::Mask, 1);
  const std::vector<int64_t> types = values_of(TokenRole::Types, 0);
  if (ids.empty()) refuse("it has no tokens");
  std::vector<Tokens> rows(all_ids.shape()[0]);
  for (size_t i = 0; i < ids.size(); ++i) {
    if (mask[i] == 0) continue;
    Tokens& row = rows[i / all_ids.shape()[1]];
    row.ids.push_back(ids[i]);
    row.types.push_back(types[i]);
  }
  if (std::ranges::any_of(rows, [](const Tokens& row) { return row.ids.empty(); })) {
    refuse("its mask leaves a row with no tokens");
  }
  return rows;
}

}  // namespace assay
