#include "experiments/studies/simulate/traffic.h"

#include "assay/core/error.h"

namespace assay {
namespace {

constexpr size_t kRequestsToLearnFrom = 10'000;

}  // namespace

Traffic::Traffic(const SimulateOptions& options) : options_(options) {
  if (options.trace.empty() == options.generator.empty()) {
    refuse("give either a trace file or --generate NAME");
  }
  options.trace.empty() ? generate(options.generator) : read(options.trace);
}

void Traffic::read(const std::filesystem::path& file) {
  reader_ = TraceReader(file, options_.axes);
  name_ = file.filename();
}

void Traffic::generate(const std::string& generator) {
  TraceGeneratorOptions generation = options_.generation;
  generation.seed = options_.run.seed;
  lengths_ = find_trace_generator(generator).start(generation);
  name_ = find_trace_generator(generator).name;
  generated_ = 0;
  reader_.reset();
}

void Traffic::inject(int64_t requests, int64_t shapes) {
  constexpr int64_t kMostInjected = 100'000'000;
  if (requests < 1 || requests > kMostInjected)
    refuse("inject from 1 to {} requests", kMostInjected);
  injections_.push_back({requests, shapes, next_new_size_});
  next_new_size_ += shapes;
}

void Traffic::set_buckets(int64_t count) {
  const std::vector sizes(latest_sizes_.begin(), latest_sizes_.end());
  buckets_ = count == 0 ? std::nullopt : std::optional(Buckets::learn(sizes, count));
  true_total_ = padded_total_ = 0;
}

std::span<const int64_t> Traffic::next() {
  if (!injections_.empty()) {
    Injection& injection = injections_.front();
    shape_.assign(1, injection.first_size + injection.made++ % injection.shapes);
    if (injection.made == injection.requests) injections_.pop_front();
    return shape_;
  }
  const std::span<const int64_t> shape = next_of_source();
  if (shape.empty()) return {};
  latest_sizes_.push_back(shape.back());
  if (latest_sizes_.size() > kRequestsToLearnFrom) latest_sizes_.pop_front();
  if (!buckets_) return shape;
  if (reader_) shape_.assign(shape.begin(), shape.end());
  true_total_ += static_cast<double>(shape_.back());
  shape_.back() = buckets_->round_up(shape_.back());
  padded_total_ += static_cast<double>(shape_.back());
  return shape_;
}

std::span<const int64_t> Traffic::next_of_source() {
  if (reader_) return reader_->next();
  if (generated_ == options_.generation.requests) return {};
  shape_.assign(1, lengths_(generated_++));
  return shape_;
}

double Traffic::share_done() const {
  return reader_
             ? reader_->share_read()
             : static_cast<double>(generated_) / static_cast<double>(options_.generation.requests);
}

void Traffic::describe_in(SimulateResult& result) const {
  result.source = name_;
  result.notes = reader_ ? reader_->notes() : Words();
  result.edges = buckets_ ? buckets_->edges() : std::vector<int64_t>();
  result.padding_percent = true_total_ > 0 ? 100 * (padded_total_ / true_total_ - 1) : 0;
}

}  // namespace assay
