#include "engine/skeleton/decoder.h"

#include <algorithm>
#include <unordered_map>

#include "engine/core/thread_team.h"
#include "engine/core/transformed.h"
#include "engine/ops/program_builder.h"
#include "engine/skeleton/stage.h"
#include "engine/tensor/strided_copy.h"

namespace assay {
namespace {

// Of one piece. Each of the sequences that are under way needs its latest length.
constexpr size_t kSkeletonsOfAPiece = 64;
// A cut may fail by chance, as where an encoder's mask is just as long as the cache.
constexpr int kMostFailedCuts = 4;

void add_numbers(std::string& key, const Shape& numbers) {
  key += static_cast<char>(numbers.size());
  key.append(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(int64_t));
}

std::string skeleton_key(std::span<const Tensor> reads, std::span<const Tensor> settings) {
  std::string key;
  for (const Tensor& read : reads) {
    add_numbers(key, read.shape());
    add_numbers(key, read.layout().strides());
  }
  for (const Tensor& setting : settings) {
    add_numbers(key, setting.shape());
    key += setting.bytes();
  }
  return key;
}

void copy_into(const Tensor& source, Tensor target, int threads) {
  if (source.size() == 0) return;
  StridedCopy(source.layout(), target.layout(), threads).run(source.raw(), target.raw());
}

// `past` and then `fresh`, at the start of `room` if there is one.
Tensor appended(const Tensor& past, const Tensor& fresh, int axis, Tensor* room, int threads) {
  Shape shape = past.shape();
  const int64_t length = shape[axis];
  const int64_t added = fresh.shape()[axis];
  shape[axis] = length + added;
  const bool is_in_place = room != nullptr && room->raw() == past.raw() &&
                           room->rank() == past.rank() && room->shape()[axis] >= shape[axis] &&
                           room->slice(axis, 0, length).layout() == past.layout();
  Tensor present;
  if (is_in_place) {
    present = room->slice(axis, 0, length + added);
  } else {
    // Doubling keeps the copies rare, and memory that is never touched costs nothing.
    if (room != nullptr) shape[axis] *= 2;
    const Tensor memory(past.dtype(), shape);
    if (room != nullptr) *room = memory;
    present = memory.slice(axis, 0, length + added);
    copy_into(past, present.slice(axis, 0, length), threads);
  }
  copy_into(fresh, present.slice(axis, length, added), threads);
  return present;
}

void require_joinable(const Tensor& past, const Tensor& fresh, int axis, const std::string& name) {
  bool fits = past.rank() == fresh.rank() && axis < past.rank();
  for (int other = 0; fits && other < past.rank(); ++other)
    fits = other == axis || past.shape()[other] == fresh.shape()[other];
  if (fits) return;
  refuse("\"{}\" is {}, and {} cannot be added to it along axis {}", name,
         format_layout(past.layout()), format_layout(fresh.layout()), axis);
}

}  // namespace

Decoder::Decoder(const SkeletonCompiler& compiler, const CompileOptions& options,
                 WholeRun run_whole)
    : compiler_(compiler.with_shared_workspaces()),
      graph_(compiler.planned_graph(options.plan)),
      options_{options.target, {}, options.stage_limit, options.links_layers},
      run_whole_(std::move(run_whole)),
      pairs_(cache_pairs(graph_)) {}

bool Decoder::has_past(std::span<const Tensor> inputs) const {
  if (inputs.size() != graph_.inputs.size()) return false;
  return std::ranges::all_of(pairs_, [&](const CachePair& pair) {
    const auto input = std::ranges::find(graph_.inputs, pair.past, &GraphInput::value);
    return inputs[input - graph_.inputs.begin()].size() > 0;
  });
}

bool Decoder::try_to_cut(std::span<const Layout> inputs) {
  const std::scoped_lock lock(cut_mutex_);
  if (!pieces_.empty() || failed_cuts_ == kMostFailedCuts) return !pieces_.empty();
  pieces_ = cut_decoder(graph_, inputs);
  if (pieces_.empty()) {
    ++failed_cuts_;
    return false;
  }
  last_readers_.resize(graph_.values.size());
  for (size_t index = 0; index < pieces_.size(); ++index) {
    const DecoderPiece& piece = pieces_[index];
    skeletons_.push_back(std::make_unique<Skeletons>(CacheLimit{.entries = kSkeletonsOfAPiece}));
    for (const ValueId value : piece.reads) last_readers_[value] = index;
    for (const ValueId value : piece.settings) last_readers_[value] = SIZE_MAX;
    for (const CacheAppend& append : piece.appends)
      last_readers_[append.past] = last_readers_[append.fresh] = SIZE_MAX;
  }
  for (const ValueId value : graph_.outputs) last_readers_[value] = SIZE_MAX;
  return true;
}

Skeleton Decoder::compile(const DecoderPiece& piece, std::span<const Tensor> reads,
                          std::span<const Tensor> settings) const {
  Graph graph = piece.graph;
  for (size_t index = 0; index < settings.size(); ++index) {
    graph.values[graph.inputs[reads.size() + index].value].constant = settings[index];
  }
  graph.inputs.resize(reads.size());
  return compiler_.for_variant(std::move(graph)).compile(layouts_of(reads), options_);
}

std::vector<Tensor> Decoder::run(std::span<const Tensor> inputs, std::span<Tensor> rooms) {
  if (!has_past(inputs)) return run_whole_(inputs);
  const std::vector<Layout> layouts = layouts_of(inputs);
  require_fitting_inputs(graph_, layouts);
  if (!try_to_cut(layouts)) return run_whole_(inputs);

  std::unordered_map<ValueId, Tensor> values;
  for (size_t index = 0; index < inputs.size(); ++index)
    values.emplace(graph_.inputs[index].value, inputs[index]);
  const auto value_of = [&](ValueId value) -> const Tensor& {
    const Tensor* constant = graph_.constant(value);
    return constant != nullptr ? *constant : values.at(value);
  };
  const ThreadTeam team(options_.target.threads);
  bool has_compiled = false;
  for (size_t index = 0; index < pieces_.size(); ++index) {
    const DecoderPiece& piece = pieces_[index];
    const std::vector<Tensor> reads = transformed(piece.reads, value_of);
    const std::vector<Tensor> settings = transformed(piece.settings, value_of);
    const auto skeleton = skeletons_[piece.form]->get_or_build(skeleton_key(reads, settings), [&] {
      has_compiled |= !piece.depends_on_length;
      return compile(piece, reads, settings);
    });
    std::vector<Tensor> writes = skeleton->run(reads);
    for (size_t at = 0; at < writes.size(); ++at)
      values.emplace(piece.writes[at], std::move(writes[at]));
    for (const auto& [pair, past, fresh, present, axis] : piece.appends) {
      require_joinable(value_of(past), value_of(fresh), axis, graph_.values[past].name);
      values.emplace(present,
                     appended(value_of(past), value_of(fresh), axis,
                              rooms.empty() ? nullptr : &rooms[pair], options_.target.threads));
    }
    for (const ValueId value : piece.reads) {
      if (last_readers_[value] == index) values.erase(value);
    }
  }
  compile_count_ += has_compiled ? 1 : 0;

  // What the caller or the graph holds already, or an earlier output has, is copied.
  std::vector<bool> is_held(graph_.values.size());
  for (const GraphInput& input : graph_.inputs) is_held[input.value] = true;
  return transformed(graph_.outputs, [&](ValueId value) {
    const bool is_copied = is_held[value] || graph_.constant(value) != nullptr;
    is_held[value] = true;
    return is_copied ? value_of(value).clone() : value_of(value);
  });
}

}  // namespace assay
