#pragma once

#include "experiments/studies/conv/conv_study.h"

namespace assay {

/// Reads the layers of a list or a model into `result`, with the file's hash and any notes. Returns
/// the bytes that lie between two runs of one of them: the model's weights, or a large model's.
int64_t read_conv_layers(const ConvOptions& options, ConvResult& result);

}  // namespace assay
