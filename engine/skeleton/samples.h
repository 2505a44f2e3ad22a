#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "assay/formats/npz.h"
#include "assay/graph/graph.h"

namespace assay {

struct Sample {
  std::vector<Tensor> inputs;     ///< In the order of the graph's inputs, each contiguous.
  std::vector<int64_t> labels{};  ///< The true classes, if given; -1 for a label that is none.
  std::string origin{};           ///< Such as "samples.npz, sample 3", for messages.
};

struct Samples {
  std::vector<Sample> items{};
  std::string hash{};      ///< Of the files that they came from.
  bool synthetic = false;  ///< Made up, so that losses measured on them are only a guide.
};

/// Splits arrays, keyed by input name, along their first axis. That is an extra axis or, when the
/// rank is the input's own, the batch axis. float64 converts to float32 and int32 to int64; an
/// array "labels" holds true classes. Throws InputError if a name, shape or type does not fit.
Samples split_samples(const Graph& graph, const NamedTensors& arrays, const std::string& origin);

/// Reads an .npz, an .npy for a model with one input, or a folder of them in order of name.
Samples read_samples(const Graph& graph, const std::filesystem::path& path);

/// Seeded inputs: standard normal floats, bytes from 0 to 255, and 0 or 1 for other types.
Samples synthetic_samples(std::span<const Layout> layouts, int count, uint64_t seed);

}  // namespace assay
