#include "engine/precision/measured_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "assay/analysis/tensor_analysis.h"
#include "assay/onnx/export.h"
#include "assay/runtimes/runtime.h"
#include "engine/core/transformed.h"
#include "engine/formats/file.h"
#include "engine/onnx/dialects/dialect.h"
#include "engine/precision/evidence/measurement.h"
#include "engine/precision/loss/language_model.h"
#include "engine/quantize/grouped_rounding.h"
#include "engine/skeleton/input_layouts.h"

namespace assay {
namespace {

// Weights' condition numbers are exact up to about 330x330. Beyond that they are estimated, in
// fewer passes over a larger model, since they are only shown.
constexpr double kMostWeightSvdFlops = 1e8;
constexpr double kWeightsPassedOver = 2e8;
constexpr double kFewestWeightPasses = 3;
constexpr double kMostWeightPasses = 32;
constexpr size_t kShownBins = 64;
constexpr int64_t kMostShownElements = int64_t{1} << 20;
// A first look at a plan's loss takes this many MACs, and at least so many samples.
constexpr double kQuickLookMacs = 3e10;
constexpr size_t kFewestQuickSamples = 8;
// Screening has about this long for each plan.
constexpr TimingEffort kScreeningEffort{
    .fewest_repetitions = 5, .duration_ms = 400, .small_noise = 0.015};
// The same, where times are only reported.
constexpr TimingEffort kReportingEffort{
    .fewest_repetitions = 5, .duration_ms = 100, .small_noise = 0.015};
constexpr TimingEffort kFinalEffort{
    .fewest_repetitions = 5, .duration_ms = 2500, .small_noise = 0.01, .rounds = 3};
// Large weights take seconds to load, and lie in no cache wherever they are put.
constexpr int64_t kLargeWeightBytes = int64_t{32} << 20;
// A worker takes about a second to load a file of this size.
constexpr double kSlowFileBytes = 200e6;
constexpr TimingEffort kLargeFinalEffort{
    .fewest_repetitions = 13, .duration_ms = 4000, .small_noise = 0.01};
constexpr TimingEffort kReadBackEffort{.fewest_repetitions = 5, .profiles = true};
// Each repetition of a command starts a program, which may build an engine.
constexpr int kCommandScreeningRepetitions = 1;
constexpr int kCommandFinalRepetitions = 3;

AnalysisOptions completed(AnalysisOptions options) {
  if (options.weight_bits != 0 && options.weight_bits != 7 && options.weight_bits != 8) {
    refuse("weights have 7 or 8 bits, not {}", options.weight_bits);
  }
  if ((options.metric == LossMetric::Custom) != (options.custom_loss != nullptr)) {
    refuse("the custom metric goes with a function of your own, which Python and C++ can give");
  }
  if (options.runtime) options.dialect = options.runtime->identity().name;
  const Dialect& dialect = options.dialect.empty() ? dialects()[0] : dialect_of(options.dialect);
  options.dialect = dialect.runtime;
  if (!options.runtime && &dialect == dialects().data()) options.runtime = make_engine_runtime();
  if (!options.runtime && options.cost == CostMeasure::Time)
    refuse("there is no {} to time plans in", dialect.title);
  return options;
}

// So that no timing bears on a loss.
Plan without_algorithms(Plan plan) {
  for (auto& [id, node] : plan.nodes) node.algorithm = ConvolutionAlgorithm::Auto;
  return plan;
}

// 0 for a graph that came from no file, or whose file has gone.
double stored_bytes(const GraphOrigin& origin) {
  double bytes = 0;
  for (const auto& held : {origin.bytes, origin.data})
    bytes += held ? static_cast<double>(held->size()) : 0;
  const auto add_file = [&](const std::filesystem::path& path) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(path, error);
    if (!error) bytes += static_cast<double>(size);
  };
  if (!origin.bytes) add_file(origin.path);
  for (const auto& [path, time] : origin.data_files) add_file(path);
  return bytes;
}

PrecisionRecommendation losses_of(const NodeEvidence& node) {
  PrecisionRecommendation known;
  for (const Option& option : node.options) {
    known.candidates.push_back({.scheme = option.form.scheme,
                                .algorithm = option.algorithm,
                                .time = std::nullopt,
                                .bitops = option.bitops,
                                .accuracy_loss = option.loss.loss.value,
                                .verdict = {},
                                .snr_db = option.snr_db,
                                .label = describe_form(node, option.form),
                                .loss_is_estimate = option.loss_is_estimate});
  }
  return known;
}

}  // namespace

