#include "engine/runtimes/interleaved_timing.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <map>

#include "engine/core/resource_limits.h"
#include "engine/core/transformed.h"

namespace assay {
namespace {

// More adds nothing to a median.
constexpr int kMostRepetitions = 400;
// Of the files that are loaded at once. A runtime holds each two or three times over.
constexpr int64_t kLoadedBytes = int64_t{160} << 20;

struct Repetitions {
  std::vector<double> mean_ms{};  // Over all the routes.
  std::map<Phase, std::vector<double>> phase_ms{};
};

Timing paired_ratio(const std::vector<double>& original_ms, const std::vector<double>& other_ms) {
  std::vector<double> ratios(original_ms.size());
  std::ranges::transform(original_ms, other_ms, ratios.begin(), std::divides<>());
  return Timing::of(std::move(ratios));
}

// About what Assay's own engine holds for a plan, beside the original's weights.
int64_t packed_bytes(const RuntimeModel& model, const Plan& plan) {
  const Graph& graph = model.compiled.graph();
  int64_t bits = 0;
  for_each_node(graph.nodes, [&](const Node& node) {
    const auto own = plan.nodes.find(node.id);
    const Tensor* weights = graph.constant(node.input(1));
    if (own != plan.nodes.end() && weights != nullptr && is_quantized(own->second.scheme))
      bits += weights->size() * definition_of(own->second.scheme).weights.bits;
  });
  return bits / CHAR_BIT;
}

struct Entry {
  Speed* speed;
  std::unique_ptr<Session> session;
  Repetitions repetitions{};
};

class InterleavedTimer {
 public:
  InterleavedTimer(Runtime& runtime, const RuntimeModel& model, std::span<const Route> routes,
                   const TimingEffort& effort, const Monitor& monitor,
                   std::shared_ptr<Session> original = {})
      : runtime_(runtime),
        routes_(routes),
        effort_(effort),
        monitor_(monitor),
        original_(std::move(original)) {
    if (!original_) with_original([&] { original_ = runtime.prepare(model, {}, {}, monitor); });
  }

  const std::shared_ptr<Session>& original() const { return original_; }

  void load(const RuntimeModel& model, const Plan& plan, Speed& speed) {
    try {
      entries_.push_back(
          {&speed, runtime_.prepare(model, plan, {.profiles = effort_.profiles}, monitor_)});
      speed.bytes = entries_.back().session->bytes();
      loaded_bytes_ += speed.bytes > 0 ? speed.bytes : packed_bytes(model, plan) / 2;
    } catch (const PlanRefused& refusal) {
      speed.refusal = refusal.what();
    }
  }

  bool is_full() const { return loaded_bytes_ >= static_cast<int64_t>(memory_cap(kLoadedBytes)); }

  void time_loaded(double duration_ms) {
    Repetitions original;
    const Stopwatch total;
    for (int repetition = 1; repetition <= kMostRepetitions; ++repetition) {
      with_original([&] { time_once(*original_, original); });
      bool is_settled = true;
      for (Entry& entry : entries_) {
        if (!entry.speed->refusal.empty()) continue;
        time_once(entry, original);
        is_settled = is_settled && entry.speed->noise < effort_.small_noise * entry.speed->speedup;
      }
      if (repetition >= effort_.fewest_repetitions &&
          (is_settled || total.elapsed_ms() >= duration_ms))
        break;
    }
    for (Entry& entry : entries_) {
      if (effort_.profiles && entry.speed->refusal.empty()) read_profile(entry);
    }
    entries_.clear();
    loaded_bytes_ = 0;
  }

 private:
  template <class Action>
  void with_original(const Action& action) const {
    try {
      action();
    } catch (const PlanRefused& refusal) {
      refuse("{} cannot run the model as it is, so choose another --runtime. It says: {}",
             runtime_title(runtime_.identity()), refusal.what());
    }
  }

  void time_once(Session& session, Repetitions& repetitions) const {
    std::map<Phase, double> weighted_ms;
    std::map<Phase, double> shares;
    for (const Route& route : routes_) {
      weighted_ms[route.phase] += route.share * session.time(route.inputs, monitor_);
      shares[route.phase] += route.share;
    }
    double& mean_ms = repetitions.mean_ms.emplace_back();
    for (const auto& [phase, ms] : weighted_ms) {
      mean_ms += ms;
      if (phase != Phase::Whole) repetitions.phase_ms[phase].push_back(ms / shares[phase]);
    }
  }

