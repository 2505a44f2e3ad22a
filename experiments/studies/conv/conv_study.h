#pragma once

#include <filesystem>
#include <functional>

#include "assay/core/monitor.h"
#include "assay/tensor/layout.h"
#include "experiments/studies/conv/conv_result.h"
#include "experiments/studies/study.h"

namespace assay {

struct ConvOptions {
  RunOptions run{};
  std::filesystem::path input{};          ///< A model if it ends in .onnx, and else a layer list.
  std::map<std::string, Shape> shapes{};  ///< By input name, for a model's symbolic dimensions.
  Scheme scheme = kOriginalScheme;
  bool retune = false;             ///< Measure the hints and the layers even if they have records.
  std::optional<WinnerMap> map{};  ///< With no cells: the grid to time after the layers.
};

/// Reads the layers of a list or a model into `result`, with the file's hash and any notes. Returns
/// the bytes that lie between two runs of one of them: the model's weights, or a large model's.
int64_t read_conv_layers(const ConvOptions& options, ConvResult& result);

/// Predicts each layer's method, then times its candidates, and records them for skeletons to use.
/// `on_update` sees the result grow. Throws InputError for a broken file or an impossible layer.
ConvResult run_conv(const ConvOptions& options, const Monitor& monitor = {},
                    const std::function<void(const ConvResult&)>& on_update = {});

void fields(OptionList& list, ConvOptions& options);
void fields(Fields& f, ConvResult& result);
void describe(Document& document, const ConvResult& result);

}  // namespace assay
