#include "engine/skeleton/decoder_pieces.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "assay/rewrites/rewrites.h"
#include "engine/ops/axes.h"
#include "engine/skeleton/kv_cache.h"
#include "engine/skeleton/stage.h"

namespace assay {
namespace {

// Shapes, axes and scales are this short. Longer constants are weights or data.
constexpr int64_t kMostSettingElements = 64;

// How a value differs between two steps.
struct Change {
  DType dtype = DType::Float32;
  int rank = 0;
  bool of_shape = false;
  bool of_constant = false;
  bool is_small_constant = false;
  bool is_sequence = false;

  // Floats that change, such as the sines of a position, can be data. Integers may be a shape.
  bool needs_compiling() const { return of_shape || (of_constant && !is_floating(dtype)); }
  bool is_setting() const {
    return is_small_constant && !of_shape && (!of_constant || needs_compiling());
  }
};

Change change_between(const Operand& now, const Operand& next) {
  const bool are_constant = now.is_constant() && next.is_constant();
  const bool of_shape = now.shape() != next.shape();
  return {now.dtype(),
          now.rank(),
          of_shape,
          are_constant && !of_shape && now.constant().raw() != next.constant().raw() &&
              elements_key(now.constant()) != elements_key(next.constant()),
          are_constant && now.size() <= kMostSettingElements,
          now.items != nullptr};
}

// The cache comes back, and an input with an element for each of its tokens grows with it. Empty if
// the cache has not grown.
std::vector<Layout> layouts_of_next_step(const Graph& graph, const Operands& now) {
  std::map<ValueId, Shape> caches;
  std::map<int64_t, int64_t> next_lengths;
  for (const auto& [past, present] : cache_pairs(graph)) {
    const Shape& grown = caches[past] = now[present].shape();
    const auto [before, after] = std::ranges::mismatch(now[past].shape(), grown);
    if (before != now[past].shape().end() && after != grown.end())
      next_lengths[*after] = *after + (*after - *before);
  }
  if (next_lengths.empty()) return {};
  std::vector<Layout> layouts;
  for (const GraphInput& input : graph.inputs) {
    Shape shape = now[input.value].shape();
    if (caches.contains(input.value)) {
      shape = caches[input.value];
    } else if (!shape.empty() && next_lengths.contains(shape.back()) &&
               !(input.dimensions && input.dimensions->back().size)) {
      shape.back() = next_lengths[shape.back()];
    }
    layouts.emplace_back(input.dtype, std::move(shape));
  }
  return layouts;
}

// By value.
std::optional<std::vector<Change>> changes_in_a_step(const Graph& graph,
                                                     std::span<const Layout> inputs) {
  const StageSource source(graph, std::make_shared<WeightStore>(), {}, false);
  const std::optional<Operands> now = trial_operands(source, inputs);
  if (!now) return std::nullopt;
  const std::vector<Layout> later = layouts_of_next_step(graph, *now);
  if (later.empty()) return std::nullopt;
  std::optional<Operands> next;
  try {
    next = trial_operands(source, later);
  } catch (const InputError&) {
    return std::nullopt;
  }
  if (!next) return std::nullopt;
  std::vector<Change> changes(graph.values.size());
  std::ranges::transform(*now, std::span(*next).first(changes.size()), changes.begin(),
                         change_between);
  return changes;
}

std::optional<CacheAppend> append_in(const Node& node, std::span<const CachePair> pairs,
                                     std::span<const Change> changes) {
  if (node.op != "Concat" || node.inputs.size() != 2) return std::nullopt;
  const auto pair = std::ranges::find(pairs, node.outputs[0], &CachePair::present);
  if (pair == pairs.end() || pair->past != node.inputs[0]) return std::nullopt;
  return CacheAppend{
      static_cast<size_t>(pair - pairs.begin()), pair->past, node.inputs[1], pair->present,
      resolve_axis(node.attributes.require<int64_t>("axis"), changes[pair->past].rank)};
}

// Gives each node to the last piece that it can be in, so that what only one layer needs stays with
// that layer, and layers come out alike. Pieces that depend on the length alternate with others.
std::vector<DecoderPiece> deal_nodes(const Graph& graph, std::span<const Change> changes) {
  const std::vector<CachePair> pairs = cache_pairs(graph);
  const auto is_changed = [&](ValueId value) {
    return value != kNoValue && changes[value].needs_compiling();
  };
  std::vector<DecoderPiece> pieces;                    // From the last to the first, for now.
  std::vector<size_t> needed_by(graph.values.size());  // The piece that first reads each value.
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const std::vector<ValueId> reads = node->reads();
    const std::optional<CacheAppend> append = append_in(*node, pairs, changes);
    const bool depends = !append && (std::ranges::any_of(reads, is_changed) ||
                                     std::ranges::any_of(node->outputs, is_changed));
    size_t place = 0;
    for (const ValueId value : node->outputs) {
      if (value != kNoValue) place = std::max(place, needed_by[value]);
    }
    // An append follows its piece's nodes, so none of those may read it.
    if (append) ++place;
    if ((place % 2 == 1) != depends) ++place;
    pieces.resize(std::max(pieces.size(), place + 1));
    pieces[place].depends_on_length = depends;
    if (append) {
      pieces[place].appends.insert(pieces[place].appends.begin(), *append);
    } else {
      pieces[place].graph.nodes.push_back(*node);
    }
    for (const ValueId value : reads) needed_by[value] = std::max(needed_by[value], place);
  }
  std::ranges::reverse(pieces);
  for (DecoderPiece& piece : pieces) std::ranges::reverse(piece.graph.nodes);
  return pieces;
}

// Gives the piece's graph values of its own, numbered in the order in which its nodes mention them.
// `is_shared` marks what is read outside the piece that makes it.
void close_piece(DecoderPiece& piece, const Graph& whole, std::span<const Change> changes,
                 const std::vector<bool>& is_shared) {
  Graph& graph = piece.graph;
  std::vector<ValueId> outer_ids;
  std::unordered_map<ValueId, ValueId> inner_ids;
  renumber_values(graph.nodes, [&](ValueId value) {
    const auto [entry, is_new] = inner_ids.emplace(value, outer_ids.size());
    if (is_new) {
      outer_ids.push_back(value);
      graph.values.push_back(whole.values[value]);
    }
    return entry->second;
  });
  const std::vector<bool> made = values_made_in(graph);
  for (ValueId inner = 0; inner < std::ssize(made); ++inner) {
    const ValueId value = outer_ids[inner];
    if (made[inner] && is_shared[value]) {
      piece.writes.push_back(value);
      graph.outputs.push_back(inner);
    } else if (!made[inner] && graph.constant(inner) == nullptr) {
      (changes[value].is_setting() ? piece.settings : piece.reads).push_back(value);
    }
  }
  for (const std::vector<ValueId>* values : {&piece.reads, &piece.settings}) {
    for (const ValueId value : *values)
      graph.inputs.push_back({inner_ids[value], changes[value].dtype});
  }
}

std::vector<bool> values_shared_by(std::span<const DecoderPiece> pieces, const Graph& whole) {
  std::vector<bool> is_shared(whole.values.size());
  std::vector<const DecoderPiece*> makers(whole.values.size());
  for (const ValueId value : whole.outputs) is_shared[value] = true;
  for (const DecoderPiece& piece : pieces) {
    for (const Node& node : piece.graph.nodes) {
      for (const ValueId value : node.reads()) {
        if (makers[value] != &piece) is_shared[value] = true;
      }
      for (const ValueId value : node.outputs) {
        if (value != kNoValue) makers[value] = &piece;
      }
    }
    for (const CacheAppend& append : piece.appends) is_shared[append.fresh] = true;
  }
  return is_shared;
}

std::string constant_key(const Tensor& constant) {
  const std::string elements = constant.size() > kMostSettingElements
                                   ? fmt::format("{}", fmt::ptr(constant.raw()))
                                   : elements_key(constant);
  return fmt::format("{} [{}] {}:{}", format_layout(constant.layout()),
                     fmt::join(constant.layout().strides(), ","), elements.size(), elements);
}

// Equal only for pieces that compute the same. Names do not count.
std::string form_key(const DecoderPiece& piece) {
  const Graph& graph = piece.graph;
  std::string key = fmt::format("{} {};", piece.reads.size(), fmt::join(graph.outputs, ","));
  for (const GraphInput& input : graph.inputs)
    key += fmt::format("{} {};", input.value, kDTypeNames.name(input.dtype));
  for (const Value& value : graph.values)
    key += value.constant ? constant_key(*value.constant) : ";";
  for (const Node& node : graph.nodes) {
    const bool is_plain = node.plan == NodePlan{.algorithm = node.plan.algorithm} &&
                          node.subgraphs.empty() && !node.foreign &&
                          node.activation.kind == Activation::Kind::Identity;
    key += fmt::format("{} {} {}({})({})", is_plain ? -1 : node.id,
                       fmt::underlying(node.plan.algorithm), node.op, fmt::join(node.inputs, ","),
                       fmt::join(node.outputs, ","));
    for (const auto& [name, attribute] : node.attributes.entries) {
      const auto* text = std::get_if<std::string>(&attribute);
      key += fmt::format("{}={};", name,
                         text != nullptr ? *text : constant_key(attribute_as_tensor(attribute)));
    }
  }
  return key;
}

}  // namespace

std::vector<DecoderPiece> cut_decoder(const Graph& planned, std::span<const Layout> inputs) {
  const std::optional<std::vector<Change>> changes = changes_in_a_step(planned, inputs);
  if (!changes) return {};
  std::vector<DecoderPiece> pieces = deal_nodes(planned, *changes);
  const std::vector<bool> is_shared = values_shared_by(pieces, planned);
  for (size_t value = 0; value < is_shared.size(); ++value) {
    if (is_shared[value] && (*changes)[value].is_sequence) return {};
  }
  std::map<std::string, size_t> forms;
  for (size_t index = 0; index < pieces.size(); ++index) {
    close_piece(pieces[index], planned, *changes, is_shared);
    pieces[index].form = forms.emplace(form_key(pieces[index]), index).first->second;
  }
  return pieces;
}

}  // namespace assay
