#include <CLI/CLI.hpp>

#include "assay/precision/loss_format.h"
#include "experiments/cli/command.h"
#include "experiments/cli/sample_flags.h"
#include "experiments/cli/text_table.h"
#include "experiments/studies/precision/precision_file.h"
#include "experiments/studies/precision/precision_table.h"

namespace assay {
namespace {

struct PrecisionFlags {
  std::string model;
  std::string samples;
  std::string criteria = "balanced";
  std::optional<double> max_loss;
  std::optional<double> min_speedup;
  std::string metric = "l2";
  std::string cost = "time";
  std::vector<std::string> schemes;
  std::vector<std::string> pins;
  std::vector<std::string> shapes;
  ImageOptions images;
};

PrecisionOptions options_from(const PrecisionFlags& flags, const RunOptions& run) {
  const PrecisionCriteria preset = kCriteriaNames.parse(flags.criteria);
  PrecisionOptions options{run,
                           flags.model,
                           flags.samples,
                           parse_shapes(flags.shapes),
                           {flags.max_loss.value_or(preset.max_accuracy_loss),
                            flags.min_speedup.value_or(preset.min_speedup)},
                           kLossMetricNames.parse(flags.metric),
                           kCostMeasureNames.parse(flags.cost)};
  options.images = flags.images;
  for (const std::string& name : flags.schemes)
    options.schemes.push_back(kPlannedSchemes.parse(name));
  for (const std::string& pin : flags.pins) {
    const size_t equals = pin.rfind('=');
    if (equals == std::string::npos) refuse("--pin {}: write it as GLOB=SCHEME", pin);
    options.pins.push_back({pin.substr(0, equals), kPlannedSchemes.parse(pin.substr(equals + 1))});
  }
  return options;
}

std::string describe_layers(const PrecisionResult& result) {
  TextTable table({">id", "name", "op", ">MACs", "scheme", "kernel", ">confidence", "why"});
  for (const auto& [id, plan] : result.report.plan.nodes) {
    const NodeSummary& node = result.graph.nodes[id];
    const PrecisionRecommendation& advice = result.report.nodes.at(id);
    table.add_row({std::to_string(id), node.name, node.op,
                   node.macs ? format_count(static_cast<double>(*node.macs)) : std::string("?"),
                   std::string(kSchemeNames.name(plan.scheme)),
                   std::string(kConvolutionAlgorithmNames.name(plan.algorithm)),
                   fmt::format("{:.2f}", advice.confidence), advice.reasoning});
  }
  return table.format();
}

std::string describe_plans(const PrecisionResult& result) {
  const bool timed = result.cost == CostMeasure::Time;
  TextTable table(
      {"plan", ">int8 MACs", timed ? ">speed-up" : ">fewer bitops",
       fmt::format(">{} loss on search samples", kLossMetricNames.name(result.metric))});
  const auto add = [&](const std::string& name, const PlanPoint& point) {
    table.add_row({name, fmt::format("{:.0f}%", 100 * point.int8_mac_share),
                   fmt::format("{:.2f}×", point.speedup) +
                       (timed ? fmt::format(" ± {:.2f}", point.speedup_noise) : ""),
                   format_loss(point.loss)});
  };
  const PrecisionReport& report = result.report;
  add("chosen", report.chosen);
  add("fixed rule (all int8)", report.fixed_rule);
  if (report.oracle) add(fmt::format("oracle (regret {:.2f})", *report.regret), *report.oracle);
  return table.format();
}

std::string describe_result(const PrecisionResult& result) {
  const PlanVerdict& verdict = result.report.verdict;
  std::string text = describe_layers(result) + '\n' + describe_plans(result) + '\n';
  text += wrapped(verdict.finding);
  for (const std::string& note : result.graph.notes) text += wrapped(note);
  return text + fmt::format("The criteria are {}. Measured on {}.\n",
                            verdict.meets_criteria ? "met" : "NOT met",
                            describe_machine(result.provenance));
}

}  // namespace

CommandAction define_precision(CLI::App& app) {
  const auto flags = std::make_shared<PrecisionFlags>();
  app.add_option("model", flags->model, "An ONNX file")->required()->type_name("MODEL.onnx");
  auto* samples = app.add_option("--samples", flags->samples,
                                 std::string(kSamplesHelp) + ". Default: synthetic")
                      ->type_name("PATH");
  add_image_flags(app, flags->images);
  app.add_option(
         "--criteria", flags->criteria,
         "A loss budget: accuracy (0.01), balanced (0.02, the default) or performance (0.05)")
      ->type_name("NAME");
  app.add_option("--max-loss", flags->max_loss, "A loss budget of your own");
  app.add_option("--min-speedup", flags->min_speedup, "The least speed-up that meets the criteria");
  app.add_option("--metric", flags->metric, "The loss: l2 (the default), top1 or accuracy")
      ->type_name("NAME");
  app.add_option("--cost", flags->cost, "What is minimised: time (the default) or bitops")
      ->type_name("NAME");
  app.add_option("--schemes", flags->schemes, "Allow only some of " + kPlannedSchemes.list())
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--pin", flags->pins, "Fix nodes by name; may be repeated")
      ->type_name("GLOB=SCHEME")
      ->allow_extra_args(false);
  app.add_option("--shape", flags->shapes, "The shape of a synthetic input; may be repeated")
      ->type_name("NAME=1x3x224x224")
      ->allow_extra_args(false)
      ->excludes(samples);
  return [flags](const RunOptions& run, const Monitor& monitor) {
    const PrecisionResult result = run_precision(options_from(*flags, run), monitor);
    return CommandOutput{to_json(result), describe_result(result), to_table(result)};
  };
}

}  // namespace assay
