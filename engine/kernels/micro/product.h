#pragma once

#include "engine/kernels/micro/arithmetic.h"
#include "engine/kernels/micro/quantize.h"

namespace assay {
namespace {

/// Fetches the next weights at an even pace, so that memory works while this panel is multiplied.
struct Lookahead {
  uintptr_t next;
  uintptr_t step;

  ASSAY_INLINE void advance() {
    // Where only two or three tiles fetch, a step is longer than a cache line.
    __builtin_prefetch(as_pointer(next), 0, 2);
    __builtin_prefetch(as_pointer(next + step / 2), 0, 2);
    next += step;
  }
};

/// Of a tile one vector wide, where there are registers for it. Each load of weights serves more
/// rows.
inline constexpr int kTallTileRows = 2 * kNarrowTileRows;

/// A block of a product's sums, held in registers.
template <class Arithmetic, int Rows, int Vectors, bool Fetches = true>
class ProductTile {
 public:
  /// Works out `rows` rows from `first_row`. The tile's spare rows repeat the last.
  static ASSAY_INLINE void compute(const ProductTask& task, int64_t first_row, int64_t rows,
                                   Lookahead& ahead) {
    float* output = task.output + first_row * task.output_stride;
    if (task.residual != nullptr) fetch_residual(task, task.residual, first_row, rows);
    if (Arithmetic::kInIntegers && task.quantized_residual != nullptr)
      fetch_residual(task, task.quantized_residual, first_row, rows);
    Vector sums[Rows * Vectors];
    start(task, output, rows, sums);
    accumulate(task, task.row_offsets + first_row, rows, ahead, sums);
    Floats results[Rows * Vectors];
    finish(task, first_row, rows, sums, results);
    if constexpr (Arithmetic::kInIntegers) {
      if (task.finishes && task.quantized.first != nullptr)
        return write_quantized(task, results, first_row, rows);
    }
    write(task, results, rows, output);
  }

 private:
  using Vector = typename Arithmetic::Vector;
  static constexpr int kLast = Vectors - 1;

  /// Its rows lie far apart, and would otherwise hold up the end of the tile.
  template <class Element>
  static ASSAY_INLINE void fetch_residual(const ProductTask& task, const Element* residual,
                                          int64_t first_row, int64_t rows) {
    constexpr int kLineElements = 64 / sizeof(Element);
    for (int64_t row = first_row; row < first_row + rows; ++row) {
      for (int64_t column = 0; column < task.columns; column += kLineElements) {
        __builtin_prefetch(residual + row * task.output_stride + column);
      }
    }
  }

  static ASSAY_INLINE void start(const ProductTask& task, const float* output, int64_t rows,
                                 Vector (&sums)[Rows * Vectors]) {
    if (task.resumes) {
      const LaneMask mask = first_lanes(task.columns - kLast * kLanes);
      ASSAY_UNROLL
      for (int i = 0; i < Rows * Vectors; ++i) {
        const float* saved =
            output + at_most(i / Vectors, rows - 1) * task.output_stride + i % Vectors * kLanes;
        sums[i] = bits_as<Vector>(i % Vectors == kLast ? load_masked(saved, mask) : load(saved));
      }
      return;
    }
    const std::byte* first = task.epilogue->start + task.channel * kWordBytes;
    ASSAY_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      sums[i] = load<Vector>(first + i % Vectors * sizeof(Vector));
      if constexpr (Arithmetic::kInIntegers) sums[i] *= task.epilogue->input_zero_point;
    }
  }