MeasuredModel::MeasuredModel(const Graph& graph, Samples samples, const AnalysisOptions& options,
                             const Monitor& monitor)
    : options_(completed(options)),
      identity_(options_.runtime ? options_.runtime->identity()
                                 : RuntimeIdentity{options_.dialect}),
      model_{graph, SkeletonCompiler(graph), options.target},
      samples_(std::move(samples)) {
  if (is_timed() && !dialect_of(identity_.name).rules.region_operators.empty()) {
    model_.compiled = model_.compiled.with_residuals_apart();
  }
  options_.metric = metric_for(model_.compiled.graph(), options.metric);
  for_each_node(model_.compiled.graph().nodes, [&](const Node& node) {
    for (const NodeId id : node.fused) hosts_[id] = node.id;
  });
  monitor.report("Running the model in fp32", 0);
  routes_ = find_routes(model_.compiled, samples_.items, options.target, monitor);
  const std::vector<Layout>& layouts = first_full_sample(samples_.items).layouts;
  summary_ = summarize(graph, {{layouts.begin(), layouts.end()}, {}});
  repeated_samples_ = split_for_check(graph, samples_.items, options.seed, monitor);
  evidence_.held_out_samples = held_out_count(samples_.items.size());
  evidence_.search_samples = samples_.items.size() - evidence_.held_out_samples;
  if (runs_in_runtime()) original_ = load_original(*options_.runtime, model_, routes_, monitor);
  if (!has_large_weights()) unload();
  const auto meter_for = [&](std::span<const Sample> part) {
    return std::make_unique<LossMeter>(model_.compiled, Plan{}, part, options_.metric,
                                       options.target, monitor, search_meter_.get(),
                                       options.custom_loss);
  };
  search_meter_ = meter_for(search_samples());
  if (!held_out_samples().empty()) held_out_meter_ = meter_for(held_out_samples());
  evidence_.metric = options_.metric;
  evidence_.is_synthetic = samples_.synthetic;
  list_outputs();

  open_store();
  if (store_ && !options.remeasures && store_->load(quantized_, measurements_)) {
    reuses_times_ = (is_timed() && measurements_.has_costs) || !known_.screenings.empty();
  } else {
    quantize(monitor.part(0.03, 0.35));
    list_nodes(monitor);
  }
  measure_nodes(monitor.part(0.35, 0.8));
  if (is_timed() && !measurements_.has_costs) measure_node_costs(monitor.part(0.8, 1));
  measurements_.has_costs = true;
  report_roundings();
}

void MeasuredModel::open_store() {
  // Nothing tells whether a function or a command is still the same.
  if (options_.evidence_folder.empty() || model_.file.hash.empty() || options_.custom_loss ||
      (options_.runtime && !options_.runtime->can_run()))
    return;
  const Target& target = options_.target;
  std::string key =
      fmt::format("{} {} {} {} {} {} {} {} {} {}\n{}\n{}\n{}\n", model_.file.hash,
                  fmt::join(input_names(model_.file), "\n"), kLossMetricNames.name(options_.metric),
                  kCostMeasureNames.name(options_.cost), options_.seed, options_.weight_bits,
                  kIsaNames.name(target.isa), runs_in_runtime() ? target.threads : 0,
                  samples_.synthetic, target.noise_seed.value_or(0), describe_runtime(identity_),
                  identity_.provider, options_.evidence_key);
  for (const Route& route : routes_) key += fmt::format("{} ", route.share);
  // Tuning may have changed which algorithm the untouched model gets.
  for (const auto& [id, work] : is_timed() ? average_work(routes_) : std::map<NodeId, NodeWork>()) {
    key += kConvolutionAlgorithmNames.name(
        options_.runtime->algorithms(work, kOriginalScheme, target).front());
  }
  for (const Sample& sample : samples_.items) {
    key += fmt::format("\n{} {}", sample.origin, fmt::join(sample.labels, " "));
    for (const Tensor& input : sample.inputs())
      key += format_layout(input.layout()) + content_hash(input.contiguous().bytes());
  }
  store_.emplace(options_.evidence_folder, key);
}

