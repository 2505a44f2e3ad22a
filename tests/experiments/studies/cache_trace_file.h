#pragma once

#include <QTemporaryDir>

#include "engine/formats/file.h"
#include "experiments/studies/cache/cache_study.h"

namespace assay::test {

/// Open in its first axis, "batch".
inline constexpr auto kBatchedModel = ASSAY_SOURCE_DIR "/datasets/fashion_cnn/model.onnx";

/// Options that replay this text, from a file that lasts as long as they do.
struct TraceFileOptions : CacheOptions {
  explicit TraceFileOptions(std::string_view csv) {
    trace = folder.filePath("trace.csv").toStdString();
    write_file(trace, csv);
  }

  QTemporaryDir folder;
};

}  // namespace assay::test
