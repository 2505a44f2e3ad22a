#include "assay/tuning/tuner.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>
#include <utility>

#include "assay/tuning/layer_sizes.h"
#include "assay/tuning/layer_tuning.h"
#include "engine/tuning/core_share.h"
#include "engine/tuning/cost_model.h"
#include "engine/tuning/trial_layer.h"

namespace assay {
namespace {

constexpr double kFp32ErrorLimit = 1e-4;
// Rounding the inputs and the weights to steps of s gives an error of 0.7 s.
constexpr double kErrorLimitInSteps = 4;

// A run that takes this many times the fastest was interrupted.
constexpr double kDisturbedRun = 1.3;

// Even a quiet machine interrupts a long run, but takes little of its time.
constexpr double kFreeCoreShare = 0.9;

constexpr int kLeastRounds = 3;
constexpr int kRoundsForCloseRivals = 7;
constexpr int kMostRounds = 25;
// How far behind the leader a method's fastest run must be for it to drop out.
constexpr double kFarBehind = 3;
constexpr double kClearlyBehind = 1.25;
// The budget stretches this far while some method has had only one undisturbed run.
constexpr double kBudgetsOnABusyMachine = 3;
// An algorithm that is predicted to be this many tile margins behind gets one tile size.
constexpr double kHopelessAlgorithm = 2;
// Caches swept by up to this many times the bytes count as equally cold.
constexpr int64_t kSameColdness = 2;

// A layer that takes some microseconds.
constexpr int64_t kPrimerChannels = 24;
constexpr int64_t kPrimerImageSide = 14;

// How often the system has taken this thread's core for other work.
int64_t preemptions() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

struct Entrant {
  Convolution convolution;
  MethodTrial trial;
  std::vector<double> runs_ms{};
  bool ran_freely = false;         // Some run was not held up, so its fastest can be trusted.
  double least_cpu_ms = HUGE_VAL;  // What it might take if it were not.

