#pragma once

#include <filesystem>
#include <span>

#include "assay/core/monitor.h"
#include "assay/skeleton/samples.h"
#include "assay/skeleton/skeleton.h"

namespace assay {

/// How an exported file compares with its plan. The losses are relative L2, for the worst part.
struct ExportCheck {
  std::string hash{};
  int64_t bytes = 0;
  int samples = 0;          ///< 0 for the original file, which needs no check.
  double plan_loss = 0;     ///< Against fp32.
  double file_loss = 0;     ///< Against fp32, with the file read back.
  double difference = 0;    ///< Between the two.
  std::string data_file{};  ///< Beside a model past 2 GiB, with its weights. `bytes` counts it.
};

/// Throws Error unless `exported` gives what `plan` does for `graph`, on some of the samples. They
/// may differ by twice the plan's own loss on those samples, since a sum that rounds the other way
/// in one layer changes the roundings of all that follow. A miss on the first 8 may be chance, so
/// up to 64 then decide, with the plan's worst sample counted three more times.
ExportCheck check_export(const Graph& graph, const Plan& plan, Graph exported,
                         std::span<const Sample> samples, const Target& target,
                         const Monitor& monitor = {});

/// Writes the quantised model, if it passes that check. Otherwise any file at `path` is left alone.
ExportCheck export_model(const Graph& graph, const Plan& plan, std::span<const Sample> samples,
                         const std::filesystem::path& path, const Target& target,
                         const Monitor& monitor = {});

}  // namespace assay
