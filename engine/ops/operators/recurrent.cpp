#include <algorithm>
#include <sstream>
#include <string>

#include "assay/core/aligned_buffer.h"
#include "assay/kernels/pointwise.h"
#include "engine/ops/axes.h"
#include "engine/ops/operator.h"
#include "engine/ops/registry.h"
#include "engine/ops/term.h"
#include "engine/ops/weighted_layer.h"

namespace assay {
namespace {

/// A loop along the first axis of some sequences, which carries states from iteration to iteration.
struct Scan {
  Operands sequences;  ///< Of one length, which is not 0.
  Operands states;     ///< Before the first iteration. All are float32, and of one shape.
  Operands fixed;      ///< The same in every iteration.
  /// Lowers one iteration, and returns the new states. Its inputs are a slice of each sequence,
  /// then the states, then the fixed operands.
  std::function<Operands(Lowering&)> iteration;
};

// The program of one iteration. Its first buffers are the loop's operands, then the new states.
struct LoopBody {
  Program program;
  std::vector<int64_t> iteration_bytes;  // For each operand, how far it moves in an iteration.
  size_t first_state = 0;
  size_t states = 0;
  int64_t state_bytes = 0;
  int64_t iterations = 0;
};

class ScanKernel {
 public:
  ScanKernel(std::shared_ptr<const LoopBody> body, const Target& target) : body_(std::move(body)) {
    for (const int64_t bytes : body_->program.buffer_bytes) {
      const bool own = offsets_.size() >= body_->iteration_bytes.size() + body_->states;
      offsets_.push_back(temporary_bytes_);
      if (own) temporary_bytes_ += round_up(bytes, kAlignment);
    }
    kernels_.reserve(body_->program.steps.size());
    for (const Step& step : body_->program.steps) kernels_.push_back(step.prepare(target));
  }

  size_t scratch_bytes() const {
    return temporary_bytes_ + std::ranges::max(kernels_, {}, &Kernel::scratch_bytes).scratch_bytes;
  }

  size_t weight_bytes() const {
    size_t bytes = 0;
    for (const Kernel& kernel : kernels_) bytes += kernel.weight_bytes;
    return bytes;
  }

  void run(const KernelArguments& at) const {
    std::array<const std::byte*, Pointwise::kMaxInputs> reads{};
    for (int64_t iteration = 0; iteration < body_->iterations; ++iteration) {
      for (size_t index = 0; index < kernels_.size(); ++index) {
        const Step& step = body_->program.steps[index];
        for (size_t i = 0; i < step.reads.size(); ++i)
          reads[i] = locate(step.reads[i], at, iteration);
        // No step writes to a constant or to the loop's operands.
        auto* write = const_cast<std::byte*>(locate(step.write, at, iteration));
        kernels_[index].run(
            {{reads.data(), step.reads.size()}, write, at.scratch + temporary_bytes_});
      }
    }
  }

 private:
  const std::byte* locate(const Operand& operand, const KernelArguments& at,
                          int64_t iteration) const {
    const std::byte* base =
        operand.is_constant() ? operand.storage->raw() : buffer(operand.buffer, at, iteration);
    return base + operand.offset * element_bytes(operand.dtype());
  }

  const std::byte* buffer(size_t id, const KernelArguments& at, int64_t iteration) const {
    const auto history = [&](size_t state, int64_t when) {
      return at.write +
             (static_cast<int64_t>(state) * body_->iterations + when) * body_->state_bytes;
    };
    const size_t operands = at.reads.size();
    if (id >= operands + body_->states) return at.scratch + offsets_[id];
    if (id >= operands) return history(id - operands, iteration);
    const bool is_state = id >= body_->first_state && id < body_->first_state + body_->states;
    if (is_state && iteration > 0) return history(id - body_->first_state, iteration - 1);
    return at.reads[id] + iteration * body_->iteration_bytes[id];
  }

