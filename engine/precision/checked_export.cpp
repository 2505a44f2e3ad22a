#include "assay/precision/checked_export.h"

#include <cmath>

#include "assay/formats/file.h"
#include "assay/onnx/export.h"
#include "assay/onnx/import.h"
#include "assay/precision/loss/loss_format.h"
#include "assay/precision/loss/loss_meter.h"
#include "assay/rewrites/rewrites.h"

namespace assay {
namespace {

constexpr size_t kCheckedSamples = 8;
// A large file takes seconds for each, node by node, and has many values to show a fault in.
constexpr size_t kLargeFileBytes = size_t{8} << 20;
constexpr size_t kLargeFileSamples = 4;
// Independent roundings would differ by √2 times the loss.
constexpr double kMostDifferenceInLosses = 2;
// What another order of float32 sums can do.
constexpr double kFloatDifference = 1e-3;

}  // namespace

ExportCheck check_export(const Graph& graph, const Plan& plan, Graph exported,
                         std::span<const Sample> samples, const Target& target,
                         const Monitor& monitor) {
  std::vector<Sample> some;
  for (const size_t index : evenly_spread(samples.size(), kCheckedSamples)) {
    some.insert(some.end(), samples[index]);
  }
  const std::vector<size_t> all = evenly_spread(some.size(), some.size());
  const SkeletonCompiler model = SkeletonCompiler(graph).with_residuals_apart();
  const SkeletonCompiler file(std::move(exported));
  std::vector<ValueId> parts = judged_parts(file.graph());
  if (parts.size() != judged_parts(model.graph()).size()) {
    throw Error("the export failed its check: its outputs are not made of the model's parts");
  }
  SampleRunner runner(file.for_variant(cut(file.graph(), std::move(parts))), {}, target);
  const auto from_file = [&](size_t sample) { return runner.run(some[sample].inputs()); };

  LossMeter against_fp32(model, {}, some, LossMetric::L2, target, monitor);
  const MeasuredLoss planned = against_fp32.measure(plan, monitor);
  const MeasuredLoss difference =
      LossMeter(model, plan, some, LossMetric::L2, target, monitor).judge(all, from_file, monitor);
  for (size_t part = 0; part < planned.parts.size(); ++part) {
    // On so few samples, the plan's own loss may be low by chance.
    const LossEstimate& own = planned.parts[part];
    const double loss = std::isfinite(own.upper_bound) ? own.upper_bound : 2 * own.value;
    if (difference.parts[part].value <= kMostDifferenceInLosses * loss + kFloatDifference) continue;
    throw Error(
        fmt::format("the export failed its check: it differs from the plan by {}, and the plan "
                    "from fp32 by only {}",
                    format_loss(difference.parts[part].value), format_loss(own.value)));
  }
  return {.samples = static_cast<int>(some.size()),
          .plan_loss = planned.loss.value,
          .file_loss = against_fp32.judge(all, from_file, monitor).loss.value,
          .difference = difference.loss.value};
}

ExportCheck export_model(const Graph& graph, const Plan& plan, std::span<const Sample> samples,
                         const std::filesystem::path& path, const Target& target,
                         const Monitor& monitor) {
  monitor.report("Exporting", 0);
  const std::string bytes = encode_onnx(graph, plan);
  monitor.report("Checking the export", 0.2);
  ExportCheck check;
  if (quantizes_any(plan)) {
    const size_t most = bytes.size() > kLargeFileBytes ? kLargeFileSamples : samples.size();
    check = check_export(graph, plan, decode_onnx(bytes, input_names(graph)),
                         samples.first(std::min(most, samples.size())), target, monitor);
  }
  write_file(path, bytes);
  if (read_output_file(path) != bytes)
    throw Error(path.string() + ": it does not read back as written");
  check.hash = content_hash(bytes);
  check.bytes = std::ssize(bytes);
  return check;
}

}  // namespace assay