void MeasuredModel::keep_measurements() {
  // A refusal may pass, as a shortage of memory does, so nothing that follows from one is kept.
  if (store_ && !was_refused_) store_->save(quantized_, measurements_);
}

void MeasuredModel::measure_nodes(const Monitor& monitor) {
  const size_t done = measurements_.measured_nodes;
  const auto may_go_on = [&] {
    if (!options_.may_go_on || options_.may_go_on()) return true;
    // What is left will be another analysis, with fewer choices.
    keep_measurements();
    store_.reset();
    known_ = {};
    return false;
  };
  const auto announce = [&](const NodeEvidence& node) {
    if (options_.on_node && node.is_layer) options_.on_node(node.id, losses_of(node));
  };
  const auto note_progress = [&](size_t count) {
    measurements_.measured_nodes = count;
    if (store_ && store_->is_due()) keep_measurements();
  };
  measure_sensitivities(evidence_, quantized_, *search_meter_, done, options_.target,
                        {may_go_on, announce, note_progress}, monitor);
  measurements_.measured_nodes = evidence_.nodes.size();
  if (done < evidence_.nodes.size()) keep_measurements();
}

std::span<const Sample> MeasuredModel::held_out_samples() const {
  return std::span(samples_.items).last(evidence_.held_out_samples);
}

std::span<const Sample> MeasuredModel::search_samples() const {
  return std::span(samples_.items).first(evidence_.search_samples);
}

void MeasuredModel::list_outputs() {
  const Graph& graph = model_.compiled.graph();
  const std::vector<ValueId>& all = search_meter_->judged_model().graph().outputs;
  for (const std::vector<ValueId>& parts : judged_values_by_output(graph, options_.metric)) {
    const ValueId output = graph.outputs[evidence_.outputs.size()];
    OutputEvidence& listed =
        evidence_.outputs.emplace_back(OutputEvidence{graph.values[output].name, {}});
    std::vector<std::string> ways;
    for (const ValueId part : parts) {
      listed.parts.push_back(std::ranges::find(all, part) - all.begin());
      const std::string how = search_meter_->judges()[listed.parts.back()].describe();
      if (std::ranges::count(ways, how) == 0) ways.push_back(how);
    }
    listed.judged_by = fmt::format("{}", fmt::join(ways, "; or "));
    if (listed.parts.size() > 1)
      listed.judged_by += fmt::format(", in the worst of its {} parts", listed.parts.size());
    if (options_.custom_loss)
      listed.judged_by = "the rise in the caller's " + options_.custom_loss->name;
  }
}

void MeasuredModel::quantize(const Monitor& monitor) {
  const QuantizingOptions quantizing{model_.file,
                                     summary_,
                                     average_work(routes_),
                                     dialect_of(identity_.name).rules,
                                     is_timed(),
                                     options_.weight_bits,
                                     options_.seed,
                                     assembling_nodes(model_.compiled.graph()),
                                     samples_.synthetic,
                                     options_.cost == CostMeasure::Size};
  quantized_ =
      quantize_model({model_.compiled, search_samples(), options_.target}, quantizing, monitor);
}

