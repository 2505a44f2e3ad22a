#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "assay/analysis/tensor_analysis.h"
#include "experiments/studies/study.h"

namespace assay {

struct AnalyzeOptions {
  RunOptions run{};
  std::filesystem::path file{};  ///< An ONNX model, or what read_matrix_file() reads.
  int64_t max_passes = 0;        ///< Of an estimate, as in SpectrumEffort.
};

struct AnalyzedTensor {
  std::string name;
  Shape shape;
  DType dtype = DType::Float64;
  bool is_sparse = false;  ///< How the file stores it.
  TensorAnalysis analysis;
  double time_ms = 0;
};

struct AnalyzeResult {
  Provenance provenance;
  std::vector<AnalyzedTensor> tensors;
  std::vector<std::string> notes;  ///< What in the file was left out.
};

/// Analyses each tensor of a file, and passes it to `on_tensor` as soon as it is done. Throws
/// InputError for a broken file, and Cancelled.
AnalyzeResult run_analyze(const AnalyzeOptions& options, const Monitor& monitor = {},
                          const std::function<void(const AnalyzedTensor&)>& on_tensor = {});

/// Such as "1578", "singular", "~9940" for an estimate, or ">=65.1" for one that has not converged.
std::string format_condition(const TensorCharacteristics& characteristics);

void fields(OptionList& list, AnalyzeOptions& options);
void fields(Fields& f, AnalyzeResult& result);
void describe(Document& document, const AnalyzeResult& result);

/// For any result that holds some.
void fields(Fields& f, TensorCharacteristics& found);

}  // namespace assay
