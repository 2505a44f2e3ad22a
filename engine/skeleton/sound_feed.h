#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "assay/graph/graph.h"
#include "assay/skeleton/sequence_options.h"
#include "engine/formats/sound.h"
#include "engine/skeleton/preprocessor_config.h"

namespace assay {

/// Turns sounds into the inputs of a model that takes a waveform, and perhaps an attention mask.
class SoundFeed {
 public:
  /// Throws InputError if the model takes no waveform, or its sample rate cannot be known.
  /// `preprocessor` stands in for the config beside the model.
  SoundFeed(const Graph& graph, const SequenceOptions& options,
            const std::filesystem::path& preprocessor);

  /// Throws InputError.
  std::vector<Tensor> inputs_of(Sound sound) const;
  /// Sentences on what that does.
  std::string describe() const;
  /// The config that it follows; empty if it follows none.
  const std::filesystem::path& preprocessor() const { return preprocessor_; }

 private:
  struct Port {
    DType dtype;
    size_t rank;
    bool is_mask;
  };

  std::vector<Port> ports_;
  std::optional<int64_t> fixed_length_;
  SoundValues values_;
  std::filesystem::path preprocessor_;
};

}  // namespace assay
