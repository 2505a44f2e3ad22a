#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <charconv>

#include "assay/onnx/dialects/dialect.h"
#include "experiments/cli/command.h"
#include "experiments/cli/flag_checks.h"
#include "experiments/cli/precision_text.h"
#include "experiments/cli/sample_flags.h"
#include "experiments/studies/precision/precision_file.h"
#include "experiments/studies/precision/precision_table.h"

namespace assay {
namespace {

constexpr EnumNames<std::string_view, 4> kLayerOperators{"layer type",
                                                         {{{"Conv", "conv"},
                                                           {"ConvTranspose", "convtranspose"},
                                                           {"MatMul", "matmul"},
                                                           {"Gemm", "gemm"}}}};

struct PrecisionFlags {
  std::string model;
  std::string samples;
  std::string criteria = "balanced";
  std::optional<double> max_loss;
  std::optional<double> min_speedup;
  std::string metric = "auto";
  std::string cost = "time";
  std::vector<std::string> schemes;
  std::vector<std::string> pins;
  std::vector<std::string> shapes;
  std::vector<std::string> output_budgets;
  std::vector<std::string> priorities;
  std::vector<std::string> preferences;
  std::vector<std::string> sensitive;
  std::string export_path;
  PrecisionOptions direct;  // What needs no parsing.
};

// Calls `use(name, value)` for each NAME=VALUE.
template <class Use>
void for_each_assignment(const char* flag, const char* form, const std::vector<std::string>& items,
                         const Use& use) {
  for (const std::string& item : items) {
    located_at(fmt::format("{} {}", flag, item), [&] {
      const size_t equals = item.rfind('=');
      if (equals == std::string::npos) refuse("write it as {}", form);
      use(item.substr(0, equals), item.substr(equals + 1));
    });
  }
}

double parse_amount(const std::string& text) {
  double amount = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), amount);
  if (error != std::errc() || *end != '\0') refuse("\"{}\" is not a number", text);
  return amount;
}

PrecisionOptions options_from(const PrecisionFlags& flags, const RunOptions& run) {
  const PrecisionCriteria preset = kCriteriaNames.parse(flags.criteria);
  PrecisionOptions options = flags.direct;
  options.run = run;
  options.model = flags.model;
  options.samples = flags.samples;
  options.export_path = flags.export_path;
  options.shapes = parse_shapes(flags.shapes);
  options.criteria = {flags.max_loss.value_or(preset.max_accuracy_loss),
                      flags.min_speedup.value_or(preset.min_speedup)};
  options.metric = kLossMetricNames.parse(flags.metric);
  options.cost = kCostMeasureNames.parse(flags.cost);
  for (const std::string& name : flags.schemes) options.schemes.push_back(kSchemeNames.parse(name));
  using Text = const std::string&;
  for_each_assignment("--pin", "GLOB=SCHEME", flags.pins, [&](Text glob, Text scheme) {
    options.pins.push_back({glob, kSchemeNames.parse(scheme)});
  });
  for_each_assignment(
      "--output-budget", "NAME=LOSS", flags.output_budgets,
      [&](Text name, Text loss) { options.output_budgets[name] = parse_amount(loss); });
  for_each_assignment(
      "--priority", "SCHEME=NUMBER", flags.priorities, [&](Text scheme, Text amount) {
        options.strategy.priorities[kSchemeNames.parse(scheme)] = parse_amount(amount);
      });
  const auto profile_of = [&](Text op) -> PrecisionProfile& {
    return options.profiles[std::string(kLayerOperators.parse(op))];
  };
  for_each_assignment("--prefer", "OP=SCHEME", flags.preferences, [&](Text op, Text scheme) {
    profile_of(op).recommended_scheme = kSchemeNames.parse(scheme);
  });
  for (Text op : flags.sensitive) profile_of(op).quantization_sensitive = true;
  return options;
}

