#pragma once

#include <deque>
#include <optional>

#include "engine/cache/buckets.h"
#include "engine/formats/trace_reader.h"
#include "experiments/studies/simulate/simulate_study.h"

namespace assay {

/// The requests of a simulation, one at a time: a trace's, with any that are injected, and with the
/// last axis rounded up to any buckets. A function that throws InputError changes nothing.
class Traffic {
 public:
  explicit Traffic(const SimulateOptions& options);

  /// Each starts the new source from its beginning.
  void read(const std::filesystem::path& file);
  void generate(const std::string& generator);

  /// The next `requests` cycle through `shapes` new ones. As many shapes as requests make a scan.
  void inject(int64_t requests, int64_t shapes);
  /// Learns that many from the latest requests. 0 ends the rounding.
  void set_buckets(int64_t count);

  /// Empty after the last request. It lasts until the next call.
  std::span<const int64_t> next();

  double share_done() const;
  /// Sets the source, its notes and the buckets.
  void describe_in(SimulateResult& result) const;

 private:
  std::span<const int64_t> next_of_source();

  const SimulateOptions& options_;
  std::string name_;
  std::optional<TraceReader> reader_;  // Or else the generator's lengths.
  TraceGenerator::Lengths lengths_;
  int64_t generated_ = 0;

  struct Injection {
    int64_t requests;
    int64_t shapes;
    int64_t first_size;
    int64_t made = 0;
  };
  std::deque<Injection> injections_;
  // Injected shapes must be new to every cache, so they start above any real request's size.
  int64_t next_new_size_ = 1'000'000'000;

  Shape shape_;
  std::deque<int64_t> latest_sizes_;
  std::optional<Buckets> buckets_;
  double true_total_ = 0;
  double padded_total_ = 0;
};

}  // namespace assay