  static ASSAY_INLINE void accumulate(const ProductTask& task, const int64_t* offsets, int64_t rows,
                                      Lookahead& ahead, Vector (&sums)[Rows * Vectors]) {
    if constexpr (Rows > kNarrowTileRows) return accumulate_tall(task, offsets, sums);
    const std::byte* inputs[Rows];
    ASSAY_UNROLL
    for (int row = 0; row < Rows; ++row) inputs[row] = task.input + offsets[at_most(row, rows - 1)];
    const std::byte* panel = task.panel;
    const WordRun* run = task.runs;
    const WordRun* const runs_end = run + task.run_count;
    do {
      if constexpr (requires { typename Arithmetic::Chunk; }) {
        run = add_chunk(inputs, run, runs_end, panel, ahead, sums);
      } else {
        add_run<Arithmetic>(inputs, *run++, panel, ahead, sums);
      }
    } while (run != runs_end);
  }

  /// So many rows' addresses do not fit in registers, so each is loaded once for several words.
  static ASSAY_INLINE void accumulate_tall(const ProductTask& task, const int64_t* offsets,
                                           Vector (&sums)[Rows * Vectors]) {
    constexpr int kWords = 4;
    const std::byte* panel = task.panel;
    const WordRun* const end = task.runs + task.run_count;
    for (const WordRun* run = task.runs; run != end; ++run) {
      panel += run->skipped * sizeof(Vector);
      const std::byte* input = task.input + run->offset;
      int64_t left = run->words;
      for (; left >= kWords; left -= kWords) add_words<kWords>(input, offsets, panel, sums);
      for (; left > 0; --left) add_words<1>(input, offsets, panel, sums);
    }
  }

  template <int Words>
  static ASSAY_INLINE void add_words(const std::byte*& input, const int64_t* offsets,
                                     const std::byte*& panel, Vector (&sums)[Rows]) {
    constexpr int kRowsTogether = 4;
    Vector weights[Words];
    ASSAY_UNROLL
    for (int word = 0; word < Words; ++word) {
      weights[word] = load<Vector>(panel + word * sizeof(Vector));
      __builtin_prefetch(
          as_pointer(reinterpret_cast<uintptr_t>(panel) + kAheadBytes + word * sizeof(Vector)));
    }
    // Or the compiler would keep a copy of the offsets on the stack.
    asm volatile("" : "+r"(offsets));
    ASSAY_UNROLL
    for (int first = 0; first < Rows; first += kRowsTogether) {
      ASSAY_UNROLL
      for (int i = 0; i < kRowsTogether * Words; ++i) {
        const int row = first + i % kRowsTogether;
        const int word = i / kRowsTogether;
        const auto factor =
            load<typename Arithmetic::Word>(input + offsets[row] + word * kWordBytes);
        sums[row] =
            Arithmetic::add_product(sums[row], bits_as<Vector>(splat(factor)), weights[word]);
      }
    }
    input += Words * kWordBytes;
    panel += Words * sizeof(Vector);
  }

  /// Returns the next chunk's first run. Inlined, its sums would lose their registers to the
  /// totals.
  [[gnu::noinline]] static const WordRun* add_chunk(const std::byte* const (&inputs)[Rows],
                                                    const WordRun* run, const WordRun* end,
                                                    const std::byte*& panel, Lookahead& ahead,
                                                    Floats (&totals)[Rows * Vectors]) {
    Ints sums[Rows * Vectors];
    ASSAY_UNROLL
    for (Ints& sum : sums) sum = Ints{};
    const std::byte* weights = panel;
    Lookahead next = ahead;
    int64_t words = 0;
    do {
      add_run<typename Arithmetic::Chunk>(inputs, *run, weights, next, sums);
      words += run->words;
    } while (++run != end && words < kChunkWords);
    panel = weights;
    ahead = next;
    ASSAY_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) totals[i] += __builtin_convertvector(sums[i], Floats);
    return run;
  }

