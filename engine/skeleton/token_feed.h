#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "assay/graph/graph.h"
#include "engine/formats/tokenizer.h"

namespace assay {

/// What an input of a language model takes. It is known by the names that exporters give.
enum class TokenRole { Ids, Mask, Types, Positions, UsesCache, Cache };

/// Turns tokens into all the inputs of a language model.
class TokenFeed {
 public:
  /// Throws InputError if the model has an input that does not follow from tokens.
  explicit TokenFeed(const Graph& graph, int64_t pad_id = 0);

  bool takes(TokenRole role) const;
  /// How many tokens each run takes, if the model fixes that. With a cache, it can only be 1.
  std::optional<int64_t> fixed_length() const { return fixed_length_; }

  /// For the tokens from `begin` to `end`, padded to any fixed length. `cache` is what the model
  /// gave for those before, in the order of cache_pairs(), and is empty if there are none.
  std::vector<Tensor> inputs_of(const Tokens& tokens, int64_t begin, int64_t end,
                                std::span<const Tensor> cache = {}) const;

 private:
  struct Port {
    TokenRole role;
    DType dtype;
    Shape shape;  // Of the empty cache; otherwise all ones.
  };

  std::vector<Port> ports_;
  std::optional<int64_t> fixed_length_;
  int64_t pad_id_;
};

/// If the model takes tokens and a cache, and arrays of these names leave the cache out: a graph
/// of only the inputs that they do give, at any length, with the ids first.
std::optional<Graph> inputs_without_cache(const Graph& graph, const std::set<std::string>& arrays);

/// Each row of a sample of that graph, without its padding. Throws InputError.
std::vector<Tokens> token_rows(const Graph& without_cache, std::span<const Tensor> sample);

}  // namespace assay