void MeasuredModel::list_nodes(const Monitor& monitor) {
  const Graph& graph = model_.compiled.graph();
  const std::map<NodeId, const Node*> nodes = graph.nodes_by_id();
  // Bitops cannot tell algorithms apart, and their plan must not depend on the threads.
  const Target target = is_timed() ? options_.target
                                   : Target{.isa = options_.target.isa,
                                            .threads = 1,
                                            .noise_seed = options_.target.noise_seed};
  std::vector<const Tensor*> matrices;
  for (const QuantizedNode& quantized : quantized_.nodes) {
    const size_t index = evidence_.nodes.size();
    const Node& node = *nodes.at(quantized.id);
    NodeEvidence& listed =
        evidence_.nodes.emplace_back(NodeEvidence{node.id,
                                                  node.name,
                                                  node.op,
                                                  quantized.work.macs,
                                                  {},
                                                  quantized.is_layer,
                                                  quantized.work.int8_obstacle,
                                                  quantized.shares_weights_with});
    listed.range_obstacle = quantized.range_obstacle;
    listed.kind = quantized.kind;
    const Tensor* weights =
        quantized.is_layer ? graph.constant(node.input(listed.is_table() ? 0 : 1)) : nullptr;
    matrices.push_back(listed.is_table() ? nullptr : weights);
    std::vector<Form> forms{{}};
    forms.insert(forms.end(), quantized.forms.begin(), quantized.forms.end());
    for (const Form& form : forms) {
      std::vector algorithms{ConvolutionAlgorithm::Auto};
      if (options_.runtime && quantized.is_layer)
        algorithms = options_.runtime->algorithms(quantized.work, form.scheme, target);
      if (!is_timed() || form.widens_on_load) algorithms.resize(1);
      const int weight_bits = definition_of(form.scheme).weights.bits;
      const int input_bits = is_half(form.scheme) && !form.narrows_activations
                                 ? scheme_bits(kOriginalScheme)
                                 : scheme_bits(form.scheme);
      // Where bitops stand in for a time, weights that are widened on loading save none.
      const int run_bits =
          is_timed() && form.widens_on_load ? scheme_bits(kOriginalScheme) : weight_bits;
      const int64_t bytes =
          has_groups(form.scheme)
              ? quantized.matrix[0] * std::llround(grouped_row_bytes(form, quantized.matrix[1]))
              : (weights == nullptr ? 0 : weights->size() * weight_bits / CHAR_BIT);
      for (const ConvolutionAlgorithm algorithm : algorithms) {
        listed.options.push_back(
            {.form = form,
             .algorithm = algorithm,
             .bitops = static_cast<double>(listed.macs) * input_bits * run_bits,
             .bytes = bytes,
             .file_bytes = quantized_.file_bytes(index, form),
             .is_sized = options_.cost == CostMeasure::Size});
      }
    }
  }
  for (size_t index = 0; index < evidence_.nodes.size(); ++index) {
    const std::optional<size_t>& host = quantized_.nodes[index].tied_to;
    if (!host || !evidence_.nodes[index].obstacle.empty()) continue;
    std::optional<NodeId>& first = evidence_.nodes[*host].shares_weights_with;
    evidence_.nodes[index].shares_weights_with = first = first.value_or(evidence_.nodes[*host].id);
  }
  double weights = 1;
  for (const Tensor* matrix : matrices)
    weights += matrix == nullptr ? 0 : static_cast<double>(matrix->size());
  const SpectrumEffort effort{
      .max_svd_flops = kMostWeightSvdFlops,
      .max_passes = static_cast<int>(
          std::clamp(kWeightsPassedOver / weights, kFewestWeightPasses, kMostWeightPasses))};
  parallel_for(std::ssize(matrices), options_.target.threads, [&](int64_t index, int /*worker*/) {
    if (matrices[index] == nullptr) return;
    evidence_.nodes[index].weights =
        characterize(*matrices[index], effort, {{}, monitor.should_stop});
  });
  evidence_.rest_bytes =
      std::max(stored_bytes(model_.file.origin) - evidence_.file_bytes(evidence_.untouched()), 0.0);
  if (evidence_.is_sized()) evidence_.rest_cost = evidence_.rest_bytes;
}

