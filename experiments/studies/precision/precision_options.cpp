#include <algorithm>
#include <cmath>

#include "engine/onnx/dialects/dialect.h"
#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/runnable_model.h"

namespace assay {
namespace {

constexpr EnumNames<std::string_view, 5> kLayerOperators{"layer type",
                                                         {{{"Conv", "conv"},
                                                           {"Gather", "gather"},
                                                           {"ConvTranspose", "convtranspose"},
                                                           {"MatMul", "matmul"},
                                                           {"Gemm", "gemm"}}}};

// A rule for one of these changes nothing, but the window offers one for every type that has MACs.
constexpr auto kUnquantizedLayers = std::to_array<std::string_view>(
    {"LSTM", "GRU", "RNN", "Einsum", "ConvInteger", "MatMulInteger", "QLinearConv", "QLinearMatMul",
     "Attention", "CausalConvWithState", "DeformConv"});

void add_criteria_options(OptionList& list, PrecisionOptions& options) {
  PrecisionCriteria& criteria = options.criteria;
  const auto limit_size = [&options](const std::string& word) {
    options.max_bytes = parse_bytes(word);
    options.cost = CostMeasure::Size;
    options.criteria.max_accuracy_loss = HUGE_VAL;
  };
  list.add("max-size",
           "The least loss in a file of this size, such as 40MB. It sets --cost size, and no loss "
           "budget",
           limit_size,
           [&options] {
             return options.max_bytes ? Words{format_word(*options.max_bytes)} : Words();
           })
      .shown_as("BYTES");
  list.add(
          "criteria", "A preset, by name, for a loss budget of 1%, 2% or 5%",
          [&criteria](const std::string& name) { criteria = kCriteriaNames.parse(name); },
          [] { return Words(); })
      .one_of(names_in(kCriteriaNames))
      .by_default("balanced");
  list.add("max-loss", criteria.max_accuracy_loss, "A loss budget of your own").recorded();
  list.add("min-speedup", criteria.min_speedup, "The least speed-up that meets the criteria")
      .recorded();
  list.add("output-budget", options.output_budgets, "One output's own loss budget")
      .shown_as("NAME=LOSS");
  Words metrics = names_in(kLossMetricNames);
  std::erase(metrics, format_word(LossMetric::Custom));  // It takes a function, and so Python.
  list.add("metric", options.metric, "What the loss is; auto takes the error in what varies")
      .one_of(metrics)
      .recorded();
  list.add("cost", options.cost,
           "What is minimised: measured time, MACs × bits × bits, or the file's bytes")
      .recorded();
}

void add_profile_options(OptionList& list, std::map<std::string, PrecisionProfile>& profiles) {
  const auto profile_of = [&profiles](const std::string& op) -> PrecisionProfile& {
    const bool is_kept =
        std::ranges::count(kUnquantizedLayers, op) > 0 || op.starts_with("com.microsoft.");
    return profiles[is_kept ? op : std::string(kLayerOperators.parse(op))];
  };
  const auto words_of = [&profiles](bool sensitive) {
    Words words;
    for (const auto& [op, profile] : profiles) {
      if (profile.quantization_sensitive != sensitive) continue;
      words.push_back(sensitive ? op : op + '=' + format_word(profile.recommended_scheme));
    }
    return words;
  };
  const auto prefer = [profile_of](const std::string& word) {
    const auto [op, scheme] = parse_assignment(word);
    profile_of(op).recommended_scheme = kSchemeNames.parse(scheme);
  };
  list.add("prefer", "The scheme that wins an operator type's ties", prefer,
           std::bind_front(words_of, false))
      .shown_as("OP=SCHEME,...")
      .listed();
  list.add(
          "sensitive", "Operator types that stay in fp32",
          [profile_of](const std::string& op) { profile_of(op).quantization_sensitive = true; },
          std::bind_front(words_of, true))
      .shown_as("OP,...")
      .listed();
}

void add_rule_options(OptionList& list, PrecisionOptions& options) {
  const auto pin = [&options](const std::string& word) {
    const auto [pattern, scheme] = parse_assignment(word);
    options.pins.push_back({pattern, kSchemeNames.parse(scheme)});
  };
  const auto pins = [&options] {
    return names_in(options.pins, [](const SchemePin& each) {
      return each.pattern + '=' + format_word(each.scheme);
    });
  };
  PrecisionStrategy& strategy = options.strategy;
  list.add("schemes", options.schemes, "Allow only these").by_default("all");
  list.add("pin", "Fix nodes by name. The last match counts, and overrides --schemes", pin, pins)
      .shown_as("GLOB=SCHEME")
      .repeated();
  const auto pick = [&options](const std::string& word) {
    const auto [id, scheme] = parse_assignment(word);
    options.pick[parse_word<NodeId>(id)] = kSchemeNames.parse(scheme);
  };
  const auto picked = [&options] {
    return names_in(options.pick, [](const auto& entry) {
      return fmt::format("{}={}", entry.first, name_of(entry.second));
    });
  };
  list.add("pick", "Take this plan in place of Assay's choice. Nodes left out are in fp32", pick,
           picked)
      .shown_as("ID=SCHEME,...")
      .listed();
  add_profile_options(list, options.profiles);
  list.add("priority", strategy.priorities, "Breaks ties between schemes, and 0 forbids one")
      .shown_as("SCHEME=X,...");
  list.add("performance-weight", strategy.performance_weight,
           "More lets a small gain spend more of the budget");
  list.add("accuracy-weight", strategy.accuracy_weight, "More lets a small gain spend less of it");
  list.add("weight-bits", options.weight_bits, "7 or 8 for every 8-bit layer")
      .within(7, 8)
      .by_default("the better for each");
}

void add_runtime_options(OptionList& list, PrecisionOptions& options) {
  RuntimeOptions& runtime = options.runtime;
  list.add(
          "runtime", "Where the plan will run",
          [&runtime](const std::string& name) { runtime.name = dialect_of(name).runtime; },
          [&options] { return Words{runtime_of(options)}; })
      .one_of(names_in(dialects(), &Dialect::runtime))
      .by_default(fmt::format("{} with --export, else {}", kUsualRuntime, RuntimeIdentity().name))
      .recorded();
  add_worker_options(list, runtime);
  list.add("measure-with", options.measure_with,
           "Time plans with a command that prints milliseconds for the model at {}")
      .as(OptionSpec::Type::Command);
}

}  // namespace

void fields(OptionList& list, PrecisionOptions& options) {
  add_model_option(list, options.model);
  add_samples_option(list, options.samples)
      .by_default("synthetic inputs, with no range fitted and no loss claimed");
  add_shape_option(list, options.shapes).excludes("samples");
  add_criteria_options(list, options);
  add_runtime_options(list, options);
  add_rule_options(list, options);
  list.add("until", options.until,
           "Finish early, after measuring this many layers and then plans of the front")
      .within(0, INT32_MAX);
  list.add("remeasure", options.remeasures, "Measure again what an earlier run has kept")
      .recorded(false);
  fields(list, options.images);
  fields(list, options.sequences);
  list.output("export", options.export_path, "OUT.onnx", "Write the quantised model");
}

}  // namespace assay
