#include "experiments/studies/analyze/analyze_file.h"

#include <cmath>

#include "experiments/studies/json_fields.h"

namespace assay {
namespace {

double read_statistic(const Json& field) {
  return read_optional<double>(field).value_or(ElementStatistics::kUndefined);
}

Json elements_to_json(const ElementStatistics& elements) {
  return {{"zeros", elements.zeros},
          {"nans", elements.nans},
          {"infinities", elements.infinities},
          {"minimum", elements.minimum},
          {"maximum", elements.maximum},
          {"mean", elements.mean},
          {"standard_deviation", elements.standard_deviation},
          {"smallest_magnitude", elements.smallest_magnitude}};
}

ElementStatistics read_elements(const Json& fields) {
  return {fields.at("zeros"),
          fields.at("nans"),
          fields.at("infinities"),
          read_statistic(fields.at("minimum")),
          read_statistic(fields.at("maximum")),
          read_statistic(fields.at("mean")),
          read_statistic(fields.at("standard_deviation")),
          read_statistic(fields.at("smallest_magnitude"))};
}

Json spectrum_to_json(const Spectrum& spectrum) {
  std::vector<int64_t> indices;
  std::vector<double> values;
  for (const SingularValue& singular : spectrum.values) {
    indices.push_back(singular.index);
    values.push_back(singular.value);
  }
  return {{"passes", spectrum.passes}, {"indices", indices}, {"values", values}};
}

Spectrum read_spectrum(const Json& tensor, const TensorCharacteristics& characteristics) {
  const Json& fields = tensor.at("spectrum");
  Spectrum spectrum{{},
                    characteristics.condition_number,
                    read_optional<int64_t>(tensor.at("rank")),
                    characteristics.condition_is_estimate,
                    characteristics.condition_converged,
                    fields.at("passes")};
  for (const Json& value : fields.at("values")) {
    spectrum.values.push_back(
        {fields.at("indices").at(spectrum.values.size()), read_number(value)});
  }
  return spectrum;
}

Json analyzed_tensor_to_json(const AnalyzedTensor& tensor) {
  const TensorAnalysis& analysis = tensor.analysis;
  Json fields{{"name", tensor.name},
              {"shape", tensor.shape},
              {"dtype", kDTypeNames.name(tensor.dtype)},
              {"sparse", tensor.is_sparse}};
  fields.update(to_json(analysis.characteristics));
  fields["rank"] = value_or_null(analysis.spectrum.rank);
  fields["dynamic_range_db"] = analysis.elements.dynamic_range_db();
  fields["int8_snr_db"] = analysis.distribution.int8_snr_db;
  fields["time_ms"] = tensor.time_ms;
  fields["elements"] = elements_to_json(analysis.elements);
  fields["histogram"] = analysis.distribution.histogram;
  fields["spectrum"] = spectrum_to_json(analysis.spectrum);
  return fields;
}

AnalyzedTensor read_analyzed_tensor(const Json& fields) {
  TensorAnalysis analysis;
  analysis.characteristics = read_characteristics(fields);
  analysis.elements = read_elements(fields.at("elements"));
  analysis.spectrum = read_spectrum(fields, analysis.characteristics);
  fields.at("histogram").get_to(analysis.distribution.histogram);
  // Where there is a signal, a ratio of null is a lossless one.
  if (analysis.elements.largest_magnitude() > 0) {
    analysis.distribution.int8_snr_db = read_number(fields.at("int8_snr_db"));
  }
  return {fields.at("name"),
          fields.at("shape").get<Shape>(),
          kDTypeNames.parse(fields.at("dtype").get<std::string>()),
          fields.at("sparse"),
          std::move(analysis),
          fields.at("time_ms")};
}

const char* condition_kind(const TensorCharacteristics& characteristics) {
  if (std::isnan(characteristics.condition_number)) return "undefined";
  if (std::isinf(characteristics.condition_number)) return "singular";
  if (!characteristics.condition_converged) return "lower bound";
  return characteristics.condition_is_estimate ? "estimate" : "exact";
}

}  // namespace

Json to_json(const TensorCharacteristics& characteristics) {
  return {{"size", characteristics.size},
          {"condition_number", characteristics.condition_number},
          {"sparsity", characteristics.sparsity},
          {"numerical_precision", characteristics.numerical_precision},
          {"memory_layout_score", characteristics.memory_layout_score},
          {"computational_complexity", characteristics.computational_complexity},
          {"singular", std::isinf(characteristics.condition_number)},
          {"condition_is_estimate", characteristics.condition_is_estimate},
          {"condition_converged", characteristics.condition_converged}};
}

TensorCharacteristics read_characteristics(const Json& fields) {
  const Json& condition = fields.at("condition_number");
  return {fields.at("size"),
          fields.at("singular").get<bool>() ? read_number(condition) : read_statistic(condition),
          fields.at("sparsity"),
          fields.at("numerical_precision"),
          fields.at("memory_layout_score"),
          fields.at("computational_complexity"),
          fields.at("condition_is_estimate"),
          fields.at("condition_converged")};
}

Json to_json(const AnalyzeResult& result) {
  Json json = result_header("analyze", result.provenance);
  json["notes"] = result.notes;
  Json& tensors = json["tensors"] = Json::array();
  for (const auto& tensor : result.tensors) tensors.push_back(analyzed_tensor_to_json(tensor));
  return json;
}

AnalyzeResult analyze_result_from_json(const Json& json) {
  AnalyzeResult result{read_result_header(json, "analyze"), {}, {}};
  read_result_fields([&] {
    json.at("notes").get_to(result.notes);
    for (const Json& fields : json.at("tensors")) {
      result.tensors.push_back(read_analyzed_tensor(fields));
    }
  });
  return result;
}

AnalyzeResult load_analyze_result(const std::filesystem::path& path) {
  const Json json = load_result(path);
  return located_at(path.string(), [&] { return analyze_result_from_json(json); });
}

Table to_table(const AnalyzeResult& result) {
  Table table{{"name", "shape", "dtype", "size", "condition_number", "condition_kind", "sparsity",
               "numerical_precision", "memory_layout_score", "computational_complexity", "rank",
               "dynamic_range_db", "int8_snr_db"},
              {}};
  for (const AnalyzedTensor& tensor : result.tensors) {
    const auto& [found, elements, distribution, spectrum] = tensor.analysis;
    table.rows.push_back(
        {tensor.name, format_shape(tensor.shape), std::string(kDTypeNames.name(tensor.dtype)),
         static_cast<double>(found.size), found.condition_number, condition_kind(found),
         found.sparsity, found.numerical_precision, found.memory_layout_score,
         found.computational_complexity,
         spectrum.rank ? static_cast<double>(*spectrum.rank) : ElementStatistics::kUndefined,
         elements.dynamic_range_db(), distribution.int8_snr_db});
  }
  return table;
}

}  // namespace assay
