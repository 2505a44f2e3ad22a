#pragma once

#include "assay/precision/evidence/evidence.h"
#include "assay/precision/loss/loss_meter.h"
#include "assay/quantize/quantized_model.h"

namespace assay {

/// Fills in each option's loss, and the roundings that nodes share: one node and form at a time, in
/// Assay's engine, on as many of the meter's samples as a fixed amount of arithmetic allows. On the
/// way it gives each of the model's values the range method that loses least at the outputs.
void measure_sensitivities(Evidence& evidence, QuantizedModel& model, LossMeter& meter,
                           const Target& target, const Monitor& monitor);

}  // namespace assay