  double spent_ms() const { return std::reduce(runs_ms.begin(), runs_ms.end()); }
};

void drop_the_slow(std::vector<Entrant*>& racing, int rounds, double budget_ms) {
  double leader_ms = HUGE_VAL;
  for (const Entrant* entrant : racing) {
    if (!entrant->trial.rejected) leader_ms = std::min(leader_ms, entrant->trial.time.median_ms);
  }
  const double limit_ms =
      leader_ms * (rounds < kRoundsForCloseRivals ? kFarBehind : kClearlyBehind);
  std::erase_if(racing, [&](const Entrant* entrant) {
    const bool judged =
        (rounds >= kLeastRounds && entrant->ran_freely) || entrant->spent_ms() > budget_ms;
    return judged && std::ranges::min(entrant->runs_ms) > limit_ms;
  });
}

bool race_is_over(const std::vector<Entrant*>& racing, int rounds, double sweeping_ms,
                  double budget_ms) {
  if (rounds < kLeastRounds) return false;
  if (rounds == kMostRounds || (rounds >= kRoundsForCloseRivals && racing.size() == 1)) return true;
  double spent_ms = sweeping_ms;
  bool in_doubt = false;
  for (const Entrant* entrant : racing) {
    spent_ms += entrant->spent_ms();
    in_doubt = in_doubt || undisturbed(entrant->runs_ms).size() == 1;
  }
  return spent_ms > budget_ms * (in_doubt ? kBudgetsOnABusyMachine : 1);
}

}  // namespace

const MethodTrial* LayerTuning::best(ConvolutionAlgorithm algorithm) const {
  const auto rank = [](const MethodTrial& trial) {
    return std::pair(trial.rejected, trial.rejected ? trial.error : trial.time.median_ms);
  };
  const MethodTrial* best = nullptr;
  for (const MethodTrial& trial : trials) {
    if (algorithm != ConvolutionAlgorithm::Auto && trial.method.algorithm != algorithm) continue;
    if (best == nullptr || rank(trial) < rank(*best)) best = &trial;
  }
  return best;
}

const MethodTrial* LayerTuning::find(const ConvolutionMethod& method) const {
  const auto found = std::ranges::find(trials, method, &MethodTrial::method);
  return found == trials.end() ? nullptr : &*found;
}

std::string layer_key(const ConvolutionGeometry& geometry, Scheme scheme) {
  std::string key = fmt::format("{} n{} c{} k{} g{}{}", kSchemeNames.name(scheme), geometry.batch,
                                geometry.in_channels, geometry.out_channels, geometry.groups,
                                geometry.transposed ? " transposed" : "");
  for (const WindowAxis& axis : {geometry.depth, geometry.window.height, geometry.window.width}) {
    key += fmt::format(" {},{},{},{},{},{},{}", axis.input, axis.output, axis.kernel, axis.stride,
                       axis.dilation, axis.pad_begin, axis.pad_end);
  }
  return key;
}

std::string describe_method(const ConvolutionMethod& method) {
  const std::string_view name = kConvolutionAlgorithmNames.name(method.algorithm);
  if (method.tile == TileSize{}) return std::string(name);
  return fmt::format("{} {}×{}", name, method.tile.height, method.tile.width);
}

std::vector<double> undisturbed(std::vector<double> runs_ms) {
  if (runs_ms.empty()) return {};
  const double limit_ms = kDisturbedRun * std::ranges::min(runs_ms);
  std::erase_if(runs_ms, [&](double run_ms) { return run_ms > limit_ms; });
  return runs_ms;
}

double error_limit(Scheme scheme) {
  return is_quantized(scheme) ? kErrorLimitInSteps / max_quantized_weight(scheme) : kFp32ErrorLimit;
}

ConvolutionTuner::ConvolutionTuner(const Target& target, const ConvolutionPerformanceHints& hints)
    : target_(target), hints_(hints), sweeper_(target.threads) {}

LayerTuning ConvolutionTuner::tune(const ConvolutionGeometry& geometry, Scheme scheme,
                                   const TuningOptions& options, const Monitor& monitor) {
  require_tunable(geometry);
  TrialLayer layer(geometry, scheme, target_, options.seed);
  std::vector<ConvolutionMethod> methods = shortlist(geometry, scheme, options);
  // A race between the same code would only measure noise.
  const bool twins = im2col_is_direct(geometry, scheme, target_);
  if (twins) std::erase(methods, ConvolutionMethod{ConvolutionAlgorithm::Im2col});
  std::vector<Entrant> entrants;
  entrants.reserve(methods.size());
  std::vector<Entrant*> racing;
  for (const ConvolutionMethod& method : methods) {
    monitor.check();
    const Convolution convolution = layer.prepare(method);
    const double error = layer.measure_error(convolution);
    entrants.push_back({convolution,
                        {.method = method,
                         .error = error,
                         .rejected = error > options.max_error.value_or(error_limit(scheme)),
                         .scratch_bytes = static_cast<int64_t>(convolution.scratch_bytes()),
                         .weight_bytes = static_cast<int64_t>(convolution.weight_bytes())}});
    racing.push_back(&entrants.back());
  }

  LayerTuning tuning{.evicted_bytes = evicted_bytes(options)};
  // The sweep also evicts the code that methods share, which the first of a round must not pay for.
  TrialLayer primer(square_layer(3, kPrimerChannels, kPrimerImageSide), scheme, target_, 1);
  const Convolution priming = primer.prepare({});
  sweeper_.reserve(tuning.evicted_bytes, monitor);
  double sweeping_ms = 0;
  for (int rounds = 0; !race_is_over(racing, rounds, sweeping_ms, options.budget_ms);) {
    // Each method has weights of its own, so one sweep leaves them all cold.
    const Stopwatch stopwatch;
    sweeper_.sweep(tuning.evicted_bytes);
    primer.time_run_ms(priming);
    sweeping_ms += stopwatch.elapsed_ms();
    for (Entrant* entrant : racing) {
      monitor.check();
      // On a busy machine, a run that starts its time slice is the least likely to be preempted.
      if (!entrant->ran_freely && rounds >= kLeastRounds) std::this_thread::yield();
      layer.warm_buffers();
      const int64_t before = preemptions();
      const CoreShareWatch watch;
      entrant->runs_ms.push_back(layer.time_run_ms(entrant->convolution));
      entrant->least_cpu_ms = std::min(entrant->least_cpu_ms, watch.cpu_ms());
      entrant->ran_freely =
          entrant->ran_freely || preemptions() == before || watch.share() > kFreeCoreShare;
      entrant->trial.time = Timing::of(undisturbed(entrant->runs_ms));
    }
    drop_the_slow(racing, ++rounds, options.budget_ms);
    std::ranges::rotate(racing, racing.begin() + 1);
  }
  tuning.trials.resize(entrants.size());
  std::ranges::transform(entrants, tuning.trials.begin(), &Entrant::trial);
  tuning.disturbed = std::ranges::any_of(entrants, [&](const Entrant& entrant) {
    return !entrant.ran_freely && entrant.least_cpu_ms <= tuning.best()->time.median_ms;
  });
  if (twins) {
    tuning.trials.push_back(*tuning.best(ConvolutionAlgorithm::Direct));
    tuning.trials.back().method = {ConvolutionAlgorithm::Im2col};
  }
  return tuning;
}

bool ConvolutionTuner::can_reuse(const LayerTuning& record, const ConvolutionGeometry& geometry,
                                 Scheme scheme, const TuningOptions& options) const {
  const int64_t evicted = evicted_bytes(options);
  const auto has_method = [&](const ConvolutionMethod& method) {
    return record.find(resolve_method(geometry, scheme, method)) != nullptr;
  };
  const auto agrees_on = [&](ConvolutionAlgorithm algorithm) {
    return convolution_obstacle(geometry, scheme, algorithm).empty() ==
           (record.best(algorithm) != nullptr);
  };
  return std::max(evicted, record.evicted_bytes) / kSameColdness <=
             std::min(evicted, record.evicted_bytes) &&
         std::ranges::all_of(options.required, has_method) &&
         std::ranges::all_of(convolution_algorithms(), agrees_on);
}

std::vector<ConvolutionMethod> ConvolutionTuner::shortlist(const ConvolutionGeometry& geometry,
                                                           Scheme scheme,
                                                           const TuningOptions& options) const {
  const auto best_ms = [&](ConvolutionAlgorithm algorithm) {
    return predict_ms(geometry, scheme,
                      predict_method(geometry, scheme, target_, hints_, algorithm), target_,
                      hints_);
  };
  const double overall_ms = best_ms(ConvolutionAlgorithm::Auto);
  std::vector<ConvolutionMethod> methods;
  for (const ConvolutionMethod& method : candidate_methods(geometry, scheme)) {
    const double own_best_ms = best_ms(method.algorithm);
    const bool hopeless = own_best_ms > options.tile_margin * kHopelessAlgorithm * overall_ms;
    const double margin = hopeless ? 1 : options.tile_margin;
    if (predict_ms(geometry, scheme, method, target_, hints_) <= margin * own_best_ms) {
      methods.push_back(method);
    }
  }
  for (const ConvolutionMethod& wanted : options.required) {
    const ConvolutionMethod method = resolve_method(geometry, scheme, wanted);
    if (std::ranges::count(methods, method) == 0) methods.push_back(method);
  }
  return methods;
}

int64_t ConvolutionTuner::evicted_bytes(const TuningOptions& options) const {
  return std::clamp<int64_t>(options.other_bytes, 0,
                             static_cast<int64_t>(bytes_that_flush_caches(target_.threads)));
}

}  // namespace assay
