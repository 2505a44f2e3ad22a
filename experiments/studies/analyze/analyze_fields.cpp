#include "experiments/studies/analyze/analyze_study.h"

namespace assay {

inline const auto& names_of(DType /*value*/) { return kDTypeNames; }

namespace {

void element_fields(Fields& f, ElementStatistics& elements) {
  f.add("zeros", elements.zeros, "How many are 0");
  f.add("nans", elements.nans, "How many are NaN");
  f.add("infinities", elements.infinities, "How many are infinite");
  f.add("minimum", elements.minimum, "Of the finite ones", NullIsUndefined);
  f.add("maximum", elements.maximum, "Of the finite ones", NullIsUndefined);
  f.add("mean", elements.mean, "Of the finite ones", NullIsUndefined);
  f.add("standard_deviation", elements.standard_deviation, "Of the finite ones", NullIsUndefined);
  f.add("smallest_magnitude", elements.smallest_magnitude, "Other than 0", NullIsUndefined);
}

void spectrum_fields(Fields& f, Spectrum& spectrum) {
  std::vector<int64_t> indices;
  std::vector<double> values;
  for (const auto& [index, value] : spectrum.values) {
    indices.push_back(index);
    values.push_back(value);
  }
  f.add("passes", spectrum.passes, "Of Lanczos iteration, if it is an estimate");
  f.add("indices", indices, "The rank of each value; the largest has 0");
  f.add("values", values, "Singular values, largest first", NullIsInfinite);
  f.require([&] { return indices.size() == values.size(); }, "a spectrum lacks some indices");
  for (size_t i = 0; f.reading() && i < values.size(); ++i)
    spectrum.values.push_back({indices[i], values[i]});
}

void tensor_fields(Fields& f, AnalyzedTensor& tensor) {
  TensorAnalysis& analysis = tensor.analysis;
  Spectrum& spectrum = analysis.spectrum;
  f.add("name", tensor.name, "As in the file");
  f.add("shape", tensor.shape, "As in the file");
  f.add("dtype", tensor.dtype, "The type of its elements");
  f.add("sparse", tensor.is_sparse, "Whether the file stores it as a sparse matrix");
  fields(f, analysis.characteristics);
  f.add("rank", spectrum.rank, "Null where it could not be found");
  f.add("elements", analysis.elements, "Their statistics", Required, element_fields);
  f.derived(
      "dynamic_range_db", [&] { return analysis.elements.dynamic_range_db(); },
      "The largest magnitude over the smallest", NullIsUndefined);
  // Where there is a signal, a ratio of null is a lossless one.
  f.add("int8_snr_db", analysis.distribution.int8_snr_db, "Of rounding to 8 bits with one scale",
        analysis.elements.largest_magnitude() > 0 ? NullIsInfinite : NullIsUndefined);
  f.add("time_ms", tensor.time_ms, "That the analysis took");
  f.add("histogram", analysis.distribution.histogram,
        "Equal bins, from the minimum to the maximum");
  f.add("spectrum", spectrum, "Of the tensor as a matrix", Required, spectrum_fields);
  if (!f.reading()) return;
  spectrum.condition_number = analysis.characteristics.condition_number;
  spectrum.is_estimate = analysis.characteristics.condition_is_estimate;
  spectrum.converged = analysis.characteristics.condition_converged;
}

}  // namespace

void fields(OptionList& list, AnalyzeOptions& options) {
  constexpr int64_t kMostPasses = 10'000'000;  // Each is remembered in two doubles.
  list.input("file", options.file, "FILE",
             "A Matrix Market, LIBSVM, CSV, .npy or .npz file, or an .onnx model")
      .positional();
  list.add("max-passes", options.max_passes, "Lanczos passes for a matrix too large to decompose")
      .within(1, kMostPasses)
      .by_default("by its size");
}

void fields(Fields& f, TensorCharacteristics& found) {
  bool is_singular = std::isinf(found.condition_number);
  f.add("size", found.size, "Its number of elements");
  f.add("singular", is_singular, "Whether the condition number is infinite");
  f.add("condition_number", found.condition_number,
        "Null if it is singular, or an element is not finite",
        is_singular ? NullIsInfinite : NullIsUndefined);
  f.add("condition_is_estimate", found.condition_is_estimate, "Whether it is from an iteration");
  f.add("condition_converged", found.condition_converged,
        "If not, the condition number is a lower bound");
  f.add("sparsity", found.sparsity, "The share of its elements that are 0");
  f.add("numerical_precision", found.numerical_precision, "See [tensor analysis](analysis.md)");
  f.add("memory_layout_score", found.memory_layout_score, "See [tensor analysis](analysis.md)");
  f.add("computational_complexity", found.computational_complexity,
        "Operations in one pass over it");
}

void fields(Fields& f, AnalyzeResult& result) {
  header_fields(f, "analyze", result.provenance);
  f.add("notes", result.notes, "What in the file was left out");
  f.add("tensors", result.tensors, "Each of the file's", Required, tensor_fields);
}

}  // namespace assay
