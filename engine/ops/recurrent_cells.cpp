#include "engine/ops/recurrent_cells.h"

#include <algorithm>
#include <sstream>

#include "engine/ops/registry.h"

namespace assay {
namespace {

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

}  // namespace

Term GateFunction::operator()(const Term& x) const {
  const Term bounded = clip ? x.activated({Activation::Kind::Clip, -*clip, *clip}) : x;
  const double alpha = attributes.real("alpha", 1);
  if (name == "Affine") return bounded * alpha + attributes.real("beta", 0);
  if (name == "ScaledTanh") {
    return (bounded * attributes.real("beta", 1)).map(PointwiseOp::Tanh) * alpha;
  }
  return {x.lowering(), lower_as(x.lowering(), name, {bounded}, attributes)};
}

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

}  // namespace assay
