#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "assay/cache/concurrent_cache.h"
#include "assay/skeleton/skeleton.h"
#include "engine/skeleton/decoder_pieces.h"
#include "engine/skeleton/kv_cache.h"

namespace assay {

/// Runs a model whose key-value cache grows with each step, without compiling it again for each.
///
/// Most of a decoder does not depend on the cache's length. So it is cut into pieces, each with its
/// own skeletons. Only the masks and the attention meet new shapes, and since the layers'
/// attentions are alike, one skeleton serves them all. Many threads may run it at once.
class Decoder {
 public:
  /// Runs the whole graph, as for a prompt, or for a model that cannot be cut.
  using WholeRun = std::function<std::vector<Tensor>(std::span<const Tensor> inputs)>;

  Decoder(const SkeletonCompiler& compiler, const CompileOptions& options, WholeRun run_whole);

  /// Gives new, contiguous tensors.
  std::vector<Tensor> run(std::span<const Tensor> inputs) { return run(inputs, {}); }

  /// The same, but the cache grows in place. `rooms` has a tensor for each of cache_pairs(), which
  /// is empty at first, and belongs to one sequence of tokens. Outputs of the cache may be views of
  /// it. Given back as inputs they are not copied, and what lay beyond their ends is overwritten.
  std::vector<Tensor> run(std::span<const Tensor> inputs, std::span<Tensor> rooms);

  /// How often the pieces that do not depend on the length have been compiled.
  int64_t compile_count() const { return compile_count_; }

 private:
  using Skeletons = ConcurrentCache<std::string, Skeleton>;

  bool has_past(std::span<const Tensor> inputs) const;
  bool try_to_cut(std::span<const Layout> inputs);
  Skeleton compile(const DecoderPiece& piece, std::span<const Tensor> reads,
                   std::span<const Tensor> settings) const;

  SkeletonCompiler compiler_;
  Graph graph_;
  CompileOptions options_;
  WholeRun run_whole_;
  std::vector<CachePair> pairs_;
  std::atomic<int64_t> compile_count_ = 0;

  std::mutex cut_mutex_;  // What follows does not change once there are pieces.
  int failed_cuts_ = 0;
  std::vector<DecoderPiece> pieces_;
  std::vector<std::unique_ptr<Skeletons>> skeletons_;  // By form.
  std::vector<size_t> last_readers_;                   // By value: a piece.
};

}  // namespace assay
