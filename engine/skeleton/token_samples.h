#pragma once

// Start here for text. Lines are tokenised (formats/tokenizer), fitted to the model's length, and
// become its inputs (token_feed). A decoder's cache (kv_cache) is made by running the model.
//
// The bound on a plan's loss takes samples to be independent, and some are held out from the
// search. So no line ever has a part in two samples.

#include <filesystem>
#include <string>
#include <vector>

#include "assay/skeleton/samples.h"
#include "engine/formats/tokenizer.h"

namespace assay {

/// What one sample is made from.
struct Passage {
  Tokens tokens;
  std::string origin;
};

struct Passages {
  std::vector<Passage> items{};
  int64_t pad_id = 0;
  Samples about{};  ///< With everything but items.
};

/// The tokenizer.json beside a model, or in the folder above. Empty if there is none.
std::filesystem::path find_tokenizer(const std::filesystem::path& model);

/// Needs only the graph's inputs and outputs. Throws InputError and Cancelled.
Passages read_passages(const Graph& graph, const std::filesystem::path& path,
                       const SampleOptions& options, const Monitor& monitor);

/// One sample for each passage. For a model with a cache they take turns: a prompt, which is all
/// of its passage, and a new token, with the cache of those before it. Throws as above.
Samples samples_of_passages(const Graph& graph, Passages passages, const SampleOptions& options,
                            const Monitor& monitor);

}  // namespace assay
