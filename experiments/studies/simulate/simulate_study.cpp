#include "experiments/studies/simulate/simulate_study.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "assay/cache/concurrent_cache.h"
#include "assay/cache/policies.h"
#include "engine/cache/trace_keys.h"
#include "engine/formats/file.h"
#include "experiments/studies/simulate/traffic.h"

namespace assay {
namespace {

// These bound a result's size whatever the trace's, at about what a window can show.
constexpr size_t kMostPoints = 2000;
constexpr size_t kMostHeld = 64;
constexpr size_t kMostEvicted = 8;
constexpr size_t kMostCaches = 64;
constexpr int64_t kShapesInBurst = 8;

// It is looked up by a span, so that a hit copies nothing.
struct ShapeKey {
  explicit ShapeKey(std::span<const int64_t> shape) : sizes(shape.begin(), shape.end()) {}
  bool operator==(std::span<const int64_t> shape) const { return std::ranges::equal(sizes, shape); }

  struct Hash {
    size_t operator()(std::span<const int64_t> shape) const { return hash_of_shape(shape); }
  };

  Shape sizes;
};

struct Compiled {
  static double build_ms() { return 1; }  // The same for all, so that a run repeats exactly.
};

using ShapeCache = ConcurrentCache<ShapeKey, Compiled, AnyPolicy, ShapeKey::Hash>;

class Simulation {
 public:
  explicit Simulation(const SimulateOptions& options)
      : result{provenance_with(options)}, traffic_(options), interval_(options.step) {
    if (!options.trace.empty()) {
      result.provenance.inputs.push_back(
          {"trace", options.trace.string(), file_hash(options.trace)});
    }
    set_capacity(options.capacity);
    Words policies = options.policies;
    if (policies.empty()) policies.assign(kUsualLivePolicies.begin(), kUsualLivePolicies.end());
    for (const std::string& policy : policies) {
      if (!place_of(find_policy(policy))) add(find_policy(policy));
    }
  }

  void apply(const Change& change) {
    const auto number = [&] { return parse_word<int64_t>(change.value); };
    const std::pair<std::string_view, std::function<void()>> actions[] = {
        {"capacity", [&] { set_capacity(number()); }},
        {"add", [&] { add(find_policy(change.value)); }},
        {"drop", [&] { drop(find_policy(change.value)); }},
        {"buckets", [&] { traffic_.set_buckets(number()); }},
        {"trace", [&] { switch_to(change.value); }},
        {"generate", [&] { traffic_.generate(change.value); }},
        {"burst", [&] { traffic_.inject(number(), kShapesInBurst); }},
        {"scan", [&] { traffic_.inject(number(), number()); }}};
    for (const auto& [name, act] : actions) {
      if (name == change.name) return act();
    }
    refuse("unknown change: choose from {}",
           fmt::join(names_in(actions, [](const auto& action) { return action.first; }), ", "));
  }

  // Returns false if the traffic ends first.
  bool serve_until(int64_t end) {
    for (; result.requests < end; ++result.requests) {
      const std::span<const int64_t> shape = traffic_.next();
      if (shape.empty()) return false;
      for (const auto& cache : caches_) {
        if (cache) cache->get_or_build(shape, [&] { return compiled_; });
      }
    }
    return true;
  }

  // The last point moves on with the run until it reaches a multiple of the interval.
  void mark_point() {
    std::vector<int64_t>& points = result.checkpoints;
    if (result.requests == (points.empty() ? 0 : points.back())) return;
    if (points.size() == kMostPoints && points.back() % interval_ == 0) thin_out();
    if (points.empty() || points.back() % interval_ == 0) points.emplace_back();
    points.back() = result.requests;
    for (size_t i = 0; i < caches_.size(); ++i) {
      SimulatedCache& record = result.caches[i];
      record.hits_over_time.resize(points.size());
      record.hits_over_time.back() = caches_[i] ? caches_[i]->statistics().hits : record.hits;
    }
  }

  void describe_state() {
    traffic_.describe_in(result);
    for (size_t i = 0; i < caches_.size(); ++i) {
      if (caches_[i]) describe_cache(i);
    }
  }

  double share_done() const { return traffic_.share_done(); }

  SimulateResult result;

 private:
  std::optional<size_t> place_of(const NamedPolicy& policy) const {
    for (size_t i = 0; i < caches_.size(); ++i) {
      if (caches_[i] && result.caches[i].policy == policy.name) return i;
    }
    return std::nullopt;
  }

  void switch_to(const std::string& trace) {
    const std::string hash = file_hash(trace);
    traffic_.read(trace);
    result.provenance.inputs.push_back({"change", trace, hash});
  }

  void set_capacity(int64_t capacity) {
    if (capacity < 1) refuse("a capacity must be at least 1, not {}", capacity);
    result.capacity = capacity;
    for (const auto& cache : caches_) {
      if (cache) cache->set_limit({static_cast<size_t>(capacity)});
    }
  }