void MeasuredModel::measure_node_costs(const Monitor& monitor) {
  if (!runs_in_runtime()) {
    assume_edge_costs(evidence_, quantized_.edges);
    return;
  }
  if (evidence_.nodes.empty()) return;
  std::map<NodeId, size_t> places;
  for (size_t index = 0; index < evidence_.nodes.size(); ++index)
    places[evidence_.nodes[index].id] = index;
  for (const auto& [id, host] : hosts_) {
    if (places.contains(host)) places[id] = places[host];
  }
  const auto timer = [&](std::span<const Selection> selections, const TimingEffort& effort) {
    const auto plans = transformed(selections, [&](const Selection& one) { return plan_for(one); });
    return time_plans(plans, effort, monitor);
  };
  measure_costs(evidence_, quantized_.edges, places, timer, monitor);
  measurements_.has_costs = true;
  keep_measurements();
}

void MeasuredModel::report_roundings() {
  for (size_t index = 0; index < evidence_.nodes.size(); ++index) {
    const QuantizedNode& node = quantized_.nodes[index];
    const auto form = std::ranges::find(node.forms, kFixedRuleScheme, &Form::scheme);
    if (!node.has_filters() || !evidence_.nodes[index].find(kFixedRuleScheme)) continue;
    const RoundedValue& input = quantized_.values[*node.inputs[0]];
    const FittedWeights& weights = quantized_.weights_of(index, *form);
    evidence_.nodes[index].rounding = {input.distribution.histogram.coarsened(kShownBins),
                                       input.range,
                                       input.distribution.histogram.clip_rate(input.range),
                                       input.method,
                                       node.weight_histogram,
                                       form->equalized,
                                       weights.corrects_bias,
                                       weights.compensates,
                                       weights.refits,
                                       evidence_.nodes[index].rounding_errors};
  }
}

Plan MeasuredModel::plan_for(const Selection& selection) const {
  Plan plan{model_.file.hash, {}, identity_.name};
  for (size_t index = 0; index < evidence_.nodes.size(); ++index) {
    const Option& option = evidence_.option(selection, index);
    if (!evidence_.nodes[index].is_layer && !is_quantized(option.form.scheme)) continue;
    NodePlan& node = plan.nodes[evidence_.nodes[index].id] =
        quantized_.node_plan(index, option.form);
    node.algorithm = option.algorithm;
  }
  return plan;
}

Plan MeasuredModel::fixed_rule_plan() const {
  const Selection selection = evidence_.all_in(kFixedRuleScheme);
  const std::map<NodeId, const Node*> nodes = model_.compiled.graph().nodes_by_id();
  Plan plan = plan_for(evidence_.untouched());
  for (size_t index = 0; index < evidence_.nodes.size(); ++index) {
    const Option& option = evidence_.option(selection, index);
    if (!is_quantized(option.form.scheme)) continue;
    const NodeId id = evidence_.nodes[index].id;
    plan.nodes[id] =
        quantized_.plain_node_plan(index, option.form, model_.compiled.graph(), *nodes.at(id));
    plan.nodes[id].algorithm = option.algorithm;
  }
  return plan;
}

size_t MeasuredModel::quick_sample_count() const {
  const size_t count =
      std::max(static_cast<size_t>(kQuickLookMacs / evidence_.macs()), kFewestQuickSamples);
  return 2 * count > search_samples().size() ? search_samples().size() : count;
}

MeasuredLoss MeasuredModel::with_bounds(const Selection& plan, MeasuredLoss loss,
                                        std::optional<double> repeats) const {
  for (size_t part = 0; part < loss.columns.size(); ++part) {
    loss.columns[part].clipping =
        evidence_.added_share(plan, part, &Option::clipping) +
        (repeats ? evidence_.added_share(plan, part, &Option::overfit) : 0);
  }
  loss.estimate(repeats.value_or(1));
  return loss;
}

