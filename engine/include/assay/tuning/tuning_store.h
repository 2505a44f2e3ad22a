#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "assay/tuning/layer_tuning.h"
#include "assay/tuning/performance_hints.h"

namespace SQLite {  // NOLINT(readability-identifier-naming)
class Database;
}

namespace assay {

/// Of the records file, which is an SQLite database. It is part of the file's name.
inline constexpr int kTuningVersion = 1;
/// The file keeps this many of the newest layers, over all machines and builds.
inline constexpr int kMostTuningRecords = 10'000;

/// All that has been measured on one machine.
struct TuningRecords {
  std::optional<ConvolutionPerformanceHints> hints{};
  std::map<std::string, LayerTuning> layers{};  ///< By layer_key().
};

/// The records file in $ASSAY_CACHE_DIR, or else in "assay" under $XDG_CACHE_HOME or ~/.cache.
/// Empty if none of these is set.
std::filesystem::path default_tuning_file();

/// What timings depend on: the CPU, the vector path, the threads and the build of the kernels.
std::string machine_key(const Target& target);

/// One machine's records in a file that several processes may share. Nothing here throws because
/// of the file: one that is damaged, locked or unwritable has no records, and takes none.
class TuningStore {
 public:
  /// The user's file, and this machine.
  explicit TuningStore(const Target& target);
  TuningStore(std::filesystem::path file, std::string machine);

  /// Creates nothing, and leaves out records that make no sense.
  TuningRecords load() const;

  /// Each replaces the earlier record. A damaged file is started afresh. After one failure, they
  /// no longer try. A `disturbed` tuning is passed over.
  void save(const ConvolutionPerformanceHints& hints);
  void save(const std::string& layer, const LayerTuning& tuning);

  /// Why something was not saved, with the file's name. Empty if everything was.
  const std::string& problem() const { return problem_; }

 private:
  void write(const std::function<void(SQLite::Database&)>& change);

  std::filesystem::path file_;
  std::string machine_;
  std::string problem_;
};

/// A hash of the kernels' sources, the compiler and its flags. It is the same in every program of
/// one build, so they share tuning records. kernel_build.cmake writes the definition.
std::string_view kernel_build();

}  // namespace assay
