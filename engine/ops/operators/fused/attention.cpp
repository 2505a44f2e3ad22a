// ONNX Runtime's forms of attention.

#include "engine/ops/attention.h"

#include "engine/ops/axes.h"
#include "engine/ops/composition.h"
#include "engine/ops/operator.h"

namespace assay {
namespace {

Term whole_number(Lowering& lowering, int64_t value) {
  return {lowering, Operand::of(Tensor::from_scalar(value))};
}

// The mask has a count of keys for each batch, or ends and then starts, or a flag for each key, or
// one for each query and key. What it rules out gets a large finite penalty.
void add_key_mask(const Term& mask, int64_t batch, AttentionBias& bias) {
  const Shape& shape = mask.shape();
  const auto penalise = [&](const Term& condition, bool holds) {
    const Term penalty(mask.lowering(),
                       Operand::of(Tensor::from_scalar(
                           mask.lowering().attributes().real("mask_filter_value", -10000))));
    bias.add(where(condition, holds ? penalty : penalty.literal(0),
                   holds ? penalty.literal(0) : penalty));
  };
  if (shape == Shape{batch} || shape == Shape{2 * batch}) {
    penalise(bias.is_among_first(mask.sliced(0, 0, batch)), false);
    if (shape[0] > batch) penalise(bias.is_among_first(mask.sliced(0, batch, batch)), true);
  } else if (shape.size() == 2 || shape.size() == 3) {
    penalise(less(mask.literal(0), mask)
                 .reshaped({shape[0], 1, shape.size() == 3 ? shape[1] : 1, shape.back()}),
             false);
  } else {
    refuse("a mask of {} is not supported", format_shape(shape));
  }
}

// The mask is the input `mask`, and any input 5 besides is added to the scores. `past` keys come
// first.
Term masked_attention(const Term& query, const Term& key, const Term& value, int64_t past,
                      size_t mask) {
  Lowering& lowering = query.lowering();
  AttentionBias bias(query, key.shape()[2], whole_number(lowering, past));
  if (lowering.has_input(mask)) add_key_mask(Term::input(lowering, mask), query.shape()[0], bias);
  if (mask != 5 && lowering.has_input(5)) bias.add(Term::input(lowering, 5));
  if (lowering.attributes().flag("unidirectional") && query.shape()[2] > 1) {
    if (key.shape()[2] != past + query.shape()[2])
      refuse("unidirectional attention to another sequence is not supported");
    bias.limit_reach(-1, 0);
  }
  return merged_heads(attend(query, key, value, bias).output);
}

// `projected` has the queries, keys and values side by side. The input `cache` has earlier keys and
// values, stacked.
Operands attend_to_projection(const Term& projected, size_t mask, size_t cache) {
  Lowering& lowering = projected.lowering();
  const Attributes& given = lowering.attributes();
  if (given.flag("do_rotary") || given.flag("past_present_share_buffer"))
    refuse("do_rotary and past_present_share_buffer are not supported");
  if (projected.rank() != 3) refuse("its bias must be a vector");
  const Ints widths =
      given.find<Ints>("qkv_hidden_sizes").value_or(Ints(3, projected.shape()[2] / 3));
  int64_t total = 0;
  for (const int64_t width : widths) total += checked_size(width, 1, "a hidden size");
  if (widths.size() != 3 || total != projected.shape()[2])
    refuse("its hidden sizes do not add up to its weights' {}", projected.shape()[2]);
  std::vector<Term> heads;
  for (int64_t first = 0; const int64_t width : widths) {
    heads.push_back(
        split_heads(projected.sliced(2, first, width), given.require<int64_t>("num_heads")));
    first += width;
  }
  int64_t past = 0;
  if (lowering.has_input(cache)) {
    const Term stacked = input_of_rank(lowering, cache, 5);
    past = stacked.shape()[3];
    for (const int part : {0, 1})
      heads[1 + part] =
          concatenated({taken(stacked, 0, whole_number(lowering, part)), heads[1 + part]}, 2);
  }
  Operands outputs{masked_attention(heads[0], heads[1], heads[2], past, mask)};
  if (lowering.wants_output(1)) {
    Shape shape = heads[1].shape();
    shape.insert(shape.begin(), 2);
    outputs.push_back(concatenated({heads[1], heads[2]}, 0).reshaped(shape));
  }
  return outputs;
}

// It has no weights if a rewrite has made a layer of its projection.
Operands lower_projected_attention(Lowering& lowering) {
  Term x = input_of_rank(lowering, 0, 3);
  if (!lowering.node().is_part) x = matmul(x, input_of_rank(lowering, 1, 2));
  return attend_to_projection(plus_input(x, 2), 3, 4);
}

Operands lower_quantized_attention(Lowering& lowering) {
  const Term x = input_of_rank(lowering, 0, 3);
  const Term weights = input_of_rank(lowering, 1, 2);
  const auto zero_point = [&](size_t index, const Term& of) {
    return lowering.has_input(index) ? Term::input(lowering, index) : of.literal(0);
  };
  const Term projected = applied("com.microsoft.MatMulIntegerToFloat",
                                 {x, weights, Term::input(lowering, 3), Term::input(lowering, 4),
                                  zero_point(6, x), zero_point(7, weights)});
  return attend_to_projection(plus_input(projected, 2), 5, 8);
}

Operands lower_multi_head_attention(Lowering& lowering) {
  if (!lowering.has_input(2)) refuse("packed inputs are not supported");
  int64_t first = 0;
  // A key or a value of four axes is in heads already, and has its bias.
  const auto heads_at = [&](size_t index) {
    if (index > 0 && lowering.input(index).rank() == 4) return Term::input(lowering, index);
    Term x = input_of_rank(lowering, index, 3);
    const int64_t width = x.shape()[2];
    if (lowering.has_input(3)) {
      if (first + width > lowering.input(3).size()) refuse("its bias is too short");
      x = x + input_of_rank(lowering, 3, 1).sliced(0, first, width);
    }
    first += width;
    return split_heads(x, lowering.attributes().require<int64_t>("num_heads"));
  };
  const Term query = heads_at(0);
  Term key = heads_at(1);
  Term value = heads_at(2);
  int64_t past = 0;
  if (lowering.has_input(6)) {
    past = input_of_rank(lowering, 6, 4).shape()[2];
    key = concatenated({Term::input(lowering, 6), key}, 2);
    value = concatenated({Term::input(lowering, 7), value}, 2);
  }
  return {masked_attention(query, key, value, past, 4), key, value};
}

// A cache of `room` that has each batch's first `kept` of the input `past`, then `fresh`, then
// zeros.
Term appended_cache(const Term& fresh, size_t past, const Term& kept, int64_t room) {
  Lowering& lowering = fresh.lowering();
  const Term all = padded(
      lowering.has_input(past) ? concatenated({Term::input(lowering, past), fresh}, 2) : fresh, 2,
      0, 1);
  const auto end = static_cast<double>(all.shape()[2] - 1);
  const Term places = Term::counting(lowering, room).reshaped({1, room});
  const Term later =
      minimum(places - kept + (end - static_cast<double>(fresh.shape()[2])), places.literal(end));
  return taken_by_batch(all, 2, where(less(places, kept), places, later));
}

// Each batch has a length of its own, which input 5 gives less one, so a cache may have room left.
Operands lower_group_query_attention(Lowering& lowering) {
  const Attributes& given = lowering.attributes();
  const int64_t heads = checked_size(given.require<int64_t>("num_heads"), 1, "num_heads");
  const int64_t groups = checked_size(given.require<int64_t>("kv_num_heads"), 1, "kv_num_heads");
  const bool is_packed = !lowering.has_input(1);
  const Term first = split_heads(Term::input(lowering, 0), is_packed ? heads + 2 * groups : heads);
  Term query = first.sliced(1, 0, heads);
  Term key =
      is_packed ? first.sliced(1, heads, groups) : split_heads(Term::input(lowering, 1), groups);
  Term value = is_packed ? first.sliced(1, heads + groups, groups)
                         : split_heads(Term::input(lowering, 2), groups);

  const int64_t batch = query.shape()[0];
  const int64_t tokens = query.shape()[2];
  std::ignore = scalar_input<double>(lowering, 6);
  const int64_t total = checked_size(lowering.ints_input(6)[0], tokens, "total_sequence_length");
  const Term lengths = Term::input(lowering, 5).cast(DType::Int64).reshaped({batch, 1}) + 1;
  // A prompt may be padded on the right, and has no past whatever its lengths say.
  const Term kept = total == tokens ? lengths.literal(0).reshaped({1, 1})
                                    : lengths + -static_cast<double>(tokens);
  if (given.flag("do_rotary")) {
    const Term places = lowering.has_input(9) ? input_of_rank(lowering, 9, 2)
                                              : kept + Term::counting(lowering, tokens);
    const Term cosines = taken(Term::input(lowering, 7), 0, places);
    const Term sines = taken(Term::input(lowering, 8), 0, places);
    for (Term* turned : {&query, &key})
      *turned = rotated(*turned, cosines, sines, given.flag("rotary_interleaved"));
  }
  const int64_t room =
      std::max(total, lowering.has_input(3) ? input_of_rank(lowering, 3, 4).shape()[2] : 0);
  key = appended_cache(key, 3, kept, room);
  value = appended_cache(value, 4, kept, room);

  AttentionBias bias(query, total, kept);
  bias.allow(bias.is_among_first(lengths));
  const int64_t window = given.integer("local_window_size", -1);
  bias.limit_reach(window > 0 ? window - 1 : -1, given.flag("causal", true) ? 0 : -1);
  if (lowering.has_input(10)) bias.add(Term::input(lowering, 10));
  return {
      merged_heads(attend(query, key.sliced(2, 0, total), value.sliced(2, 0, total), bias).output),
      key, value};
}

// ONNX Runtime writes out every default when it saves a model.
void lift_group_query_attention(Node& node, Graph& /*graph*/, int /*opset*/) {
  auto& entries = node.attributes.entries;
  for (const char* name :
       {"qk_output", "sliding_window_cache", "kv_cache_bit_width", "smooth_softmax"}) {
    if (node.attributes.integer(name, 0) <= 0) entries.erase(name);
  }
  for (const char* name : {"k_quant_type", "v_quant_type"}) {
    if (node.attributes.text(name, "NONE") == "NONE") entries.erase(name);
  }
  // These bear only on inputs that are refused.
  for (const char* name : {"k_norm_epsilon", "q_norm_epsilon", "qk_norm_epsilon"})
    entries.erase(name);
  while (!node.inputs.empty() && node.inputs.back() == kNoValue) node.inputs.pop_back();
}

// One position stands for a run of them from there.
Operands lower_fused_rotary_embedding(Lowering& lowering) {
  const Attributes& given = lowering.attributes();
  if (given.flag("is_packed_batching")) refuse("packed batches are not supported");
  const Term x = Term::real_input(lowering, 0);
  const Term table = input_of_rank(lowering, 2, 2);
  const int64_t stated = given.integer("num_heads", 0);
  const int64_t width = checked_size(2 * table.shape()[1], 2, "the width of its table");
  const Term heads = x.rank() == 4 ? x
                                   : split_heads(x, stated > 0 ? stated
                                                    : x.operand().size() > 0 && x.rank() == 3
                                                        ? x.shape()[2] / width
                                                        : 1);
  if (const int64_t turned = given.integer("rotary_embedding_dim", 0);
      turned != 0 && turned != width)
    refuse("turning {} elements by a table for {} is not supported", turned, width);
  Term places = Term::input(lowering, 1).cast(DType::Int64);
  if (places.rank() < 2)
    places = places.reshaped({1, 1}) + Term::counting(lowering, heads.shape()[2]);
  const Term result =
      rotated(heads, taken(table, 0, places), taken(Term::input(lowering, 3), 0, places),
              given.flag("interleaved"));
  return {x.rank() == 4 ? result : merged_heads(result)};
}

}  // namespace

std::vector<Operator> fused_attention_operators() {
  return {{"com.microsoft.Attention",
           7,
           {"do_rotary", "mask_filter_value", "num_heads", "past_present_share_buffer",
            "qkv_hidden_sizes", "scale", "unidirectional"},
           lower_projected_attention},
          {"com.microsoft.QAttention",
           9,
           {"do_rotary", "mask_filter_value", "num_heads", "past_present_share_buffer", "scale",
            "unidirectional"},
           lower_quantized_attention},
          {"com.microsoft.MultiHeadAttention",
           8,
           {"mask_filter_value", "num_heads", "scale", "unidirectional"},
           lower_multi_head_attention},
          {"com.microsoft.GroupQueryAttention",
           11,
           {"causal", "do_rotary", "kv_num_heads", "local_window_size", "num_heads",
            "rotary_interleaved", "scale", "softcap"},
           lower_group_query_attention,
           lift_group_query_attention},
          {"com.microsoft.RotaryEmbedding",
           4,
           {"interleaved", "is_packed_batching", "num_heads", "rotary_embedding_dim", "scale"},
           lower_fused_rotary_embedding}};
}

}  // namespace assay