  void time_once(Entry& entry, const Repetitions& original) const {
    Speed& speed = *entry.speed;
    try {
      time_once(*entry.session, entry.repetitions);
    } catch (const PlanRefused& refusal) {
      speed.refusal = refusal.what();
      return;
    }
    const Timing ratio = paired_ratio(original.mean_ms, entry.repetitions.mean_ms);
    speed.speedup = ratio.median_ms;
    speed.noise = ratio.noise_ms;
    speed.original = Timing::of(original.mean_ms);
    speed.time = Timing::of(entry.repetitions.mean_ms);
    speed.phases.clear();
    for (const auto& [phase, runs_ms] : original.phase_ms) {
      const double original_ms = Timing::of(runs_ms).median_ms;
      const double speedup = paired_ratio(runs_ms, entry.repetitions.phase_ms[phase]).median_ms;
      // From the paired ratio, so that the three agree even if the machine has changed speed.
      speed.phases.push_back({phase, original_ms / speedup, original_ms, speedup});
    }
  }

  void read_profile(Entry& entry) const {
    entry.speed->kernels = entry.session->profile(monitor_);
    for (KernelProfile& kernel : entry.speed->kernels) {
      std::vector<double> repetitions_ms(entry.repetitions.mean_ms.size());
      for (size_t call = 0; call < kernel.repetitions_ms.size(); ++call) {
        repetitions_ms.at(call / routes_.size()) +=
            routes_[call % routes_.size()].share * kernel.repetitions_ms[call];
      }
      kernel.repetitions_ms = std::move(repetitions_ms);
    }
  }

  Runtime& runtime_;
  std::span<const Route> routes_;
  TimingEffort effort_;
  const Monitor& monitor_;
  std::shared_ptr<Session> original_;
  std::vector<Entry> entries_;
  int64_t loaded_bytes_ = 0;
};

std::vector<Speed> time_one_round(Runtime& runtime, const RuntimeModel& model,
                                  const RuntimeModel& planned, std::span<const Route> routes,
                                  std::span<const Plan> plans, const TimingEffort& effort,
                                  const Monitor& monitor,
                                  const std::shared_ptr<Session>& original = {}) {
  std::vector<Speed> speeds(plans.size());
  InterleavedTimer timer(runtime, model, routes, effort, monitor, original);
  size_t first = 0;
  for (size_t index = 0; index < plans.size(); ++index) {
    timer.load(planned, plans[index], speeds[index]);
    if (!timer.is_full() && index + 1 < plans.size()) continue;
    timer.time_loaded(effort.duration_ms * static_cast<double>(index + 1 - first) /
                      static_cast<double>(plans.size()));
    first = index + 1;
  }
  return speeds;
}

// The middle round, with the spread between rounds as its noise if that is more.
Speed combined(std::vector<Speed> rounds) {
  const auto refused = std::ranges::find_if_not(rounds, &std::string::empty, &Speed::refusal);
  if (refused != rounds.end()) return *refused;
  std::ranges::sort(rounds, {}, &Speed::speedup);
  Speed middle = rounds[rounds.size() / 2];
  const auto count = static_cast<double>(rounds.size());
  double within = 0;
  double between = 0;
  for (const Speed& round : rounds) {
    within += round.noise * round.noise / count;
    between += std::pow(round.speedup - middle.speedup, 2) / std::max(count - 1, 1.0);
  }
  middle.noise = std::sqrt(std::max(within, between) / count);
  return middle;
}

}  // namespace

Speed Speed::of_original() const {
  Speed untouched{original, original};
  for (const PhaseSpeed& one : phases) {
    untouched.phases.push_back({one.phase, one.original_ms, one.original_ms});
  }
  return untouched;
}

std::vector<Speed> time_interleaved(Runtime& runtime, const RuntimeModel& model,
                                    std::span<const Route> routes, std::span<const Plan> plans,
                                    const TimingEffort& effort, const Monitor& monitor,
                                    const std::shared_ptr<Session>& original) {
  std::vector<std::vector<Speed>> rounds(plans.size());
  for (int round = 0; round < effort.rounds; ++round) {
    std::vector<Speed> speeds =
        time_one_round(runtime, model, model, routes, plans, effort, monitor, original);
    for (size_t index = 0; index < plans.size(); ++index)
      rounds[index].push_back(std::move(speeds[index]));
  }
  return transformed(rounds, combined);
}

Speed time_other_model(Runtime& runtime, const RuntimeModel& original, const RuntimeModel& other,
                       std::span<const Route> routes, const TimingEffort& effort,
                       const Monitor& monitor) {
  const std::array<Plan, 1> untouched{};
  std::vector<Speed> rounds(effort.rounds);
  for (Speed& round : rounds)
    round = time_one_round(runtime, original, other, routes, untouched, effort, monitor)[0];
  return combined(std::move(rounds));
}

std::shared_ptr<Session> load_original(Runtime& runtime, const RuntimeModel& model,
                                       std::span<const Route> routes, const Monitor& monitor) {
  InterleavedTimer timer(runtime, model, routes, {.fewest_repetitions = 1}, monitor);
  timer.time_loaded(0);
  return timer.original();
}

}  // namespace assay