  std::shared_ptr<const LoopBody> body_;
  std::vector<Kernel> kernels_;
  std::vector<int64_t> offsets_;
  int64_t temporary_bytes_ = 0;
};

// Adds one step that runs the whole loop, so that compiling costs the same for any length.
// Returns the value of each state after every iteration, along a new first axis.
Operands emit_scan(Lowering& lowering, const Scan& scan) {
  const Layout state(DType::Float32, scan.states[0].shape());
  const auto body = std::make_shared<LoopBody>(LoopBody{{},
                                                        {},
                                                        scan.sequences.size(),
                                                        scan.states.size(),
                                                        state.bytes(),
                                                        scan.sequences[0].extent(0)});
  Operands reads;
  std::vector<std::optional<Operand>> inputs;
  const auto add = [&](const Operand& read, const Layout& layout, int64_t stride) {
    reads.push_back(read);
    inputs.emplace_back(body->program.add_buffer(layout));
    body->iteration_bytes.push_back(stride * element_bytes(read.dtype()));
  };
  for (const Operand& sequence : scan.sequences) {
    add(sequence, sequence.layout.without_axis(0), sequence.layout.stride(0));
  }
  for (const Operand& initial : scan.states) add(lowering.arranged(initial, state), state, 0);
  for (const Operand& fixed : scan.fixed) {
    if (fixed.is_constant()) {
      inputs.emplace_back(fixed);
    } else {
      add(fixed, fixed.layout, 0);
    }
  }
  Operands slots(scan.states.size());
  for (Operand& slot : slots) slot = body->program.add_buffer(state);

  Lowering iteration(lowering.node(), std::move(inputs), body->program, lowering.weights());
  const Operands next = scan.iteration(iteration);
  for (size_t i = 0; i < slots.size(); ++i) iteration.copy(next[i], slots[i]);

  Shape shape = state.shape();
  shape.insert(shape.begin(), {std::ssize(slots), body->iterations});
  const Operand result = lowering.allocate(Layout(DType::Float32, shape));
  lowering.emit(std::move(reads), result, [body](const Target& target) {
    const auto kernel = std::make_shared<const ScanKernel>(body, target);
    return Kernel{[kernel](const KernelArguments& at) { kernel->run(at); }, kernel->scratch_bytes(),
                  kernel->weight_bytes()};
  });
  for (int64_t i = 0; i < std::ssize(slots); ++i) {
    slots[i] = result.sliced(0, i, 1).viewed(result.layout.without_axis(0));
  }
  return slots;
}

/// An activation of a recurrent layer, by the name of its operator.
struct GateFunction {
  std::string name;
  Attributes attributes{};
  std::optional<float> clip{};  ///< Bounds its argument on both sides.

