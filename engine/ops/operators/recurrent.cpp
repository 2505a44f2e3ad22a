#include "engine/ops/axes.h"
#include "engine/ops/recurrent_cells.h"
#include "engine/ops/registry.h"
#include "engine/ops/scan.h"
#include "engine/ops/weighted_layer.h"

namespace assay {
namespace {

struct CellKind {
  int gates;
  size_t states;
  std::vector<std::string> default_functions;
  std::vector<Term> (*next)(const CellInputs&);
};

class RecurrentLayer {
 public:
  RecurrentLayer(Lowering& lowering, const CellKind& kind)
      : lowering_(lowering),
        kind_(kind),
        direction_(lowering.attributes().text("direction", "forward")),
        directions_(direction_ == "bidirectional" ? 2 : 1),
        batch_first_(lowering.attributes().flag("layout")),
        functions_(gate_functions(lowering.attributes(), kind.default_functions, directions_)) {
    if (direction_ != "forward" && direction_ != "reverse" && directions_ == 1) {
      refuse("the direction \"{}\" is not supported", direction_);
    }
    if (lowering.float_input(kX).rank() != 3 || lowering.input(kR).rank() != 3) {
      refuse("X and R must have 3 axes");
    }
    x_ = batch_second(lowering.input(kX));
    hidden_ =
        checked_size(lowering.attributes().integer("hidden_size", lowering.input(kR).extent(2)), 1,
                     "hidden_size");
  }

  Operands lower() {
    // Checking the weights' shapes first keeps the count inside 64 bits.
    const int64_t weights = parameter(kW, 0, {width(), x_.extent(2)}).size() +
                            parameter(kR, 0, {width(), hidden_}).size();
    const int64_t macs = directions_ * iterations() * batch() * weights;
    lowering_.expect_macs(macs);
    // Y, then the last of each state; for each, one part for each direction.
    std::vector<Operands> parts(1 + kind_.states);
    for (int direction = 0; direction < directions_; ++direction) {
      const Operands results = run_direction(direction);
      for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(results[i]);
    }
    Operands outputs(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) {
      const Attributes along{{{"axis", int64_t{i == 0 ? 1 : 0}}}};
      outputs[i] = directions_ == 1 ? parts[i][0] : lower_as(lowering_, "Concat", parts[i], along);
      if (i > 0) outputs[i] = batch_second(outputs[i]);
    }
    if (batch_first_) outputs[0] = outputs[0].transposed({2, 0, 1, 3});
    record_fp32_work(lowering_, {.macs = macs, .int8_obstacle = "it is recurrent"});
    return outputs;
  }

 private:
  // The inputs, by position.
  static constexpr size_t kX = 0;
  static constexpr size_t kW = 1;
  static constexpr size_t kR = 2;
  static constexpr size_t kBias = 3;
  static constexpr size_t kLengths = 4;
  static constexpr size_t kFirstState = 5;
  static constexpr size_t kPeepholes = 7;

  int64_t iterations() const { return x_.extent(0); }
  int64_t batch() const { return x_.extent(1); }
  int64_t width() const { return kind_.gates * hidden_; }

  // It is its own inverse.
  Operand batch_second(const Operand& operand) const {
    return batch_first_ && operand.rank() == 3 ? operand.transposed({1, 0, 2}) : operand;
  }

  // One direction's part of an input, which is zeros if it is left out.
  Operand parameter(size_t index, int direction, const Shape& shape) const {
    if (index > kR && !lowering_.has_input(index)) {
      return Operand::of(Tensor::from_scalar(0.0F)).broadcast_to(shape);
    }
    const Operand& given = lowering_.float_input(index);
    const Operand all = index >= kFirstState ? batch_second(given) : given;
    Shape expected = shape;
    expected.insert(expected.begin(), directions_);
    if (all.shape() != expected) {
      refuse("input {} is {}, where {} belongs", index, format_shape(all.shape()),
             format_shape(expected));
    }
    return all.sliced(0, direction, 1).viewed(all.layout.without_axis(0));
  }