MeasuredLoss MeasuredModel::search_loss(const Selection& plan, bool is_thorough,
                                        const Monitor& monitor) {
  if (!evidence_.quantizes_any(plan)) return {};
  const std::pair key(plan, is_thorough ? search_samples().size() : quick_sample_count());
  if (!known_.search_losses.contains(key)) {
    const size_t searched = evidence_.search_samples;
    const size_t pooled = second_bound_samples(searched, evidence_.held_out_samples);
    known_.search_losses[key] = with_bounds(
        plan, search_meter_->measure(without_algorithms(plan_for(plan)), monitor, key.second),
        static_cast<double>(pooled) / static_cast<double>(searched));
  }
  return known_.search_losses[key];
}

MeasuredLoss MeasuredModel::run_held_out(const Selection& plan, const Monitor& monitor) {
  LossMeter& meter = final_meter();
  if (!runs_in_runtime()) return meter.measure(without_algorithms(plan_for(plan)), monitor);
  SessionOptions watching{meter.judged_model().graph().outputs};
  if (watching.watched == model_.file.outputs) watching.watched.clear();
  const std::unique_ptr<Session> session =
      options_.runtime->prepare(model_, plan_for(plan), watching, monitor);
  const size_t count = meter.samples().size();
  return meter.judge(
      evenly_spread(count, count),
      [&](size_t sample) { return session->run(meter.samples()[sample].inputs(), monitor); },
      monitor);
}

MeasuredLoss MeasuredModel::held_out_loss(const Selection& plan, const Monitor& monitor) {
  if (!evidence_.quantizes_any(plan)) return {};
  if (known_.held_out_losses.contains(plan)) return known_.held_out_losses[plan];
  const MeasuredLoss loss = with_bounds(plan, run_held_out(plan, monitor));
  return known_.held_out_losses[plan] = with_second_bound(loss, search_loss(plan, true, monitor));
}

int64_t MeasuredModel::bytes(const Selection& plan) {
  if (!known_.bytes.contains(plan))
    known_.bytes.emplace(plan, encode_onnx_files(model_.file, plan_for(plan)).bytes());
  return known_.bytes[plan];
}

TimingEffort MeasuredModel::effort_for(Round round) const {
  if (!runs_in_runtime())
    return {.fewest_repetitions = round == Round::Screening ? kCommandScreeningRepetitions
                                                            : kCommandFinalRepetitions};
  if (round == Round::Screening) return is_timed() ? kScreeningEffort : kReportingEffort;
  return has_large_weights() ? kLargeFinalEffort : kFinalEffort;
}

bool MeasuredModel::is_slow_to_load() const {
  return runs_in_runtime() && identity_.name != RuntimeIdentity().name &&
         evidence_.file_bytes(evidence_.untouched()) >= kSlowFileBytes;
}

bool MeasuredModel::has_large_weights() const {
  int64_t bytes = 0;
  for (const Value& value : model_.compiled.graph().values)
    bytes += value.constant ? value.constant->layout().bytes() : 0;
  return bytes >= kLargeWeightBytes;
}

std::vector<Speed> MeasuredModel::time_plans(std::span<const Plan> plans,
                                             const TimingEffort& effort, const Monitor& monitor) {
  // A command chooses its own inputs.
  const std::vector<Route> any_route(1);
  if (!original_ && runs_in_runtime() && has_large_weights())
    original_ = load_original(*options_.runtime, model_, routes_, monitor);
  std::vector<Speed> speeds =
      time_interleaved(*options_.runtime, model_, runs_in_runtime() ? routes_ : any_route, plans,
                       effort, monitor, original_);
  was_refused_ = was_refused_ || !std::ranges::all_of(speeds, &std::string::empty, &Speed::refusal);
  return speeds;
}

