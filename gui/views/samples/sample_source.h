#pragma once

#include <QImage>
#include <QString>
#include <cstdint>
#include <filesystem>
#include <map>

#include "assay/skeleton/samples.h"

// The work behind the samples dialog. All of it belongs in jobs, and throws InputError.

namespace assay::gui {

/// Which samples to use, and how they become a model's inputs.
struct SamplesChoice {
  QString path{};                         ///< Empty for synthetic inputs.
  std::map<std::string, Shape> shapes{};  ///< Of synthetic inputs.
  /// The array that feeds each input, and "labels"; or no name, for a default. Empty if the names
  /// already match.
  std::map<std::string, std::string> arrays{};
  ImageOptions images{};
  SequenceOptions sequences{};
  QString prepared{};  ///< A copy with the arrays renamed, if one is needed.

  /// What a study should read.
  QString readablePath() const { return prepared.isEmpty() ? path : prepared; }
  /// The arrays under their inputs' names.
  NamedTensors renamed(const NamedTensors& stored) const;
};

/// A model's inputs, and what a file or folder offers for them.
struct SampleSource {
  enum class Kind { Synthetic, Arrays, Images, Text, Sounds };

  static SampleSource read(const QString& model, const QString& path,
                           const ImageOptions& images = {});

  const std::string& nameOf(const GraphInput& input) const {
    return ports.values[input.value].name;
  }

  /// Leaves out those that Assay has no type for, such as file names.
  NamedTensors arraysIn(const std::filesystem::path& file) const;

  Graph ports{};  ///< Inputs only, but for text also outputs, by which a cache is known.
  /// Those of them that have a default: it is offered wherever an array could replace it.
  std::set<std::string> optional{};
  Kind kind = Kind::Synthetic;
  bool lacksCache = false;  ///< The arrays give only tokens, and `ports` has only those inputs.
  std::vector<std::filesystem::path> files{};
  NamedTensors arrays{};  ///< Of the first file.
  /// For each input, the array of its name, or else the first spare one that fits.
  std::map<std::string, std::string> likelyArrays{};
};

struct SamplesPreview {
  QString summary{};
  QImage original{};  ///< The first image, upright.
  std::vector<SamplePicture> pictures{};
  std::map<std::string, Shape> shapes{};  ///< Of the first sample, unless it is synthetic.
};

/// Tries the choice on the first file of arrays, the first few images, the first sound, or all the
/// text.
SamplesPreview previewSamples(const SampleSource& source, const SamplesChoice& choice);

/// Room for a few large sets of samples, and little of any disk.
inline constexpr uintmax_t kMostPreparedBytes = uintmax_t{2} << 30;

/// Writes the copy that the choice needs into the cache folder, and returns its path, or an empty
/// one if the files serve as they are. `assay` can read the copy too. While all the copies take
/// more than `mostBytes`, the others are deleted, from the one prepared longest ago. Call it in a
/// job. Throws InputError and Cancelled.
QString prepareSamples(const SampleSource& source, const SamplesChoice& choice,
                       const Monitor& monitor, uintmax_t mostBytes = kMostPreparedBytes);

}  // namespace assay::gui
