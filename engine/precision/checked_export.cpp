#include "assay/precision/checked_export.h"

#include <algorithm>

#include "assay/onnx/export.h"
#include "assay/onnx/import.h"
#include "assay/rewrites/rewrites.h"
#include "assay/runtimes/delegation.h"
#include "engine/formats/file.h"
#include "engine/precision/loss/loss_format.h"
#include "engine/precision/loss/loss_meter.h"

namespace assay {
namespace {

constexpr size_t kCheckedSamples = 8;
// A large file takes seconds for each, and has many values to show a fault in.
constexpr int64_t kLargeFileBytes = int64_t{8} << 20;
constexpr size_t kLargeFileSamples = 4;
constexpr size_t kSecondLookSamples = 64;
// Independent roundings would differ by √2 times the loss.
constexpr double kMostDifferenceInLosses = 2;
// What another order of float32 sums can do.
constexpr double kFloatDifference = 1e-3;
// By the rule of three, what n samples never showed may have a share of 3 / n.
constexpr double kUnluckySamples = 3;

// Where a few inputs decide a loss, as those near a classifier's boundary do, the plan may be lucky
// on them and a right export not. This is its loss had it lost as much on three more samples as on
// its worst, or on one that changes an answer.
double loss_if_unlucky(LossColumn own) {
  double worst = own.scale == LossScale::Answers ? 1 : 0;
  double borderline = 0;
  for (const LossTerm& term : own.terms) {
    worst = std::max(worst, term.error);
    borderline += term.borderline_error / static_cast<double>(own.terms.size());
  }
  own.terms.push_back({kUnluckySamples * std::max(worst, borderline), 0});
  return own.value();
}

double worst_value(const MeasuredLoss& loss) {
  double worst = 0;
  for (const LossColumn& column : loss.columns) worst = std::max(worst, column.value());
  return worst;
}

ExportCheck compare_on(size_t first_look, const Graph& graph, const Plan& plan, Graph exported,
                       std::span<const Sample> samples, const Target& target,
                       const Monitor& monitor) {
  const SkeletonCompiler model = SkeletonCompiler(graph).with_residuals_apart();
  const SkeletonCompiler file(std::move(exported));
  std::vector<ValueId> parts = judged_values(file.graph(), LossMetric::L2);
  if (parts.size() != judged_values(model.graph(), LossMetric::L2).size()) {
    throw Error("the export failed its check: its outputs are not made of the model's parts");
  }
  SampleRunner runner(file.for_variant(cut(file.graph(), std::move(parts))), {}, target);
  std::string failure;
  for (const bool is_second_look : {false, true}) {
    const std::vector<Sample> some =
        spread_samples(samples, is_second_look ? kSecondLookSamples : first_look);
    const std::vector<size_t> all = evenly_spread(some.size(), some.size());
    const auto from_file = [&](size_t sample) { return runner.run(some[sample].inputs()); };
    LossMeter against_fp32(model, {}, some, LossMetric::L2, target, monitor);
    const MeasuredLoss planned = against_fp32.measure(plan, monitor);
    const MeasuredLoss difference = LossMeter(model, plan, some, LossMetric::L2, target, monitor)
                                        .judge(all, from_file, monitor);
    failure.clear();
    for (size_t part = 0; part < planned.columns.size(); ++part) {
      const LossColumn& own = planned.columns[part];
      const double loss = is_second_look ? loss_if_unlucky(own) : own.value();
      const double apart = difference.columns[part].value();
      if (apart <= kMostDifferenceInLosses * loss + kFloatDifference) continue;
      failure = fmt::format("it differs from the plan by {}, and the plan from fp32 by only {}",
                            format_loss(apart), format_loss(own.value()));
    }
    if (!failure.empty()) continue;
    return {.samples = static_cast<int>(some.size()),
            .plan_loss = worst_value(planned),
            .file_loss = worst_value(against_fp32.judge(all, from_file, monitor)),
            .difference = worst_value(difference)};
  }
  throw Error("the export failed its check: " + failure);
}

}  // namespace

ExportCheck check_export(const Graph& graph, const Plan& plan, Graph exported,
                         std::span<const Sample> samples, const Target& target,
                         const Monitor& monitor) {
  return compare_on(kCheckedSamples, graph, plan, std::move(exported), samples, target, monitor);
}

ExportCheck export_model(const Graph& graph, const Plan& plan, std::span<const Sample> samples,
                         const std::filesystem::path& path, const Target& target,
                         const Monitor& monitor) {
  monitor.report("Exporting", 0);
  const OnnxFiles files =
      encode_onnx_files(graph, plan, {.data_name = path.filename().string() + ".data"});
  monitor.report("Checking the export", 0.2);
  ExportCheck check;
  if (quantizes_any(plan)) {
    Graph exported = decode_onnx_files(files, input_names(graph));
    delegate_as_in(graph, exported);
    const auto compare = [&] {
      return compare_on(files.bytes() > kLargeFileBytes ? kLargeFileSamples : kCheckedSamples,
                        graph, plan, std::move(exported), samples, target, monitor);
    };
    // The original has run, so a node that is refused now has been dropped from a later opset.
    check = has_placeholders(graph) ? located_at("in the opset that quantised nodes need", compare)
                                    : compare();
  }
  write_onnx_files(files, path);
  if (read_output_file(path) != *files.model)
    throw Error(path.string() + ": it does not read back as written");
  check.hash = content_hash(*files.model);
  if (files.data) check.hash = content_hash(check.hash + content_hash(*files.data));
  check.bytes = files.bytes();
  check.data_file = files.data_name;
  return check;
}

}  // namespace assay
