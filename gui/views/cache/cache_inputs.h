#pragma once

#include <QString>
#include <memory>
#include <optional>

#include "experiments/studies/cache/cache_dimensions.h"
#include "experiments/studies/cache/cache_result.h"

namespace assay::gui {

struct TraceFile {
  QString path{};
  std::vector<std::string> columns{};
  size_t requests = 0;
  QString axes{};  ///< Those that a saved result named, with commas between them.
};

struct ModelFile {
  QString path{};
  std::vector<OpenDimension> dimensions{};
};

/// What the cache view learns from files before it runs anything.
struct CacheInputs {
  /// Any path may be empty. A saved result brings its own trace and model, where they can still be
  /// read. Reads the disk, so call it in a job. Throws InputError.
  static CacheInputs read(const QString& trace, const QString& model, const QString& result);

  std::optional<TraceFile> trace;
  std::optional<ModelFile> model;
  std::shared_ptr<const CacheResult> result;
};

}  // namespace assay::gui
