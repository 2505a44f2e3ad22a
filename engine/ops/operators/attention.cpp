#include "engine/ops/attention.h"

#include <limits>

#include "engine/ops/axes.h"
#include "engine/ops/composition.h"
#include "engine/ops/operator.h"

namespace assay {
namespace {

// An input of four axes is in heads already.
Term heads_of(Lowering& lowering, size_t index, const char* count) {
  const Term x = Term::real_input(lowering, index);
  return x.rank() == 4 ? x : split_heads(x, lowering.attributes().require<int64_t>(count));
}

void add_mask(const Term& mask, int64_t keys, AttentionBias& bias) {
  const bool is_bool = mask.dtype() == DType::Bool;
  // One that is too short rules out the rest.
  const int64_t missing = mask.rank() == 0 ? 0 : std::max<int64_t>(keys - mask.shape().back(), 0);
  const Term whole = padded(mask, mask.rank() - 1, 0, missing,
                            is_bool ? 0 : -std::numeric_limits<double>::infinity());
  is_bool ? bias.allow(whole) : bias.add(whole);
}

Term attention_stage(const AttentionResult& result, const AttentionBias& bias, int64_t mode) {
  if (mode == 0) return result.scores;
  if (mode == 1) return result.capped;
  if (mode == 2) return bias.total() ? result.capped + *bias.total() : result.capped;
  if (mode != 3) refuse("qk_matmul_output_mode {} is not supported", mode);
  return result.has_keys ? result.weights * *result.has_keys : result.weights;
}

Operands lower_attention(Lowering& lowering) {
  const Attributes& given = lowering.attributes();
  const Term query = heads_of(lowering, 0, "q_num_heads");
  Term key = heads_of(lowering, 1, "kv_num_heads");
  Term value = heads_of(lowering, 2, "kv_num_heads");
  Term offset(lowering, Operand::of(Tensor::from_scalar(int64_t{0})));
  if (lowering.has_input(4)) {
    const Term past = input_of_rank(lowering, 4, 4);
    offset = offset.literal(static_cast<double>(past.shape()[2]));
    key = concatenated({past, key}, 2);
    value = concatenated({input_of_rank(lowering, 5, 4), value}, 2);
  } else if (lowering.has_input(6)) {
    offset = Term::input(lowering, 6).cast(DType::Int64) + -static_cast<double>(query.shape()[2]);
  }
  AttentionBias bias(query, key.shape()[2], offset);
  if (lowering.has_input(3)) add_mask(Term::input(lowering, 3), key.shape()[2], bias);
  if (lowering.has_input(6)) bias.allow(bias.is_among_first(Term::input(lowering, 6)));
  bias.limit_reach(given.integer("left_window_size", -1),
                   given.flag("is_causal") ? 0 : given.integer("right_window_size", -1));
  const AttentionResult result = attend(query, key, value, bias);
  Operands outputs{lowering.input(0).rank() == 4 ? result.output : merged_heads(result.output), key,
                   value};
  if (lowering.wants_output(3))
    outputs.push_back(attention_stage(result, bias, given.integer("qk_matmul_output_mode", 0)));
  return outputs;
}

Operands lower_rotary_embedding(Lowering& lowering) {
  const Term heads = heads_of(lowering, 0, "num_heads");
  const auto angles = [&](size_t index) {
    const Term table = Term::input(lowering, index);
    return lowering.has_input(3) ? taken(table, 0, Term::input(lowering, 3)) : table;
  };
  const Term cosines = angles(1);
  const int64_t stated = lowering.attributes().integer("rotary_embedding_dim", 0);
  const int64_t turned = stated != 0 ? stated : heads.shape()[3];
  if (cosines.rank() == 3 && cosines.shape()[2] != turned / 2)
    refuse("{} angles cannot turn {} elements", cosines.shape()[2], turned);
  const Term result = rotated(heads, cosines, angles(2), lowering.attributes().flag("interleaved"));
  return {lowering.input(0).rank() == 4 ? result : merged_heads(result)};
}

// A depthwise convolution that looks only back, into a state of the last inputs.
Operands lower_causal_convolution(Lowering& lowering) {
  const Term x = input_of_rank(lowering, 0, 3);
  const Term weights = input_of_rank(lowering, 1, 3);
  const int64_t dilation =
      checked_size(lowering.attributes().integer("dilation", 1), 1, "dilation");
  const int64_t kept = (checked_size(weights.shape()[2], 1, "its kernel") - 1) * dilation;
  const int64_t length = x.shape()[2];
  const Term history = lowering.has_input(3) ? concatenated({Term::input(lowering, 3), x}, 2)
                                             : padded(x, 2, kept, 0);
  if (history.shape()[2] != kept + length) refuse("its state must have {} steps", kept);
  std::vector<Term> inputs{history, weights};
  if (lowering.has_input(2)) inputs.push_back(Term::input(lowering, 2));
  const Term sums =
      x.operand().size() == 0
          ? x
          : applied("Conv", inputs, {{{"group", x.shape()[1]}, {"dilations", Ints{dilation}}}});
  const std::string activation = lowering.attributes().text("activation", "none");
  if (activation != "none" && activation != "silu" && activation != "swish")
    refuse("the activation \"{}\" is not supported", activation);
  return {activation == "none" ? sums : applied("Swish", {sums}), history.sliced(2, length, kept)};
}

}  // namespace

std::vector<Operator> attention_operators() {
  // A softmax is never computed in less than float32, whatever softmax_precision allows.
  return {{"Attention",
           7,
           {"is_causal", "kv_num_heads", "left_window_size", "q_num_heads", "qk_matmul_output_mode",
            "right_window_size", "scale", "softcap", "softmax_precision"},
           lower_attention},
          {"RotaryEmbedding",
           4,
           {"interleaved", "num_heads", "rotary_embedding_dim"},
           lower_rotary_embedding},
          {"CausalConvWithState", 4, {"activation", "dilation"}, lower_causal_convolution}};
}

}  // namespace assay
