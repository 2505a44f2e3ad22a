#include "experiments/studies/precision/plan_file.h"

#include <algorithm>
#include <cmath>

#include "experiments/studies/json_fields.h"

namespace assay {
namespace {

std::string array_name(NodeId id, const char* what) { return fmt::format("nodes/{}/{}", id, what); }

bool is_scale(float value) { return std::isnormal(value) && value > 0; }

void write_quantization(const Quantization& quantization, const std::string& end, Json& fields) {
  fields[end + "_scale"] = quantization.scale;
  fields[end + "_zero_point"] = quantization.zero_point;
}

class NodePlanReader {
 public:
  NodePlanReader(const Json& fields, const NamedTensors& arrays)
      : fields_(fields),
        arrays_(arrays),
        plan_{read_scheme(fields.at("scheme")), read_algorithm(fields)} {}

  NodePlan read() && {
    if (!is_quantized(plan_.scheme)) return plan_;
    if (fields_.contains("output_scale")) plan_.output = quantization(fields_, "output");
    if (fields_.contains("operands")) {
      for (const Json& operand : fields_["operands"]) {
        plan_.operands.push_back(operand.is_null() ? std::nullopt
                                                   : std::optional(quantization(operand, "input")));
      }
      require(plan_.joins_region() && forms_regions(plan_.scheme), "list of operands");
      return plan_;
    }
    if (is_calibrated(plan_.scheme)) plan_.input = quantization(fields_, "input");
    plan_.input_factors = numbers("input_factors");
    plan_.output_factors = numbers("output_factors");
    require(std::ranges::all_of(plan_.input_factors, is_scale) &&
                std::ranges::all_of(plan_.output_factors, is_scale),
            "factor");
    if (const Tensor* levels = find("levels")) read_weights(*levels);
    return std::move(plan_);
  }

 private:
  void require(bool holds, const char* what) const {
    require_intact(holds,
                   fmt::format("node {} has an impossible {}", fields_.at("id").dump(), what));
  }

  const Tensor* find(const char* what) const {
    const auto entry = arrays_.find(array_name(fields_.at("id"), what));
    return entry == arrays_.end() ? nullptr : &entry->second;
  }

  std::vector<float> numbers(const char* what) const {
    return find(what) == nullptr ? std::vector<float>() : find(what)->to_vector<float>();
  }

  Quantization quantization(const Json& fields, const std::string& end) const {
    const float scale = fields.at(end + "_scale");
    const Json& zero = fields.at(end + "_zero_point");
    const bool is_level = multiplies_integers(plan_.scheme, 16) ? zero == kInt16ZeroPoint
                                                                : zero >= 0 && zero <= kTopLevel;
    require(is_scale(scale) && zero.is_number_integer() && is_level, "scale or zero point");
    return {scale, zero};
  }

  void read_weights(const Tensor& levels) {
    const QuantizedWeights& weights = plan_.weights.emplace(
        QuantizedWeights{levels.contiguous(), numbers("scales"), numbers("bias")});
    const auto fits = [&](int level) { return std::abs(level) <= max_weight_level(plan_.scheme); };
    require(
        levels.dtype() == (multiplies_integers(plan_.scheme, 16) ? DType::Int16 : DType::Int8) &&
            levels.rank() == 2 && levels.shape()[0] == std::ssize(weights.scales) &&
            weights.bias.size() == weights.scales.size() &&
            std::ranges::all_of(levels.to_vector<int16_t>(), fits),
        "array of weights");
  }

  const Json& fields_;
  const NamedTensors& arrays_;
  NodePlan plan_;
};

}  // namespace

Scheme read_scheme(const Json& field) { return kSchemeNames.parse(field.get<std::string>()); }

ConvolutionAlgorithm read_algorithm(const Json& fields) {
  return kConvolutionAlgorithmNames.parse(fields.at("algorithm").get<std::string>());
}

void write_node_plan(const NodePlan& plan, Json& fields) {
  fields["algorithm"] = kConvolutionAlgorithmNames.name(plan.algorithm);
  if (!is_calibrated(plan.scheme)) return;
  if (!plan.joins_region()) write_quantization(plan.input, "input", fields);
  for (const std::optional<Quantization>& operand : plan.operands) {
    Json& written = fields["operands"].emplace_back();
    if (operand) write_quantization(*operand, "input", written);
  }
  if (plan.output) write_quantization(*plan.output, "output", fields);
}

void add_plan_arrays(const Plan& plan, NamedTensors& arrays) {
  for (const auto& [id, node] : plan.nodes) {
    const auto add = [&arrays, node_id = id](const char* what, const std::vector<float>& values) {
      if (!values.empty()) arrays[array_name(node_id, what)] = Tensor::from_values(values);
    };
    add("input_factors", node.input_factors);
    add("output_factors", node.output_factors);
    if (!node.weights) continue;
    arrays[array_name(id, "levels")] = node.weights->levels;
    add("scales", node.weights->scales);
    add("bias", node.weights->bias);
  }
}

NodePlan read_node_plan(const Json& fields, const NamedTensors& arrays) {
  return NodePlanReader(fields, arrays).read();
}

}  // namespace assay
