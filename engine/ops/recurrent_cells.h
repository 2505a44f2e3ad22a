#pragma once

#include <string>

#include "engine/ops/operator.h"
#include "engine/ops/term.h"

namespace assay {

/// An activation of a recurrent layer, by the name of its operator.
struct GateFunction {
  std::string name;
  Attributes attributes{};
  std::optional<float> clip{};  ///< Bounds its argument on both sides.

  Term operator()(const Term& x) const;
};

/// The node's activations, for each direction in turn. `defaults` are one direction's.
std::vector<GateFunction> gate_functions(const Attributes& attributes,
                                         const std::vector<std::string>& defaults, int directions);

/// What one iteration of one direction works with. Matrices have a row for each of the batch.
struct CellInputs {
  Term projected;            ///< X Wᵀ + the bias of W, with the gates side by side.
  std::vector<Term> states;  ///< The hidden state, then an LSTM's cell state.
  Term recurrence;           ///< Rᵀ.
  Term bias;                 ///< That of R.
  std::optional<Term> peepholes;
  std::span<const GateFunction> functions;
};

// Each returns the next states.
std::vector<Term> rnn_cell(const CellInputs& inputs);
std::vector<Term> gru_cell(const CellInputs& inputs);
std::vector<Term> lstm_cell(const CellInputs& inputs);

}  // namespace assay
