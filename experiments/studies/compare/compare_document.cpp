#include <fmt/ranges.h>

#include <algorithm>

#include "experiments/document/format.h"
#include "experiments/studies/compare/compare_study.h"
#include "experiments/studies/phase_speeds.h"

namespace assay {
namespace {

// A runtime whose loss is this many times the exact one has added errors of its own.
constexpr double kRuntimesOwnError = 1.5;
// Below this, two runtimes differ by the order of their sums.
constexpr double kLeastTellingLoss = 1e-3;
constexpr size_t kMostUnfusedNamed = 3;

std::string why_wrong(const CompareResult& result) {
  if (result.layers.empty()) return "No tensor inside the two could be matched.";
  const ComparedLayer& worst = result.layers.front();
  if (worst.own_loss == 0) return "No layer differs from the original's.";
  std::string text = fmt::format(
      "\"{}\" has the largest error of its own, {}, so it is the first to put back in float. ",
      worst.name, format_loss(worst.own_loss));
  const ComparedLayer* jump = result.first_jump();
  if (jump == nullptr) return text + "The error builds up with no jump.";
  return text + fmt::format("The error first jumps {}, to {}.",
                            jump == &worst ? "there" : fmt::format("at \"{}\"", jump->name),
                            format_loss(jump->accumulated_loss));
}

const char* runtimes_likely_fault(const CompareResult& result) {
  const auto is_blocked = [](const KernelKind& kind) { return kind.kernel == "MatMulNBits"; };
  if (std::ranges::any_of(result.kernels, is_blocked))
    return " At accuracy_level 4, MatMulNBits rounds its activations to 8 bits.";
  if (std::ranges::none_of(result.kernels, &KernelKind::multiplies_integers)) return "";
  return " Sums of 8-bit products saturate on a CPU without VNNI, unless the weights are unsigned "
         "or have 7 bits.";
}

std::string why_slow(const CompareResult& result) {
  std::string text;
  if (const Words& names = result.unfused; !names.empty()) {
    const auto named = std::span(names).first(std::min(names.size(), kMostUnfusedNamed));
    text += fmt::format(" {} did not fuse into integer kernels: {}{}.",
                        plural(std::ssize(names), "layer"), fmt::join(named, ", "),
                        named.size() < names.size() ? " and others" : "");
  }
  KernelKind conversions;
  for (const KernelKind& kind : result.kernels) {
    conversions.count += kind.converts ? kind.count : 0;
    conversions.share += kind.converts ? kind.share : 0;
  }
  if (conversions.count == 0) return text;
  return text + fmt::format(" It spends {:.0f}% of its time on {}.", 100 * conversions.share,
                            plural(conversions.count, "conversion"));
}

void add_compared_layers(Document& document, const CompareResult& result) {
  Chart chart{"Where the error comes from.",
              "Each matched tensor's relative error: its own, from the original's inputs to it, "
              "and all that has built up.",
              {"tensor, in the order of the graph"},
              {"error (%)"},
              {{"accumulated"}, {"own", {}, false}}};
  Table table{{">id", "layer", "op", ">own loss", ">accumulated"}};
  document.data = {{"id", "name", "op", "tensor", "place", "own_loss", "accumulated_loss"}};
  for (const ComparedLayer& layer : result.layers) {
    chart.series[0].points.emplace_back(layer.place + 1, 100 * layer.accumulated_loss);
    chart.series[1].points.emplace_back(layer.place + 1, 100 * layer.own_loss);
    table.add({layer.id, layer.name, layer.op, measure_cell("loss", layer.own_loss),
               measure_cell("loss", layer.accumulated_loss)});
    document.data.add({layer.id, layer.name, layer.op, layer.tensor, layer.place, layer.own_loss,
                       layer.accumulated_loss});
  }
  if (result.layers.empty()) return;
  for (Chart::Series& series : chart.series) std::ranges::sort(series.points);
  document.add_figures("compare", {chart});
  document.add_ranking("Layers, worst first", std::move(table));
}

}  // namespace

void describe(Document& document, const CompareResult& result) {
  const std::string runtime = runtime_title(result.runtime);
  document.title = "Comparison";
  document.timed_on = describe_runtime(result.runtime);
  document.add_measure("loss", result.loss);
  document.add_measure("speedup", result.speedup);
  document.key_figures = {
      {format_loss(result.loss), "loss, on " + plural(result.samples, "sample")},
      {format_speedup(result.speedup, result.speedup_noise),
       fmt::format("speed-up in {}: {} against {}", runtime, format_time(result.other_ms),
                   format_time(result.original_ms))}};
  document.finding = why_wrong(result);
  if (result.loss > kLeastTellingLoss && result.loss > kRuntimesOwnError * result.exact_loss) {
    document.finding = fmt::format(
        "Much of the loss is {}'s own: in exact arithmetic it is {}.{} Apart from that: {}",
        runtime, format_loss(result.exact_loss), runtimes_likely_fault(result), document.finding);
  }
  document.finding += why_slow(result);
  if (result.max_loss && !(result.loss <= *result.max_loss))
    document.failure = fmt::format("the loss of {} is over the limit of {}",
                                   format_loss(result.loss), format_loss(*result.max_loss));
  add_phase_speeds(document, result.phases);
  document.add_notes(result.notes);

  Table outputs{{"output", ">loss", "judged by"}};
  for (const ComparedOutput& output : result.outputs)
    outputs.add({output.name, measure_cell("loss", output.loss), output.judged_by});
  document.add_ranking("Outputs", std::move(outputs));
  add_compared_layers(document, result);
  Table kernels{{"kernel", ">count", ">share of the time", "only converts"}};
  for (const KernelKind& kind : result.kernels)
    kernels.add({kind.kernel,
                 kind.count,
                 {fmt::format("{:.1f}%", 100 * kind.share), kind.share},
                 kind.converts ? "yes" : ""});
  kernels.drop_empty_columns();
  document.add_ranking("Its kernels in " + runtime, std::move(kernels));
}

}  // namespace assay