void add_rule_flags(CLI::App& app, PrecisionFlags& flags) {
  const auto add_repeated = [&](const char* name, std::vector<std::string>& items, const char* type,
                                const std::string& help) {
    return app.add_option(name, items, help)->type_name(type)->allow_extra_args(false);
  };
  add_repeated("--output-budget", flags.output_budgets, "NAME=LOSS",
               "One output's own budget; may be repeated");
  add_repeated("--schemes", flags.schemes, "LIST", "Allow only some of " + kSchemeNames.list())
      ->delimiter(',');
  add_repeated("--pin", flags.pins, "GLOB=SCHEME", "Fix nodes by name; may be repeated");
  add_repeated("--sensitive", flags.sensitive, "LIST", "Operator types that stay in fp32")
      ->delimiter(',');
  add_repeated("--prefer", flags.preferences, "OP=SCHEME,...", "The scheme that wins a type's ties")
      ->delimiter(',');
  std::vector<std::string> usual;
  usual.reserve(kSchemeList.size());
  for (const auto& [scheme, definition] : kSchemeList)
    usual.push_back(fmt::format("{}={}", definition.name, definition.priority));
  add_repeated("--priority", flags.priorities, "SCHEME=X,...",
               fmt::format("Breaks ties, and 0 forbids. Default: {}", fmt::join(usual, ",")))
      ->delimiter(',');
  PrecisionStrategy& strategy = flags.direct.strategy;
  app.add_option("--performance-weight", strategy.performance_weight,
                 "More lets a small gain spend more of the budget. Default: 0.5");
  app.add_option("--accuracy-weight", strategy.accuracy_weight, "The opposite. Default: 0.5");
}

void add_runtime_flags(CLI::App& app, PrecisionOptions& options) {
  RuntimeOptions& runtime = options.runtime;
  std::vector<std::string_view> names;
  for (const Dialect& dialect : dialects()) names.push_back(dialect.runtime);
  app.add_option("--runtime", runtime.name,
                 fmt::format("Where the plan will run: {}. Default: {} with --export, else {}",
                             fmt::join(names, ", "), kUsualRuntime, names[0]))
      ->type_name("NAME");
  app.add_option("--provider", runtime.provider,
                 "The runtime's execution provider or device. Default: its CPU")
      ->type_name("NAME");
  app.add_option("--worker", runtime.worker, "Start the runtime's worker this way, as over ssh")
      ->type_name("COMMAND");
  app.add_option(
         "--worker-timeout", runtime.worker_timeout_s,
         "How long a worker may be silent, besides 1 s for each MB of the model. Default: 30")
      ->type_name("SECONDS");
  app.add_option("--measure-with", options.measure_with,
                 "Time plans with a command that prints milliseconds for the model at {}")
      ->type_name("COMMAND");
}

}  // namespace

CommandAction define_precision(CLI::App& app) {
  const auto flags = std::make_shared<PrecisionFlags>();
  app.add_option("model", flags->model, "An ONNX file")->required()->type_name("MODEL.onnx");
  auto* samples = app.add_option("--samples", flags->samples,
                                 std::string(kSamplesHelp) +
                                     ". Without them, no range is fitted and no loss is claimed")
                      ->type_name("PATH");
  add_image_flags(app, flags->direct.images);
  app.add_option(
         "--criteria", flags->criteria,
         "A loss budget: accuracy (0.01), balanced (0.02, the default) or performance (0.05)")
      ->type_name("NAME");
  app.add_option("--max-loss", flags->max_loss, "A loss budget of your own");
  app.add_option("--min-speedup", flags->min_speedup, "The least speed-up that meets the criteria");
  app.add_option(
         "--metric", flags->metric,
         "The loss: auto (the default: the error in what varies), l2, cosine, kl, top1 or accuracy")
      ->type_name("NAME");
  app.add_option("--cost", flags->cost, "What is minimised: time (the default) or bitops")
      ->type_name("NAME");
  add_rule_flags(app, *flags);
  app.add_option("--weight-bits", flags->direct.weight_bits,
                 "7 or 8 for every 8-bit layer. Default: whichever is better for each")
      ->check(CLI::Range(7, 8).description(""));
  add_runtime_flags(app, flags->direct);
  app.add_option("--export", flags->export_path, "Write the quantised model")
      ->type_name("OUT.onnx")
      ->group(kOutputFlags);
  app.add_option("--shape", flags->shapes, "The shape of a synthetic input; may be repeated")
      ->type_name("NAME=1x3x224x224")
      ->allow_extra_args(false)
      ->excludes(samples);
  app.callback([&app] {
    const CLI::Option* save = app.get_option_no_throw("--save");
    if (save != nullptr && save->count() > 0) require_place_for_arrays(save->results().front());
  });
  return [flags](const RunOptions& run, const Monitor& monitor) {
    const PrecisionResult result = run_precision(options_from(*flags, run), monitor);
    return CommandOutput{
        to_json(result), describe_precision(result), to_table(result), {}, to_arrays(result)};
  };
}

}  // namespace assay