  Term operator()(const Term& x) const;
};

/// What one iteration of one direction works with. Matrices have a row for each of the batch.
struct CellInputs {
  Term projected;            ///< X Wᵀ + the bias of W, with the gates side by side.
  std::vector<Term> states;  ///< The hidden state, then an LSTM's cell state.
  Term recurrence;           ///< Rᵀ.
  Term bias;                 ///< That of R.
  std::optional<Term> peepholes;
  std::span<const GateFunction> functions;
};

// The activations that ONNX allows, and how many of alpha and beta each takes.
constexpr std::array<std::pair<std::string_view, int>, 11> kGateFunctions{{{"Relu", 0},
                                                                           {"Tanh", 0},
                                                                           {"Sigmoid", 0},
                                                                           {"Softsign", 0},
                                                                           {"Softplus", 0},
                                                                           {"LeakyRelu", 1},
                                                                           {"ThresholdedRelu", 1},
                                                                           {"Elu", 1},
                                                                           {"Affine", 2},
                                                                           {"ScaledTanh", 2},
                                                                           {"HardSigmoid", 2}}};

// `count` gates from number `first`, along the last axis.
Term gates(const CellInputs& inputs, const Term& all, int first, int count = 1) {
  const int64_t hidden = inputs.states[0].shape().back();
  return all.sliced(all.operand().rank() - 1, first * hidden, count * hidden);
}

// `state` × Rᵀ + the bias of R, for some of the gates.
Term recurrent_part(const CellInputs& inputs, const Term& state, int first, int count) {
  Lowering& lowering = state.lowering();
  return {lowering, lower_as(lowering, "Gemm",
                             {state, gates(inputs, inputs.recurrence, first, count),
                              gates(inputs, inputs.bias, first, count)})};
}

Term GateFunction::operator()(const Term& x) const {
  const Term bounded = clip ? x.activated({Activation::Kind::Clip, -*clip, *clip}) : x;
  const double alpha = attributes.real("alpha", 1);
  if (name == "Affine") return bounded * alpha + attributes.real("beta", 0);
  if (name == "ScaledTanh") {
    return (bounded * attributes.real("beta", 1)).map(PointwiseOp::Tanh) * alpha;
  }
  return {x.lowering(), lower_as(x.lowering(), name, {bounded}, attributes)};
}

// The node's activations, for each direction in turn. `defaults` are one direction's.
std::vector<GateFunction> gate_functions(const Attributes& attributes,
                                         const std::vector<std::string>& defaults, int directions) {
  const size_t count = defaults.size() * directions;
  std::vector<GateFunction> functions;
  std::istringstream names(attributes.text("activations", ""));
  for (std::string name; std::getline(names, name, ',');) functions.push_back({name});
  if (functions.empty()) {
    functions.resize(count);
    for (size_t i = 0; i < count; ++i) functions[i].name = defaults[i % defaults.size()];
  }
  if (functions.size() < count) refuse("it has {} activations, not {}", functions.size(), count);

  const std::array<std::string, 2> parameters{"alpha", "beta"};
  for (int parameter = 0; parameter < 2; ++parameter) {
    const auto values = attributes.find<std::vector<float>>("activation_" + parameters[parameter]);
    size_t used = 0;
    for (GateFunction& function : functions) {
      const auto known = std::ranges::find(kGateFunctions, function.name,
                                           &std::pair<std::string_view, int>::first);
      if (known == kGateFunctions.end()) {
        refuse("the activation \"{}\" is not supported", function.name);
      }
      function.clip = attributes.find<float>("clip");
      if (parameter < known->second && values && used < values->size()) {
        function.attributes.entries[parameters[parameter]] = (*values)[used++];
      }
    }
  }
  return functions;
}

// Each cell returns the next states.
std::vector<Term> rnn_cell(const CellInputs& inputs) {
  return {inputs.functions[0](inputs.projected + recurrent_part(inputs, inputs.states[0], 0, 1))};
}

std::vector<Term> gru_cell(const CellInputs& inputs) {
  const Term& hidden = inputs.states[0];
  const bool resets_after = hidden.lowering().attributes().flag("linear_before_reset");
  const Term carried = recurrent_part(inputs, hidden, 0, resets_after ? 3 : 2);
  const Term both =
      inputs.functions[0](gates(inputs, inputs.projected, 0, 2) + gates(inputs, carried, 0, 2));
  const Term reset = gates(inputs, both, 1);
  const Term kept = resets_after ? reset * gates(inputs, carried, 2)
                                 : recurrent_part(inputs, reset * hidden, 2, 1);
  const Term candidate = inputs.functions[1](gates(inputs, inputs.projected, 2) + kept);
  return {candidate + gates(inputs, both, 0) * (hidden - candidate)};
}

std::vector<Term> lstm_cell(const CellInputs& inputs) {
  enum Gate { Input, Output, Forget, Candidate };
  const Term sums = inputs.projected + recurrent_part(inputs, inputs.states[0], 0, 4);
  const Term& old_cell = inputs.states[1];
  // With no peepholes, one step opens all three gates.
  const Term opened = inputs.peepholes ? sums : inputs.functions[0](gates(inputs, sums, 0, 3));
  const auto gate = [&](Gate which, const Term& cell) {
    Term own = gates(inputs, opened, which);
    if (!inputs.peepholes) return own;
    return inputs.functions[0](own + gates(inputs, *inputs.peepholes, which) * cell);
  };
  const Term input = gate(Input, old_cell);
  const bool coupled = sums.lowering().attributes().flag("input_forget");
  const Term forget = coupled ? input.literal(1) - input : gate(Forget, old_cell);
  const Term cell = forget * old_cell + input * inputs.functions[1](gates(inputs, sums, Candidate));
  // As in ONNX Runtime, `clip` bounds the gates but not the cell state.
  GateFunction squash = inputs.functions[2];
  squash.clip.reset();
  return {gate(Output, cell) * squash(cell), cell};
}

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
