#pragma once

// Measurements take minutes and depend on no budget, so they are kept on disk as they come. This is
// a cache, and no stored format: an entry serves only the very build that wrote it.

#include <filesystem>
#include <map>
#include <string>

#include "engine/precision/check/check.h"
#include "engine/quantize/quantized_model.h"

namespace assay {

/// What is known of whole plans.
struct PlanMeasurements {
  std::map<std::pair<Selection, size_t>, MeasuredLoss> search_losses{};  ///< By how many samples.
  std::map<Selection, MeasuredLoss> held_out_losses{};
  std::map<Selection, Speed> screenings{};
  std::map<Selection, Speed> finals{};
  std::map<Selection, int64_t> bytes{};
  std::map<Selection, std::vector<KernelProfile>> kernels{};
  std::optional<CandidatePlan> fixed_rule{};
};

/// An analysis, as far as it has come.
struct Measurements {
  Evidence evidence{};        ///< Its nodes are in step with the quantised model's.
  size_t measured_nodes = 0;  ///< How many of the first have their losses.
  bool has_costs = false;
  PlanMeasurements plans{};
};

/// One analysis's entry. It never throws for want of room or rights, or for a damaged file: what it
/// cannot keep is measured again. Several processes may use one entry.
class EvidenceStore {
 public:
  /// `key` names all that the measurements depend on, but for the build.
  EvidenceStore(const std::filesystem::path& folder, const std::string& key);

  /// Returns false, and changes neither, unless the entry is there and whole.
  bool load(QuantizedModel& model, Measurements& measurements);
  /// The model's weights are written only the first time, since nothing later changes them.
  void save(const QuantizedModel& model, const Measurements& measurements);
  /// Whether enough time has passed since that for saving to cost little beside the work.
  bool is_due() const;

 private:
  void make_room() const;

  std::filesystem::path entry_;
  std::string weights_hash_;
  Stopwatch since_saved_;
  double saving_ms_ = 0;
};

}  // namespace assay
