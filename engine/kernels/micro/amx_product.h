#pragma once

#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/micro/vector.h"

// The int8 and bfloat16 products in AMX's tiles, each of 16 rows of 16 words. AVX-512's panels suit
// them as they are. Tiles only add up raw sums: the AVX-512 kernel resumes those, takes the last
// few words and applies the epilogue.

namespace assay {
namespace {

/// What a word holds.
enum class TileFactors { Bytes, BFloats };

inline constexpr int kAmxSide = 16;
static_assert(kAmxSide == kLanes, "a row of a tile is moved as one vector");
inline constexpr int64_t kAmxRowBytes = kAmxSide * kWordBytes;

/// Tiles 0 to 3 hold the sums of a panel's vectors, and the next the input. The rest take turns
/// with the weights, so that a load need not wait for the product before it.
inline constexpr int kAmxSumTiles = 4;
static_assert(kAmxSumTiles == kTileVectors, "the widest panel must fit");
inline constexpr int kAmxInputTile = 4;
inline constexpr int kAmxFirstWeightTile = 5;
inline constexpr int kAmxWeightTiles = 3;

/// As ldtilecfg reads it.
struct alignas(64) TileConfig {
  uint8_t palette;
  uint8_t start_row;
  uint8_t reserved[14];
  uint16_t row_bytes[16];
  uint8_t rows[16];
};
static_assert(sizeof(TileConfig) == 64);

inline constexpr TileConfig kWholeTiles = [] {
  TileConfig config{};
  config.palette = 1;
  for (int tile = 0; tile < kAmxFirstWeightTile + kAmxWeightTiles; ++tile) {
    config.row_bytes[tile] = kAmxRowBytes;
    config.rows[tile] = kAmxSide;
  }
  return config;
}();

/// Walks through the words of a row, in the order of the panel's.
struct WordCursor {
  const WordRun* run;
  int64_t taken = 0;

  /// Up to `most` words, and fewer where the run ends.
  ASSAY_INLINE WordRun take(int64_t most) {
    const WordRun piece{run->offset + taken * kWordBytes, at_most(run->words - taken, most)};
    taken += piece.words;
    if (taken == run->words) *this = {run + 1};
    return piece;
  }
};

/// Up to 16 rows of a task. A tile always moves whole rows at even steps, so whatever is not laid
/// out like that goes through a buffer.
template <TileFactors Factors>
class AmxBlock {
 public:
  ASSAY_INLINE AmxBlock(const ProductTask& task, int64_t first_row)
      : task_(task),
        offsets_(task.row_offsets + first_row),
        output_(task.output + first_row * task.output_stride),
        rows_(at_most(task.rows - first_row, kAmxSide)),
        vectors_((task.columns + kLanes - 1) / kLanes),
        is_even_(rows_ == kAmxSide) {
    for (int64_t row = 2; is_even_ && row < rows_; ++row) {
      is_even_ = offsets_[row] - offsets_[row - 1] == offsets_[1] - offsets_[0];
    }
  }

  /// Leaves the raw sums of the first `words`, a multiple of 16, in the output. Returns the place
  /// of the next word.
  ASSAY_INLINE WordCursor sum(int64_t words) {
    for_each_vector([&]<int V>() ASSAY_INLINE_LAMBDA { load_sums<V>(); });
    WordCursor cursor{task_.runs};
    const int64_t line_bytes = vectors_ * kAmxRowBytes;
    for (int64_t word = 0; word < words; word += kAmxSide) {
      load_input(cursor);
      for_each_vector([&]<int V>() ASSAY_INLINE_LAMBDA {
        constexpr int kWeights = kAmxFirstWeightTile + V % kAmxWeightTiles;
        load_tile<kWeights>(task_.panel + word * line_bytes + V * kAmxRowBytes, line_bytes);
        if constexpr (Factors == TileFactors::Bytes) {
          add_tile_product<V, kAmxInputTile, kWeights>();
        } else {
          add_bfloat_tile_product<V, kAmxInputTile, kWeights>();
        }
      });
    }
    for_each_vector([&]<int V>() ASSAY_INLINE_LAMBDA { store_sums<V>(); });
    return cursor;
  }

 private:
  /// An instruction names its tiles, so this loop must be unrolled in every build.
  template <int V = 0, class Action>
  ASSAY_INLINE void for_each_vector(const Action& action) const {
    action.template operator()<V>();
    if constexpr (V + 1 < kAmxSumTiles) {
      if (V + 1 < vectors_) for_each_vector<V + 1>(action);
    }
  }

  ASSAY_INLINE int64_t columns_of(int vector) const {
    return at_most(task_.columns - vector * kLanes, kLanes);
  }

  ASSAY_INLINE bool fills_tile(int vector) const {
    return rows_ == kAmxSide && columns_of(vector) == kLanes;
  }

  ASSAY_INLINE float* sums_at(int64_t row, int vector) const {
    return output_ + row * task_.output_stride + vector * kLanes;
  }