  template <class Terms>
  static ASSAY_INLINE void add_run(const std::byte* const (&inputs)[Rows], WordRun run,
                                   const std::byte*& panel, Lookahead& ahead,
                                   typename Terms::Vector (&sums)[Rows * Vectors]) {
    using Factors = typename Terms::Vector;
    panel += run.skipped * Vectors * sizeof(Factors);
    int64_t at = run.offset;
    const int64_t end = at + run.words * kWordBytes;
    do {
      Factors weights[Vectors];
      ASSAY_UNROLL
      for (int v = 0; v < Vectors; ++v) weights[v] = load<Factors>(panel + v * sizeof(Factors));
      ASSAY_UNROLL
      for (int row = 0; row < Rows; ++row) {
        const auto input = bits_as<Factors>(splat(load<typename Terms::Word>(inputs[row] + at)));
        ASSAY_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          Factors& sum = sums[row * Vectors + v];
          sum = Terms::add_product(sum, input, weights[v]);
        }
      }
      panel += Vectors * sizeof(Factors);
      if constexpr (Fetches) ahead.advance();
      at += kWordBytes;
    } while (at != end);
  }

  static ASSAY_INLINE void finish(const ProductTask& task, int64_t first_row, int64_t rows,
                                  const Vector (&sums)[Rows * Vectors],
                                  Floats (&results)[Rows * Vectors]) {
    if (!task.finishes) {
      ASSAY_UNROLL
      for (int i = 0; i < Rows * Vectors; ++i) results[i] = bits_as<Floats>(sums[i]);
      return;
    }
    ASSAY_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      results[i] = Arithmetic::result(sums[i], *task.epilogue, task.channel + i % Vectors * kLanes);
    }
    if constexpr (Arithmetic::kInIntegers) {
      requantize<Vectors>(task.epilogue->requantization, task.channel, results);
    }
    const auto add = [&](auto residual_at) ASSAY_INLINE_LAMBDA {
      const LaneMask mask = first_lanes(task.columns - kLast * kLanes);
      ASSAY_UNROLL
      for (int i = 0; i < Rows * Vectors; ++i) {
        const int64_t row = first_row + at_most(i / Vectors, rows - 1);
        const int column = i % Vectors * kLanes;
        results[i] +=
            residual_at(row * task.output_stride + column, task.channel + column,
                        [&](const float* addend) ASSAY_INLINE_LAMBDA {
                          return i % Vectors == kLast ? load_masked(addend, mask) : load(addend);
                        });
      }
    };
    with_residual<Arithmetic::kInIntegers>(task, task.epilogue->residual_rounding, add);
    activate(task.epilogue->activation, results);
  }

  static ASSAY_INLINE void write_quantized(const ProductTask& task,
                                           const Floats (&results)[Rows * Vectors],
                                           int64_t first_row, int64_t rows) {
    const int64_t stride = task.output_stride;
    const int64_t last_lanes = task.columns - kLast * kLanes;
    std::byte* output = task.quantized.first + first_row * stride;
    ResultQuantizer quantizer(task.quantized, *task.epilogue, task.channel);
    if (last_lanes == kLanes && rows == Rows) {
      ASSAY_UNROLL
      for (int i = 0; i < Rows * Vectors; ++i)
        quantizer.write(output + i / Vectors * stride + i % Vectors * kLanes, results[i], kLanes,
                        i % Vectors * kLanes);
      return quantizer.finish();
    }
    ASSAY_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      if (i / Vectors >= rows) break;
      quantizer.write(output + i / Vectors * stride + i % Vectors * kLanes, results[i],
                      i % Vectors == kLast ? last_lanes : kLanes, i % Vectors * kLanes);
    }
    quantizer.finish();
  }

  static ASSAY_INLINE void write(const ProductTask& task, const Floats (&results)[Rows * Vectors],
                                 int64_t rows, float* output) {
    const int64_t stride = task.output_stride;
    const int64_t last_lanes = task.columns - kLast * kLanes;
    if (last_lanes == kLanes && rows == Rows) {
      ASSAY_UNROLL
      for (int i = 0; i < Rows * Vectors; ++i) {
        store(output + i / Vectors * stride + i % Vectors * kLanes, results[i]);
      }
      return;
    }
    ASSAY_UNROLL
    for (int row = 0; row < Rows; ++row) {
      if (row >= rows) break;
      float* line = output + row * stride;
      ASSAY_UNROLL
      for (int v = 0; v < kLast; ++v) store(line + v * kLanes, results[row * Vectors + v]);
      store_first(line + kLast * kLanes, results[row * Vectors + kLast], last_lanes);
    }
  }
};

