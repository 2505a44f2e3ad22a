#pragma once

#include "assay/precision/layer_evidence.h"
#include "assay/precision/quantized_model.h"

namespace assay {

/// Fills in each layer's `effects`: one layer and scheme at a time, on as many of the meter's
/// samples as a fixed amount of arithmetic allows. On the way it gives each of the model's values
/// the range method that loses least at the outputs.
void measure_sensitivities(QuantizedModel& model, std::span<LayerEvidence> layers, LossMeter& meter,
                           const Target& target, const Monitor& monitor);

}  // namespace assay
