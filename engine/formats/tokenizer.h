#pragma once

// Text is tokenised by Hugging Face's own library, in a child process, so that the tokens are
// exactly those that the model will get when it is deployed.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "assay/core/monitor.h"

namespace assay {

struct Tokens {
  std::vector<int64_t> ids{};
  std::vector<int64_t> types{};  ///< In step with `ids`: which text of a pair each is from.
};

struct TokenizedLine {
  int64_t number = 0;  ///< From 1.
  Tokens tokens{};     ///< With any special tokens, and no padding.
  bool is_cut = false;
};

struct TokenizedText {
  std::vector<TokenizedLine> lines{};  ///< Those that give any token.
  int64_t pad_id = 0;
  int64_t most_tokens = 0;  ///< Where lines were cut.
  std::string hash{};       ///< Of the text's file.
};

struct TokenizerOptions {
  std::filesystem::path tokenizer{};  ///< A tokenizer.json.
  std::string python{};
  std::optional<int64_t> most_tokens{};  ///< If empty, the tokenizer's own limit,
  int64_t usual_most_tokens = 0;         ///< and this if it has none.
  bool ends_lines = false;               ///< Whether each line keeps a newline at its end.
};

/// Reads UTF-8, or UTF-16 with a byte-order mark. Throws Cancelled, or an InputError that names the
/// file at fault or the package to install.
TokenizedText tokenize_lines(const std::filesystem::path& text, const TokenizerOptions& options,
                             const Monitor& monitor);

}  // namespace assay
