#include "engine/skeleton/padding.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "assay/rewrites/rewrites.h"
#include "engine/core/transformed.h"
#include "engine/skeleton/sample_runner.h"

namespace assay {
namespace {

using Mask = Padding::Mask;

// In an encoder-decoder, a mask goes with the inputs that are named for the same side.
std::string_view side_named_in(std::string_view name) {
  for (const std::string_view side : {"decoder", "encoder"}) {
    if (name.find(side) != std::string_view::npos) return side;
  }
  return {};
}

// The inputs that the mask at `place` speaks of: [texts, tokens] integers, or a vector for each.
std::vector<size_t> inputs_under_mask(const Graph& graph, size_t place,
                                      std::span<const Layout> layouts, bool has_cache) {
  const auto side_of = [&](size_t at) {
    return side_named_in(graph.values[graph.inputs[at].value].name);
  };
  const Layout& mask = layouts[place];
  std::vector<size_t> found;
  for (size_t at = 0; at < layouts.size() && mask.rank() == 2; ++at) {
    const Layout& own = layouts[at];
    if (is_mask_input(graph, graph.inputs[at]) || side_of(at) != side_of(place) ||
        own.rank() != (is_floating(own.dtype()) ? 3 : 2) || own.extent(0) != mask.extent(0)) {
      continue;
    }
    const int64_t tokens = own.extent(1);
    if (found.empty() ? tokens == mask.extent(1) || (has_cache && tokens < mask.extent(1))
                      : tokens == layouts[found[0]].extent(1)) {
      found.push_back(at);
    }
  }
  return found;
}

Mask read_mask(const Tensor& input, int64_t tokens) {
  const std::vector<int64_t> flags = input.to_vector<int64_t>();
  const auto real = std::ranges::count(flags, 1);
  const auto padded = std::ranges::count(flags, 0);
  // With no real token, it is more likely a mask that marks the padding.
  if (real == 0 || padded == 0 || real + padded != std::ssize(flags)) return {};
  return {input.shape()[0], input.shape()[1], tokens, {flags.begin(), flags.end()}};
}

// Puts under each padded position some real token that differs. Returns whether there was any.
bool replace_padding(Tensor& input, const Mask& mask) {
  input = input.clone();
  const int64_t count = mask.texts * mask.tokens;
  const auto is_real = [&](int64_t at) {
    return mask.is_real[(at / mask.tokens + 1) * mask.length - mask.tokens + at % mask.tokens];
  };
  const auto token = [&](int64_t at) {
    const int64_t bytes = input.layout().bytes() / count;
    return std::span(input.raw() + at * bytes, bytes);
  };
  bool has_changed = false;
  for (int64_t padded = 0; padded < count; ++padded) {
    for (int64_t real = 0; real < count && !is_real(padded); ++real) {
      if (!is_real(real) || std::ranges::equal(token(real), token(padded))) continue;
      std::ranges::copy(token(real), token(padded).begin());
      has_changed = true;
      break;
    }
  }
  return has_changed;
}

// Empty if that axis is not as long as the tokens are, with or without those in a cache.
std::optional<Tensor> real_positions(const Tensor& tensor, int axis, const Mask& mask) {
  if (axis >= tensor.rank() || tensor.size() == 0) return std::nullopt;
  // Texts lie along the first axis, or else end to end.
  const bool has_texts_apart = axis > 0 && tensor.shape()[0] == mask.texts;
  const int64_t joined = has_texts_apart ? 1 : mask.texts;
  const int64_t length = tensor.shape()[axis] / joined;
  if (length * joined != tensor.shape()[axis] || (length != mask.tokens && length != mask.length))
    return std::nullopt;

  std::vector<Tensor> runs;
  Shape shape = tensor.shape();
  if (has_texts_apart) shape[0] = 1;
  shape[axis] = 0;
  for (int64_t text = 0; text < mask.texts; ++text) {
    const Tensor own =
        has_texts_apart ? tensor.slice(0, text, 1) : tensor.slice(axis, text * length, length);
    const auto end = mask.is_real.begin() + (text + 1) * mask.length;
    const auto begin = end - length;
    for (auto first = std::find(begin, end, true); first != end;) {
      const auto last = std::find(first, end, false);
      runs.push_back(own.slice(axis, first - begin, last - first));
      shape[axis] += last - first;
      first = std::find(last, end, true);
    }
  }
  // As most often, which then needs no copy.
  if (runs.size() == 1) return runs[0].contiguous();
  Tensor kept(tensor.dtype(), shape);
  int64_t filled = 0;
  for (const Tensor& run : runs) {
    kept.slice(axis, filled, run.shape()[axis]).assign(run);
    filled += run.shape()[axis];
  }
  return kept;
}

bool are_identical(const Tensor& one, const Tensor& other) {
  return one.shape() == other.shape() && one.bytes() == other.bytes();
}

// The axis on which two tensors that differ do so only at padded positions.
std::optional<int> axis_of_tokens(const Tensor& one, const Tensor& other, const Mask& mask) {
  for (int axis = 0; axis < one.rank() && one.shape() == other.shape(); ++axis) {
    const std::optional<Tensor> real = real_positions(one, axis, mask);
    const std::optional<Tensor> other_real = real_positions(other, axis, mask);
    if (real && other_real && are_identical(*real, *other_real)) return axis;
  }
  return std::nullopt;
}

// One sample, with two different things under its padding.
struct PaddingProbe {
  size_t sample = 0;
  std::vector<Tensor> given;
  std::vector<Tensor> replaced;
};

std::map<ValueId, int> probe_axes(const SkeletonCompiler& model, std::span<const ValueId> values,
                                  const PaddingProbe& probe, const Mask& mask,
                                  const Target& target) {
  std::vector<ValueId> watched = model.graph().outputs;
  for (const ValueId value : values) {
    if (std::ranges::count(watched, value) == 0) watched.push_back(value);
  }
  SampleRunner runner(model.for_variant(cut(model.graph(), watched)), {}, target);
  const std::vector<Tensor> before = runner.run(probe.given);
  const std::vector<Tensor> after = runner.run(probe.replaced);
  std::map<ValueId, int> axes;
  for (size_t at = 0; at < watched.size(); ++at) {
    if (are_identical(before[at], after[at])) continue;
    if (const std::optional<int> axis = axis_of_tokens(before[at], after[at], mask)) {
      axes[watched[at]] = *axis;
    } else if (at < model.graph().outputs.size()) {
      return {};
    }
  }
  return axes;
}

}  // namespace

bool is_mask_input(const Graph& graph, const GraphInput& input) {
  return graph.values[input.value].name.find("mask") != std::string::npos;
}

Padding::Padding(const SkeletonCompiler& model, std::span<const ValueId> values,
                 std::span<const Sample> samples, const Target& target, const Monitor& monitor) {
  const Graph& graph = model.graph();
  const bool has_cache = std::ranges::any_of(graph.inputs, [&](const GraphInput& input) {
    // Not by cache_pairs(), since the graph may have been cut short of its `present` outputs.
    return graph.values[input.value].name.starts_with("past");
  });
  for (size_t place = 0; place < graph.inputs.size(); ++place) {
    const GraphInput& input = graph.inputs[place];
    if (!is_mask_input(graph, input) || is_floating(input.dtype)) continue;
    std::vector<Mask> masks(samples.size());
    std::optional<PaddingProbe> probe;
    for (size_t sample = 0; sample < samples.size(); ++sample) {
      monitor.check();
      const std::vector<Layout>& layouts = samples[sample].layouts;
      const std::vector<size_t> under = inputs_under_mask(graph, place, layouts, has_cache);
      if (under.empty()) continue;
      const std::vector<Tensor> inputs = samples[sample].inputs();
      masks[sample] = read_mask(inputs[place], layouts[under[0]].extent(1));
      if (probe || masks[sample].is_real.empty()) continue;
      std::vector<Tensor> replaced = inputs;
      bool differs = false;
      for (const size_t at : under)
        differs = replace_padding(replaced[at], masks[sample]) || differs;
      if (differs) probe = {sample, inputs, std::move(replaced)};
    }
    if (!probe) continue;
    const std::map<ValueId, int> axes = located_at(samples[probe->sample].origin, [&] {
      return probe_axes(model, values, *probe, masks[probe->sample], target);
    });
    for (const auto& [value, axis] : axes) axes_.insert({value, {masks_.size(), axis}});
    masks_.push_back(std::move(masks));
  }
}

Tensor Padding::without_padding(const Tensor& tensor, ValueId value, size_t sample) const {
  const auto found = axes_.find(value);
  if (found == axes_.end()) return tensor;
  const Mask& mask = masks_[found->second.mask][sample];
  if (mask.is_real.empty()) return tensor;
  return real_positions(tensor, found->second.axis, mask).value_or(tensor);
}

std::vector<int64_t> Padding::real_rows(const Shape& shape, ValueId value, size_t sample) const {
  Shape one_column = shape;
  if (!one_column.empty()) one_column.back() = 1;
  Tensor rows(DType::Int64, one_column);
  std::iota(rows.data<int64_t>(), rows.data<int64_t>() + rows.size(), 0);
  const auto found = axes_.find(value);
  const bool loses_rows = found != axes_.end() && found->second.axis + 1 < rows.rank();
  return (loses_rows ? without_padding(rows, value, sample) : rows).to_vector<int64_t>();
}

std::vector<int64_t> Padding::real_labels(std::span<const int64_t> labels, const Tensor& scores,
                                          ValueId value, size_t sample) const {
  std::vector<int64_t> all(labels.begin(), labels.end());
  if (all.empty() || !axes_.contains(value) || scores.rank() == 0) return all;
  if (std::ssize(all) == scores.size()) {
    return without_padding(Tensor::from_values(all).reshape(scores.shape()), value, sample)
        .to_vector<int64_t>();
  }
  if (std::ssize(all) * scores.shape().back() != scores.size()) return all;
  return transformed(real_rows(scores.shape(), value, sample),
                     [&](int64_t row) { return all[row]; });
}

}  // namespace assay