std::vector<Speed> MeasuredModel::time(std::span<const Selection> plans, Round round,
                                       const Monitor& monitor) {
  const Selection untouched = evidence_.untouched();
  std::map<Selection, Speed>& known = round == Round::Screening ? known_.screenings : known_.finals;
  std::vector<Selection> wanted;
  std::vector<Plan> loaded;
  for (const Selection& plan : plans) {
    if (plan == untouched || known.contains(plan)) continue;
    wanted.push_back(plan);
    loaded.push_back(plan_for(plan));
  }
  TimingEffort effort = effort_for(round);
  if (round == Round::Screening) effort.duration_ms *= static_cast<double>(wanted.size());
  const std::vector<Speed> speeds =
      wanted.empty() ? std::vector<Speed>() : time_plans(loaded, effort, monitor);
  for (size_t index = 0; index < wanted.size(); ++index) {
    const Speed& speed = known[wanted[index]] = speeds[index];
    if (speed.bytes > 0) known_.bytes[wanted[index]] = speed.bytes;
    // The original takes part in every timing.
    if (speed.refusal.empty()) known[untouched] = speed.of_original();
  }
  if (!known.contains(untouched) && !known_.screenings.contains(untouched)) {
    known_.screenings[untouched] =
        time_plans({{Plan{}}}, effort_for(Round::Screening), monitor)[0].of_original();
  }
  known.insert(*(known.contains(untouched) ? known : known_.screenings).find(untouched));
  return transformed(plans, [&](const Selection& plan) { return known.at(plan); });
}

const CandidatePlan& MeasuredModel::fixed_rule(const Monitor& monitor) {
  if (known_.fixed_rule) return *known_.fixed_rule;
  CandidatePlan candidate{"fixed rule", evidence_.all_in(kFixedRuleScheme)};
  if (evidence_.quantizes_any(candidate.selection)) {
    const Plan plan = fixed_rule_plan();
    candidate.search_loss =
        search_meter_->measure(without_algorithms(plan), monitor, quick_sample_count());
    candidate.search_loss.estimate();
    if (is_timed() || reports_times())
      candidate.speed = time_plans({&plan, 1}, effort_for(Round::Screening), monitor)[0];
  }
  if (!evidence_.refusals.empty() && !candidate.speed)
    candidate.speed = Speed{.refusal = evidence_.refusals.back()};
  return known_.fixed_rule.emplace(std::move(candidate));
}

std::vector<KernelProfile> MeasuredModel::kernels_of(const Selection& plan,
                                                     const Monitor& monitor) {
  if (!runs_in_runtime()) return {};
  if (!known_.kernels.contains(plan))
    known_.kernels[plan] = time_plans({{plan_for(plan)}}, kReadBackEffort, monitor)[0].kernels;
  return known_.kernels[plan];
}

std::vector<WorstSample> MeasuredModel::worst_samples(const Selection& plan,
                                                      const Monitor& monitor) {
  const MeasuredLoss loss = held_out_loss(plan, monitor);
  if (loss.worst_samples.empty()) return {};
  const Graph& graph = model_.compiled.graph();
  SampleRunner exact(model_.compiled, {}, options_.target);
  const std::shared_ptr<Runtime> runtime =
      runs_in_runtime() ? options_.runtime : make_engine_runtime();
  const std::unique_ptr<Session> planned =
      runtime->prepare(model_, without_algorithms(plan_for(plan)), {}, monitor);
  std::vector<WorstSample> worst;
  for (const size_t index : loss.worst_samples) {
    monitor.check();
    const Sample& sample = final_meter().samples()[index];
    const std::vector<Tensor> inputs = sample.inputs();
    const std::vector<Tensor> before = exact.run(inputs);
    const std::vector<Tensor> after = planned->run(inputs, monitor);
    WorstSample& shown = worst.emplace_back(WorstSample{sample.origin, 0, {}});
    for (const LossColumn& column : loss.error_columns)
      shown.loss = std::max(shown.loss, column.value_of(index));
    for (size_t i = 0; i < before.size(); ++i) {
      if (std::max(before[i].size(), after[i].size()) > kMostShownElements) continue;
      shown.outputs.push_back({graph.values[graph.outputs[i]].name, before[i], after[i]});
    }
  }
  return worst;
}

}  // namespace assay
