#include "engine/precision/evidence_store.h"

#include <unistd.h>

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/tuple.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <fstream>
#include <sstream>
#include <thread>

#include "assay/core/version.h"
#include "engine/formats/file.h"

namespace assay {

template <class T>
concept PlainStruct = std::is_trivially_copyable_v<T> && std::is_aggregate_v<T> &&
                      !requires { typename T::value_type; };

template <class Archive, PlainStruct T>
void serialize(Archive& archive, T& value) {
  archive(cereal::binary_data(reinterpret_cast<char*>(&value), sizeof value));
}

template <class Archive>
void serialize(Archive& archive, Tensor& tensor) {
  DType dtype = tensor.dtype();
  Shape shape = tensor.shape();
  archive(dtype, shape);
  if (Archive::is_loading::value) tensor = Tensor(dtype, shape);
  Tensor packed = tensor.contiguous();
  archive(cereal::binary_data(reinterpret_cast<char*>(packed.raw()), packed.layout().bytes()));
}

// The names only count the members, so a struct that gains one fails to compile here.
#define ASSAY_KEPT(Type, ...)                                                              \
  template <class Archive>                                                                 \
  void serialize(Archive& archive, Type& value) { /* NOLINT(bugprone-macro-parentheses) */ \
    auto& [__VA_ARGS__] = value;                                                           \
    archive(__VA_ARGS__);                                                                  \
  }

ASSAY_KEPT(Histogram, a, b, c)
ASSAY_KEPT(Distribution, a, b, c, d)
ASSAY_KEPT(RoundedValue, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
ASSAY_KEPT(NodeWork, a, b, c)
ASSAY_KEPT(QuantizedWeights, a, b, c, d)
ASSAY_KEPT(GroupedWeights, a, b, c, d, e)
ASSAY_KEPT(FittedWeights, a, b, c, d)
ASSAY_KEPT(RefittedWeights, a, b)
ASSAY_KEPT(NarrowFit::Entry, a, b, c)
ASSAY_KEPT(NarrowFit, a, b)
ASSAY_KEPT(QuantizedNode, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
ASSAY_KEPT(QuantizedEdge, a, b, c, d)
ASSAY_KEPT(QuantizedModel, a, b, c, d)
ASSAY_KEPT(LossColumn, a, b, c, d)
ASSAY_KEPT(MeasuredLoss, a, b, c, d, e, f, g)
ASSAY_KEPT(Option, a, b, c, d, e, f, g, h, i, j, k, l, m)
ASSAY_KEPT(RoundingErrors, a, b, c, d, e, f, g, h, i)
ASSAY_KEPT(RoundingReport, a, b, c, d, e, f, g, h, i, j)
ASSAY_KEPT(NodeEvidence, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
ASSAY_KEPT(EdgeEvidence, a, b, c, d)
ASSAY_KEPT(SharedRounding, a, b)
ASSAY_KEPT(OutputEvidence, a, b, c)
ASSAY_KEPT(Evidence, a, b, c, d, e, f, g, h, i, j, k)
ASSAY_KEPT(KernelProfile, a, b, c, d)
ASSAY_KEPT(Speed, a, b, c, d, e, f, g, h)
ASSAY_KEPT(CandidatePlan, a, b, c, d, e, f, g, h)
ASSAY_KEPT(PlanMeasurements, a, b, c, d, e, f, g)
ASSAY_KEPT(Measurements, a, b, c, d)

namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMostKeptBytes = uintmax_t{4} << 30;
constexpr double kLeastSavingInterval = 1000;  // In ms, and at least this many savings long:
constexpr double kSavingsPerInterval = 20;
constexpr auto kWeightsFile = "weights";
constexpr auto kEvidenceFile = "evidence";

// What measuring a node's loss settles in the model.
struct SettledChoices {
  std::vector<std::pair<RangeMethod, Interval>> ranges;
  std::vector<std::vector<Form>> forms;
  std::vector<std::set<WeightKey>> refits;

  static SettledChoices of(const QuantizedModel& model) {
    SettledChoices choices;
    for (const RoundedValue& value : model.values)
      choices.ranges.emplace_back(value.method, value.range);
    for (const QuantizedNode& node : model.nodes) {
      choices.forms.push_back(node.forms);
      std::set<WeightKey>& kept = choices.refits.emplace_back();
      for (const auto& [key, refit] : node.refits) kept.insert(key);
    }
    return choices;
  }

  void apply_to(QuantizedModel& model) const {
    for (size_t index = 0; index < model.values.size(); ++index)
      std::tie(model.values[index].method, model.values[index].range) = ranges.at(index);
    for (size_t index = 0; index < model.nodes.size(); ++index) {
      model.nodes[index].forms = forms.at(index);
      std::erase_if(model.nodes[index].refits,
                    [&](const auto& entry) { return !refits.at(index).contains(entry.first); });
    }
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(ranges, forms, refits);
  }
};

// Weights are too large to hold twice, so they go straight to their file.
std::string write_weights(const fs::path& path, const QuantizedModel& model) {
  const fs::path unfinished = fmt::format("{}.{}.{}", path.string(), getpid(),
                                          std::hash<std::thread::id>()(std::this_thread::get_id()));
  try {
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(unfinished, std::ios::binary);
    cereal::BinaryOutputArchive{file}(model);
    file.close();
    std::string hash = stream_hash(stream_output_file(unfinished));
    fs::rename(unfinished, path);
    return hash;
  } catch (const std::exception&) {
    fs::remove(unfinished);
    throw;
  }
}

}  // namespace

EvidenceStore::EvidenceStore(const fs::path& folder, const std::string& key) {
  const std::string hash = content_hash(fmt::format("{} {}", engine_build(), key));
  entry_ = folder / hash.substr(hash.find(':') + 1);
}

bool EvidenceStore::load(QuantizedModel& model, Measurements& measurements) try {
  // It starts with the hash of the rest, which has the hash of the weights.
  const std::string bytes = read_output_file(entry_ / kEvidenceFile);
  const size_t start = content_hash({}).size();
  std::istringstream rest(bytes.substr(start));
  if (!bytes.starts_with(content_hash(rest.view()))) return false;
  std::string hash;
  SettledChoices choices;
  Measurements kept;
  cereal::BinaryInputArchive{rest}(hash, choices, kept);

  std::ifstream file(entry_ / kWeightsFile, std::ios::binary);
  if (stream_hash(stream_output_file(entry_ / kWeightsFile)) != hash) return false;
  QuantizedModel fitted;
  cereal::BinaryInputArchive{file}(fitted);
  choices.apply_to(fitted);
  fs::last_write_time(entry_, fs::file_time_type::clock::now());
  model = std::move(fitted);
  measurements = std::move(kept);
  weights_hash_ = std::move(hash);
  return true;
} catch (const std::exception&) {
  return false;
}

void EvidenceStore::save(const QuantizedModel& model, const Measurements& measurements) {
  try {
    if (weights_hash_.empty()) {
      fs::create_directories(entry_);
      // It holds a model's weights, and what the samples are like.
      fs::permissions(entry_.parent_path(), fs::perms::owner_all);
      weights_hash_ = "unwritten";
      weights_hash_ = write_weights(entry_ / kWeightsFile, model);
      make_room();
    }
    const Stopwatch saving;
    std::ostringstream rest;
    cereal::BinaryOutputArchive{rest}(weights_hash_, SettledChoices::of(model), measurements);
    write_file(entry_ / kEvidenceFile, content_hash(rest.view()) + rest.str());
    saving_ms_ = saving.elapsed_ms();
  } catch (const std::exception&) {
    saving_ms_ = HUGE_VAL;
  }
  since_saved_ = {};
}

bool EvidenceStore::is_due() const {
  return since_saved_.elapsed_ms() >
         std::max(kLeastSavingInterval, kSavingsPerInterval * saving_ms_);
}

// The entries that were used longest ago go first.
void EvidenceStore::make_room() const {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(entry_.parent_path())) {
    if (entry.is_directory() &&
        entry.path().filename().string().size() == entry_.filename().string().size())
      entries.emplace(entry.last_write_time(), entry.path());
  }
  uintmax_t bytes = 0;
  for (const auto& [time, entry] : entries) {
    for (const fs::directory_entry& file : fs::directory_iterator(entry)) bytes += file.file_size();
    if (bytes > kMostKeptBytes && entry != entry_) fs::remove_all(entry);
  }
}

}  // namespace assay