/// A shorter tile would be no quicker, as it would wait on the latency of its few sums.
inline constexpr int kShortTileRows = 4;

/// Where a product takes no register of its own, short tiles of three vectors fit. They are quicker
/// than two vectors followed by one.
inline constexpr int kFusedTileVectors = kTileVectors < 3 ? 3 : kTileVectors;

/// Of one vector. Loads limit it, so it spends none on fetching the next panel.
template <class Arithmetic>
void multiply_narrow_panel(const ProductTask& task) {
  Lookahead unused{};
  int64_t row = 0;
  if constexpr (kTileRows * kTileVectors > kTallTileRows &&
                !requires { typename Arithmetic::Chunk; }) {
    for (; row + kTallTileRows <= task.rows; row += kTallTileRows)
      ProductTile<Arithmetic, kTallTileRows, 1, false>::compute(task, row, kTallTileRows, unused);
  }
  for (; row + 1 < task.rows; row += kNarrowTileRows) {
    ProductTile<Arithmetic, kNarrowTileRows, 1, false>::compute(
        task, row, at_most(task.rows - row, kNarrowTileRows), unused);
  }
  if (row < task.rows) ProductTile<Arithmetic, 1, 1, false>::compute(task, row, 1, unused);
}

/// Takes panels of up to `Vectors` vectors.
template <class Arithmetic, int Vectors>
void multiply_panel(const ProductTask& task) {
  if (task.columns <= kLanes) return multiply_narrow_panel<Arithmetic>(task);
  if constexpr (Vectors > 2) {
    if (task.columns <= (Vectors - 1) * kLanes) {
      return multiply_panel<Arithmetic, Vectors - 1>(task);
    }
  }
  constexpr int kRows = Vectors > kTileVectors ? kShortTileRows : kTileRows;
  // Fetching takes instructions, which are scarce while a core's other thread is busy. So only the
  // first few tiles do it, and those give memory time enough.
  constexpr int64_t kFetchingTiles = 5;
  const int64_t tiles = at_most((task.rows + kRows - 1) / kRows, kFetchingTiles);
  const int64_t step =
      task.prefetch_bytes == 0 ? 0 : (Vectors * sizeof(Floats) + tiles - 1) / tiles;
  Lookahead ahead{reinterpret_cast<uintptr_t>(task.panel) + task.prefetch_bytes,
                  static_cast<uintptr_t>(step)};
  // One whole tile and a row or two take longer than two short tiles.
  const int64_t spare = task.rows % kRows;
  const bool trades = kRows > kShortTileRows && spare > 0 && spare <= 2;
  const int64_t whole_rows = task.rows - spare - (trades ? kRows : 0);
  int64_t row = 0;
  for (; row < at_most(whole_rows, step == 0 ? 0 : tiles * kRows); row += kRows) {
    ProductTile<Arithmetic, kRows, Vectors>::compute(task, row, kRows, ahead);
  }
  for (; row < whole_rows; row += kRows) {
    ProductTile<Arithmetic, kRows, Vectors, false>::compute(task, row, kRows, ahead);
  }
  for (; row + 1 < task.rows; row += kShortTileRows) {
    ProductTile<Arithmetic, kShortTileRows, Vectors>::compute(
        task, row, at_most(task.rows - row, kShortTileRows), ahead);
  }
  if (row < task.rows) ProductTile<Arithmetic, 1, Vectors>::compute(task, row, 1, ahead);
}

}  // namespace
}  // namespace assay
