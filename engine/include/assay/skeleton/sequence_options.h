#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace assay {

/// The most positions that BERT and its kin have.
inline constexpr int64_t kUsualMaxTokens = 512;
inline constexpr int64_t kMostTokens = int64_t{1} << 20;
/// About a sentence in reply to each prompt.
inline constexpr int64_t kUsualNewTokens = 32;
/// In hertz. They bound how far resampling can lengthen a sound.
inline constexpr int64_t kLeastSampleRate = 1000;
inline constexpr int64_t kMostSampleRate = 768'000;

/// How text and sounds become a model's inputs. One that is set for samples of another kind is an
/// error.
struct SequenceOptions {
  // Text.

  /// A Hugging Face tokenizer.json to read in place of the one beside the model.
  std::filesystem::path tokenizer{};
  /// Where lines are cut, for a model that leaves its length open. If empty, it is where the
  /// tokenizer cuts them, or else kUsualMaxTokens.
  std::optional<int64_t> max_tokens{};

  /// For a decoder whose key-value cache Assay makes: how many new tokens follow each prompt. It
  /// weights the two in every timing. With 0, all samples are prompts. kUsualNewTokens if empty.
  std::optional<int64_t> new_tokens{};

  // Sounds. With neither of these, both come from a preprocessor_config.json.

  std::optional<int64_t> sample_rate_hz{};  ///< That the model takes. Others are resampled to it.
  bool normalize = false;                   ///< Gives each sound a mean of 0 and a variance of 1.

  bool operator==(const SequenceOptions&) const = default;
};

}  // namespace assay
