#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/formats/npz.h"
#include "assay/formats/tensor_store.h"
#include "assay/graph/graph.h"
#include "assay/skeleton/image_options.h"
#include "assay/skeleton/phase.h"
#include "assay/skeleton/sequence_options.h"

namespace assay {

/// The name of the array that holds true classes.
inline constexpr const char* kLabelsName = "labels";
inline constexpr int64_t kMaxSamplesInFile = int64_t{1} << 22;

struct Sample {
  /// Gives the inputs in the graph's order, each contiguous. Safe from many threads.
  std::function<std::vector<Tensor>()> inputs;
  std::vector<Layout> layouts;    ///< Of those inputs.
  std::vector<int64_t> labels{};  ///< The true classes, if given; -1 for a label that is none.
  std::string origin{};           ///< Such as "samples.npz, sample 3", for messages.
  Phase phase = Phase::Whole;
  /// How often its phase runs for each run of the others. Timings are weighted by it.
  int64_t phase_runs = 1;
  /// Has the median length among those of its phase, and so is the one to time.
  bool is_typical = false;

  /// One that is held in memory.
  static Sample of(std::vector<Tensor> inputs, std::string origin = {});
};

struct Samples {
  std::vector<Sample> items{};
  std::string hash{};                ///< Of the files that they came from.
  bool synthetic = false;            ///< Made up, so that losses measured on them are only a guide.
  std::vector<std::string> notes{};  ///< Sentences on how they were prepared.
  std::vector<SamplePicture> pictures{};  ///< Of the first few, if they are images.
  std::filesystem::path preprocessor{};   ///< The config that images or sounds followed, if any.
  std::filesystem::path tokenizer{};      ///< The file that text was tokenised with, if any.
};

struct SampleOptions {
  ImageOptions images{};

  /// The first inputs stay in memory up to this size, and the rest wait in a temporary file. Raise
  /// it if that folder is slow or small and you have the memory: an analysis reads each sample many
  /// times.
  size_t held_bytes = kHeldTensorBytes;

  SequenceOptions sequences{};
  /// The Python that tokenises text. It needs Hugging Face's `tokenizers` package.
  std::string python = "python3";
};

/// Splits arrays, keyed by input name, along their first axis. That is an extra axis or, when the
/// rank is the input's own, the batch axis. Floats convert to the input's type of float, and
/// integers to its type of integer if they fit; an array "labels" holds true classes. Throws
/// InputError if a name, shape or type does not fit. Any other array is named in the notes, or is
/// refused if it was plainly meant to change what the model computes.
Samples split_samples(const Graph& graph, const NamedTensors& arrays, const std::string& origin);
/// The same, row by row, into `store` if there is one.
Samples split_samples(const Graph& graph, ArrayReaders arrays, const std::string& origin,
                      const std::shared_ptr<TensorStore>& store, const Monitor& monitor);

/// The names of the arrays that read_samples() would find. Import the model with these as given, so
/// that an input which has a default takes its array. Throws InputError.
std::set<std::string> sample_array_names(const std::filesystem::path& path,
                                         const ImageOptions& images = {});

/// The files that read_samples() would read, in order: all arrays, all images or all sounds.
std::vector<std::filesystem::path> list_sample_files(const std::filesystem::path& path,
                                                     const ImageOptions& images = {});

bool is_image_file(const std::filesystem::path& path);
bool is_sound_file(const std::filesystem::path& path);
bool is_text_file(const std::filesystem::path& path);

/// Whether the rows of an array of `shape` could stand in for an input's default.
bool could_replace_default(const Shape& shape, const Value& value);

/// Reads an .npz, .npy, PNG, JPEG, WAV or FLAC file; a folder of arrays, of images or of sounds, in
/// order of name; or a .txt file with a sample on each line. If the model has a key-value cache
/// that the samples do not give, it is run to make one. Every file is checked now. Throws
/// InputError and Cancelled.
Samples read_samples(const Graph& graph, const std::filesystem::path& path,
                     const SampleOptions& options = {}, const Monitor& monitor = {});

/// Seeded inputs: standard normal floats, bytes from 0 to 255, and 0 or 1 for other types.
Samples synthetic_samples(std::span<const Layout> layouts, int count, uint64_t seed);

}  // namespace assay
