#pragma once

#include <optional>
#include <span>
#include <vector>

#include "assay/graph/graph.h"

namespace assay {

/// A Concat that adds the new tokens to one tensor of a key-value cache.
struct CacheAppend {
  size_t pair;  ///< In the order of cache_pairs().
  ValueId past;
  ValueId fresh;
  ValueId present;
  int axis;
};

/// Some of a decoder's nodes. Its lists name values of the whole graph.
struct DecoderPiece {
  /// Its inputs are `reads` and then `settings`, and its outputs `writes`.
  Graph graph{};
  std::vector<ValueId> reads{};
  /// Small tensors that follow from shapes, and that it is compiled with as constants.
  std::vector<ValueId> settings{};
  std::vector<ValueId> writes{};
  std::vector<CacheAppend> appends{};  ///< They come after its nodes.
  /// The first piece that does the same to its inputs, as the attention of another layer does.
  size_t form = 0;
  bool depends_on_length = false;
};

/// Cuts a decoder so that each piece either depends on the length of the cache or does not. It
/// finds which by lowering the graph for `inputs` and for the step after. That is only a guess
/// about other inputs, but the pieces compute the graph's outputs for any.
///
/// Returns none if the graph has stages, if its cache does not grow, or if it does not take that
/// back with a longer mask. Throws InputError if it does not take `inputs`.
std::vector<DecoderPiece> cut_decoder(const Graph& planned, std::span<const Layout> inputs);

}  // namespace assay