  template <int V>
  ASSAY_INLINE void load_sums() {
    if (!task_.resumes) {
      const Epilogue& epilogue = *task_.epilogue;
      const Ints start = load<Ints>(epilogue.start + (task_.channel + V * kLanes) * kWordBytes);
      store(buffer_[0], Factors == TileFactors::Bytes ? start * epilogue.input_zero_point : start);
      load_tile<V>(buffer_, 0);  // Every row starts alike.
    } else if (fills_tile(V)) {
      load_tile<V>(sums_at(0, V), task_.output_stride * kWordBytes);
    } else {
      for (int64_t row = 0; row < rows_; ++row) {
        store(buffer_[row], load_first(sums_at(row, V), columns_of(V)));
      }
      load_tile<V>(buffer_, kAmxRowBytes);
    }
  }

  template <int V>
  ASSAY_INLINE void store_sums() {
    if (fills_tile(V)) return store_tile<V>(sums_at(0, V), task_.output_stride * kWordBytes);
    store_tile<V>(buffer_, kAmxRowBytes);
    for (int64_t row = 0; row < rows_; ++row) {
      store_first(sums_at(row, V), load(buffer_[row]), columns_of(V));
    }
  }

  /// The next 16 words of each row, which may come from several runs.
  ASSAY_INLINE void load_input(WordCursor& cursor) {
    for (int64_t filled = 0; filled < kAmxSide;) {
      const WordRun piece = cursor.take(kAmxSide - filled);
      const std::byte* first = task_.input + piece.offset;
      if (is_even_ && piece.words == kAmxSide) {
        return load_tile<kAmxInputTile>(first + offsets_[0], offsets_[1] - offsets_[0]);
      }
      for (int64_t row = 0; row < rows_; ++row) {
        store_first(buffer_[row] + filled, load_first(first + offsets_[row], piece.words),
                    piece.words);
      }
      filled += piece.words;
    }
    load_tile<kAmxInputTile>(buffer_, kAmxRowBytes);
  }

  /// What lies in a short block's spare rows reaches only sums that are never stored.
  alignas(64) float buffer_[kAmxSide][kAmxSide];
  const ProductTask& task_;
  const int64_t* offsets_;
  float* output_;
  int64_t rows_;
  int64_t vectors_;
  bool is_even_;
};

/// Has `multiply` apply the epilogue to the raw sums in the task's output. A task must have a word,
/// so it gets one of zeros on both sides: a weight of zero would make NaN of an infinite input.
inline void finish_raw_sums(const ProductTask& task, MultiplyKernel multiply) {
  constexpr int kRowsAtOnce = 8 * kTileRows;
  static constexpr std::byte kZeros[kAmxSumTiles * kAmxRowBytes]{};
  static constexpr int64_t kSameRow[kRowsAtOnce]{};
  static constexpr WordRun kOneWord{0, 1};
  for (int64_t row = 0; row < task.rows; row += kRowsAtOnce) {
    ProductTask part = task;
    part.input = part.panel = kZeros;
    part.row_offsets = kSameRow;
    part.rows = at_most(task.rows - row, kRowsAtOnce);
    part.runs = &kOneWord;
    part.run_count = 1;
    const int64_t first = row * task.output_stride;
    part.output += first;
    if (task.residual != nullptr) part.residual += first;
    if (task.quantized_residual != nullptr) part.quantized_residual += first;
    if (task.quantized.first != nullptr) part.quantized.first += first;
    multiply(part);
  }
}

/// `Vectors` are the AVX-512 kernels for the same factors, whose encoding and panels this shares.
template <TileFactors Factors, const auto& Vectors>
void multiply_in_tiles(const ProductTask& task) {
  int64_t depth = 0;
  for (int64_t run = 0; run < task.run_count; ++run) depth += task.runs[run].words;
  if (task.rows < kAmxSide || depth < kAmxSide) return Vectors.multiply(task);
  const int64_t tiled_words = depth / kAmxSide * kAmxSide;

  // Another library on this thread may have changed the shapes since the last task, and may count
  // on finding its own again.
  TileConfig callers;
  store_tile_config(&callers);
  load_tile_config(&kWholeTiles);
  WordCursor cursor{task.runs};
  for (int64_t row = 0; row < task.rows; row += kAmxSide) {
    cursor = AmxBlock<Factors>(task, row).sum(tiled_words);
  }
  load_tile_config(&callers);

  WordRun last_runs[kAmxSide];
  ProductTask rest = task;
  rest.resumes = true;
  rest.prefetch_bytes = 0;
  rest.runs = last_runs;
  rest.run_count = 0;
  rest.panel += tiled_words * ((task.columns + kLanes - 1) / kLanes) * kAmxRowBytes;
  while (cursor.run != task.runs + task.run_count) {
    last_runs[rest.run_count++] = cursor.take(kAmxSide);
  }
  if (rest.run_count > 0) return Vectors.multiply(rest);
  if (task.finishes) finish_raw_sums(rest, Vectors.multiply);
}

}  // namespace
}  // namespace assay