  // [iteration, batch, 1]: whether each sequence reaches that iteration.
  Term live_mask() const {
    const Term lengths = Term::input(lowering_, kLengths).cast(DType::Int64);
    return less(Term::counting(lowering_, iterations()).along(0, 3),
                lengths.reshaped({1, batch(), 1}));
  }

  Operands lower_iteration(Lowering& iteration, int direction) const {
    const bool masked = lowering_.has_input(kLengths);
    size_t next_input = masked ? 2 : 1;
    const auto take = [&] { return Term::input(iteration, next_input++); };
    std::vector<Term> states{take()};
    if (kind_.states > 1) states.push_back(take());
    const size_t count = kind_.default_functions.size();
    const std::vector<Term> next =
        kind_.next({Term::input(iteration, 0), states, take(), take(),
                    lowering_.has_input(kPeepholes) ? std::optional(take()) : std::nullopt,
                    std::span(functions_).subspan(direction * count, count)});
    Operands results(next.size());
    for (size_t i = 0; i < next.size(); ++i) {
      results[i] = masked ? where(Term::input(iteration, 1), next[i], states[i]) : next[i];
    }
    return results;
  }

  // Y, then the last of each state.
  Operands run_direction(int direction) const {
    const auto in_order = [&](const Operand& sequence) {
      const bool reversed = direction == 1 || direction_ == "reverse";
      return reversed ? sequence.sliced(0, iterations() - 1, iterations(), -1) : sequence;
    };
    const Operand bias = parameter(kBias, direction, {2 * width()});
    const Operand projected =
        lower_as(lowering_, "MatMul",
                 {x_, parameter(kW, direction, {width(), x_.extent(2)}).transposed({1, 0}),
                  bias.sliced(0, 0, width())});
    Scan scan{{in_order(projected)},
              Operands(kind_.states),
              {parameter(kR, direction, {width(), hidden_}).transposed({1, 0}),
               bias.sliced(0, width(), width())},
              [&](Lowering& iteration) { return lower_iteration(iteration, direction); }};
    for (size_t i = 0; i < kind_.states; ++i) {
      scan.states[i] = parameter(kFirstState + i, direction, {batch(), hidden_});
    }
    if (lowering_.has_input(kPeepholes)) {
      scan.fixed.push_back(parameter(kPeepholes, direction, {3 * hidden_}));
    }
    const auto mask = lowering_.has_input(kLengths) ? std::optional(live_mask()) : std::nullopt;
    if (mask) scan.sequences.push_back(in_order(*mask));

    const bool empty = projected.size() == 0;
    const Operands histories = empty ? Operands() : emit_scan(lowering_, scan);
    Term y(lowering_, empty ? projected.sliced(2, 0, hidden_) : in_order(histories[0]));
    if (mask) y = where(*mask, y, y.literal(0));
    Operands results(1 + kind_.states, y.reshaped({iterations(), 1, batch(), hidden_}));
    for (size_t i = 0; i < kind_.states; ++i) {
      results[1 + i] = empty ? scan.states[i].broadcast_to({1, batch(), hidden_})
                             : histories[i].sliced(0, iterations() - 1, 1);
    }
    return results;
  }

  Lowering& lowering_;
  const CellKind& kind_;
  std::string direction_;
  int directions_;
  bool batch_first_;
  std::vector<GateFunction> functions_;
  Operand x_;
  int64_t hidden_ = 0;
};

Operator recurrent(std::string_view name, size_t max_inputs, const CellKind& kind,
                   std::vector<std::string_view> attributes) {
  attributes.insert(attributes.end(), {"activation_alpha", "activation_beta", "activations", "clip",
                                       "direction", "hidden_size", "layout"});
  return {name, max_inputs, std::move(attributes),
          [kind](Lowering& lowering) { return RecurrentLayer(lowering, kind).lower(); }};
}

}  // namespace

std::vector<Operator> recurrent_operators() {
  return {recurrent("LSTM", 8, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_cell}, {"input_forget"}),
          recurrent("GRU", 6, {3, 1, {"Sigmoid", "Tanh"}, gru_cell}, {"linear_before_reset"}),
          recurrent("RNN", 6, {1, 1, {"Tanh"}, rnn_cell}, {})};
}

}  // namespace assay
