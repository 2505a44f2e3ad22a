#pragma once

#include <QTemporaryDir>
#include <map>

#include "assay/tuning/tuner.h"
#include "assay/tuning/tuning_store.h"

namespace assay::test {

using AlgorithmTimes = std::map<ConvolutionAlgorithm, double>;

/// Hints that differ from the defaults in every field.
inline constexpr ConvolutionPerformanceHints kPlantedHints{
    ConvolutionAlgorithm::Im2col, ConvolutionAlgorithm::Direct, 9, 3, {24, 28}, 20, 80};

/// A made-up tuning, in which every tile size of an algorithm takes that algorithm's time.
inline LayerTuning planted_tuning(const ConvolutionGeometry& geometry,
                                  const AlgorithmTimes& times_ms) {
  LayerTuning tuning{.evicted_bytes = std::min<int64_t>(kLargeModelBytes,
                                                        bytes_that_flush_caches(Target{}.threads))};
  for (const ConvolutionMethod& method : candidate_methods(geometry, Scheme::Fp32)) {
    tuning.trials.push_back({method, {times_ms.at(method.algorithm), 0.01}, 1e-7, false, 64, 128});
  }
  return tuning;
}

/// Gives a test a cache folder of its own, which holds kPlantedHints so that none are measured.
class PlantedRecords {
 public:
  PlantedRecords() {
    qputenv(kVariable, QFile::encodeName(folder_.path()));
    TuningStore(Target{}).save(kPlantedHints);
  }
  ~PlantedRecords() { qputenv(kVariable, before_); }

  void plant(const ConvolutionGeometry& geometry, const AlgorithmTimes& times_ms) const {
    TuningStore(Target{}).save(layer_key(geometry, Scheme::Fp32),
                               planted_tuning(geometry, times_ms));
  }

 private:
  static constexpr auto kVariable = "ASSAY_CACHE_DIR";

  QByteArray before_ = qgetenv(kVariable);
  QTemporaryDir folder_;
};

}  // namespace assay::test
