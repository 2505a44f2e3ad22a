#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/formats/npz.h"
#include "assay/formats/tensor_store.h"
#include "assay/graph/graph.h"
#include "assay/skeleton/image_feed.h"

namespace assay {

/// The name of the array that holds true classes.
inline constexpr const char* kLabelsName = "labels";
inline constexpr int64_t kMaxSamplesInFile = int64_t{1} << 22;

struct Sample {
  /// Gives the inputs in the graph's order, each contiguous. It may read a file, and throw
  /// InputError if that has changed. Safe from many threads.
  std::function<std::vector<Tensor>()> inputs;
  std::vector<Layout> layouts;    ///< Of those inputs.
  std::vector<int64_t> labels{};  ///< The true classes, if given; -1 for a label that is none.
  std::string origin{};           ///< Such as "samples.npz, sample 3", for messages.

  /// One that is held in memory.
  static Sample of(std::vector<Tensor> inputs, std::string origin = {});
};

struct Samples {
  std::vector<Sample> items{};
  std::string hash{};                ///< Of the files that they came from.
  bool synthetic = false;            ///< Made up, so that losses measured on them are only a guide.
  std::vector<std::string> notes{};  ///< Sentences on how they were prepared.
};

struct SampleOptions {
  ImageOptions images{};
  /// The first inputs stay in memory up to this size. Past it, arrays wait in a temporary file, and
  /// images are read again when needed.
  size_t held_bytes = kHeldTensorBytes;
};

/// Splits arrays, keyed by input name, along their first axis. That is an extra axis or, when the
/// rank is the input's own, the batch axis. Floats convert to the input's type of float, and
/// integers to its type of integer if they fit; an array "labels" holds true classes. Throws
/// InputError if a name, shape or type does not fit.
Samples split_samples(const Graph& graph, const NamedTensors& arrays, const std::string& origin);
/// The same, row by row, into `store` if there is one.
Samples split_samples(const Graph& graph, ArrayReaders arrays, const std::string& origin,
                      const std::shared_ptr<TensorStore>& store, const Monitor& monitor);

/// Reads an .npz or, for a model with one input, an .npy, PNG or JPEG file; or a folder of arrays
/// or of images, in order of name. Every file is checked now. Throws InputError and Cancelled.
Samples read_samples(const Graph& graph, const std::filesystem::path& path,
                     const SampleOptions& options = {}, const Monitor& monitor = {});

/// Seeded inputs: standard normal floats, bytes from 0 to 255, and 0 or 1 for other types.
Samples synthetic_samples(std::span<const Layout> layouts, int count, uint64_t seed);

}  // namespace assay