  void add(const NamedPolicy& policy) {
    if (policy.is_oracle)
      refuse("{} needs every request in advance: use assay cache", policy.title);
    if (place_of(policy)) refuse("{} is running already", policy.title);
    if (caches_.size() == kMostCaches) refuse("one run takes at most {} caches", kMostCaches);
    const auto capacity = static_cast<size_t>(result.capacity);
    caches_.push_back(
        std::make_unique<ShapeCache>(CacheLimit{capacity}, policy.make(capacity, {})));
    caches_.back()->observe_evictions([this, i = result.caches.size()](const ShapeKey& key) {
      std::vector<Shape>& evicted = result.caches[i].evicted;
      if (evicted.size() < kMostEvicted) evicted.emplace_back();
      std::ranges::rotate(evicted, evicted.end() - 1);
      evicted.front() = key.sizes;
    });
    result.caches.push_back({std::string(policy.name), result.requests});
    result.caches.back().hits_over_time.resize(result.checkpoints.size());
  }

  void drop(const NamedPolicy& policy) {
    const std::optional<size_t> place = place_of(policy);
    if (!place) refuse("{} is not running", policy.title);
    describe_cache(*place);
    result.caches[*place].is_dropped = true;
    caches_[*place].reset();
  }

  void describe_cache(size_t place) {
    SimulatedCache& record = result.caches[place];
    const CacheStatistics statistics = caches_[place]->statistics();
    record.requests = statistics.hits + statistics.misses;
    record.hits = statistics.hits;
    record.evictions = statistics.evictions;
    record.entries = statistics.entries;
    std::vector<ShapeKey> keys = caches_[place]->keys();
    record.held.resize(std::min(keys.size(), kMostHeld));
    std::ranges::partial_sort(keys, keys.begin() + std::ssize(record.held), {}, &ShapeKey::sizes);
    for (size_t i = 0; i < record.held.size(); ++i) record.held[i] = std::move(keys[i].sizes);
  }

  void thin_out() {
    const auto keep_every_second = [](std::vector<int64_t>& series) {
      for (size_t i = 0; i < series.size() / 2; ++i) series[i] = series[2 * i + 1];
      series.resize(series.size() / 2);
    };
    keep_every_second(result.checkpoints);
    for (SimulatedCache& cache : result.caches) keep_every_second(cache.hits_over_time);
    interval_ *= 2;
  }

  Traffic traffic_;
  int64_t interval_;
  std::vector<std::unique_ptr<ShapeCache>> caches_;  // As in the result. Null once dropped.
  std::shared_ptr<const Compiled> compiled_ = std::make_shared<const Compiled>();
};

}  // namespace

std::vector<std::pair<double, double>> SimulateResult::hit_rates(
    const SimulatedCache& cache) const {
  std::vector<std::pair<double, double>> rates;
  for (size_t i = 0; i < checkpoints.size(); ++i) {
    const int64_t start = std::max(i == 0 ? 0 : checkpoints[i - 1], cache.first_request);
    const int64_t end = std::min(checkpoints[i], cache.first_request + cache.requests);
    const int64_t hits = cache.hits_over_time[i] - (i == 0 ? 0 : cache.hits_over_time[i - 1]);
    if (end > start) rates.emplace_back(end, 100.0 * hits / (end - start));
  }
  return rates;
}

SimulateResult run_simulate(const SimulateOptions& options, const Monitor& monitor,
                            const std::function<void(const SimulateResult&)>& on_update,
                            Steering* steering) {
  Simulation simulation(options);
  SimulateResult& result = simulation.result;
  ChangeFeed feed(options.changes, steering, std::bind_front(&Simulation::apply, &simulation));
  const auto describe = [&] {
    simulation.describe_state();
    result.changes = feed.applied();
    result.refusals = feed.refusals();
  };
  const auto publish = [&] {
    if (!on_update) return;
    describe();
    on_update(result);
  };
  const int64_t last = options.until.value_or(std::numeric_limits<int64_t>::max());
  bool has_more = true;
  std::string fault;
  while (has_more && feed.prepare_step(result.requests, monitor, publish) &&
         result.requests < last) {
    const int64_t next_point = (result.requests / options.step + 1) * options.step;
    try {
      has_more = simulation.serve_until(std::min({next_point, feed.next_due(), last}));
    } catch (const InputError& error) {
      // A fault far into a file must not cost the person who has been steering all that came
      // before.
      if (steering == nullptr || result.requests == 0) throw;
      fault = fmt::format("The run ended at a fault in its trace: {}.", error.what());
      break;
    }
    if (result.requests != next_point) continue;
    simulation.mark_point();
    monitor.report("Serving requests", simulation.share_done());
    publish();
  }
  simulation.mark_point();
  describe();
  if (!fault.empty()) result.notes.push_back(fault);
  if (feed.next_due() != std::numeric_limits<int64_t>::max()) {
    result.notes.push_back(
        fmt::format("The run ended before the change at request {}.", feed.next_due()));
  }
  record_changes(result.provenance, result.changes);
  if (has_more) result.provenance.options["until"] = std::to_string(result.requests);
  return std::move(result);
}

Study define_simulate() {
  return make_study<SimulateOptions>(
      {"simulate", "Serve a trace through caches whose capacity and traffic change on the way",
       "--generate zipf --change 5000:scan=2000 --change 12000:capacity=128"},
      [](const auto& options, const Monitor& monitor) { return run_simulate(options, monitor); });
}

}  // namespace assay
