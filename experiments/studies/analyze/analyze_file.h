#pragma once

#include "experiments/studies/analyze/analyze_study.h"
#include "experiments/studies/result_file.h"
#include "experiments/studies/table.h"

namespace assay {

Json to_json(const AnalyzeResult& result);

/// Throws InputError for a result that is damaged or from another study.
AnalyzeResult analyze_result_from_json(const Json& json);

/// The same from a file, which any error names.
AnalyzeResult load_analyze_result(const std::filesystem::path& path);

/// A row for each tensor.
Table to_table(const AnalyzeResult& result);

/// The characteristics as fields of an object, for any result that holds some.
Json to_json(const TensorCharacteristics& characteristics);
/// The reverse, to be called inside read_result_fields().
TensorCharacteristics read_characteristics(const Json& fields);

}  // namespace assay
