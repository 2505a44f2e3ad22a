#pragma once

#include <cstddef>
#include <cstdint>

#include "assay/kernels/activation.h"
#include "assay/kernels/pointwise_program.h"
#include "assay/kernels/pooling.h"
#include "assay/kernels/reduction.h"
#include "assay/kernels/resampling.h"
#include "assay/kernels/target.h"
#include "assay/kernels/window.h"

// What drivers ask of micro-kernels. Every path's source includes this file, so it holds no code.

namespace assay {

/// Micro-kernels multiply words: one float, two int16 or bfloat16, or four bytes. Each takes one
/// vector lane.
inline constexpr int64_t kWordBytes = 4;
/// The most lanes of any path, and so the slack that lets a kernel move a whole last vector.
inline constexpr int64_t kMaxLanes = 16;
/// Rows of a product's register tile. With more, their pointers would not fit in registers.
inline constexpr int kTileRows = 6;
/// A tile one vector wide needs this many sums to hide the latency of their products.
inline constexpr int kNarrowTileRows = 8;

/// Neighbouring outputs of a depthwise layer that are summed at once: enough to hide the latency of
/// a multiply-add.
inline constexpr int kStripPixels = 8;
/// Rows of such strips that are convolved together, so that the inputs which they share stay in the
/// first-level cache.
inline constexpr int kStackedStrips = 4;
/// The words of an int16 sum that cannot overflow 32 bits.
inline constexpr int64_t kChunkWords = 32;
/// The most columns that `multiply_columns` takes.
inline constexpr int kMaxFewColumns = 4;

/// How a micro-kernel wants its input.
enum class Encoding {
  Float,  ///< As it is, or in int8 quantised value − zero_point.
  Int16,  ///< quantised value − zero_point, two to a word.
  Uint8,  ///< The quantised value, four to a word.
};

/// Rounds each result to a whole number of its channel's steps, from `low` to `high`.
struct Requantization {
  const float* steps;  ///< Null for no rounding.
  const float* inverse_steps;
  float low;
  float high;
};

/// How sums start and how they become results. The arrays have an element for each channel, and
/// kMaxLanes more.
struct Epilogue {
  /// Words: the bias in fp32, and in integers what cancels a zero point of 1.
  const std::byte* start;
  const float* scales;  ///< Of the weights. Null in fp32.
  const float* bias;
  Activation activation;
  float input_scale{};
  int32_t input_zero_point{};
  Requantization requantization{};
  Requantization residual_rounding{};
  Requantization output_rounding{};  ///< Of a QuantizedOutput.
};

/// Has an int8 kernel write its results as quantised values, with the strides that floats would
/// have.
struct QuantizedOutput {
  std::byte* first = nullptr;  ///< Null for floats.
  /// kMaxLanes floats, to which the clipped results are added: the cheapest way to notice a NaN.
  float* checksum = nullptr;
};

/// Neighbouring words of input, `offset` bytes from the start of a row.
struct WordRun {
  int64_t offset;
  int64_t words;
  /// Words of the panel that are passed over first. See ProductKernels::skips_words.
  int64_t skipped = 0;
};

/// The product of some rows of input and one panel of weights.
struct ProductTask {
  const std::byte* input;
  const int64_t* row_offsets;  ///< Where each row starts, in bytes.
  int64_t rows;
  const WordRun* runs;  ///< The words that make up a row. No run is empty.
  int64_t run_count;
  const std::byte* panel;  ///< For each of those words, `columns` words padded to whole vectors.
  int64_t columns;
  float* output;
  int64_t output_stride;
  bool resumes;   ///< Carry on from the sums that an unfinished task left in `output`.
  bool finishes;  ///< Apply the epilogue. Otherwise leave raw sums.
  const Epilogue* epilogue;
  int64_t channel;                  ///< The first column's place in the epilogue.
  const float* residual = nullptr;  ///< Laid out like `output`, and added before the activation.
  /// The panel's size, to have as much again of what follows it fetched meanwhile.
  int64_t prefetch_bytes = 0;
  QuantizedOutput quantized{};  ///< With this, `output` holds only raw sums.
  const std::byte* quantized_residual =
      nullptr;  ///< In place of `residual`. Read in whole vectors.
};

/// A window sliding over one NHWC image of words, which may start inside it (`pad_begin` < 0).
struct SlidingTask {
  const std::byte* input;
  Window window;
  int64_t channels;
  float* output;
  QuantizedOutput quantized{};
  /// Whether each row of a window's whole numbers is summed apart, and the rows in integers. Floats
  /// would not hold so long a sum exactly.
  bool sums_rows_apart = false;
};

/// Turns `pieces` stretches of `length` floats, or of quantised values, into an Encoding. It may
/// write a vector past each, and read one past quantised values.
struct QuantizeTask {
  const void* input;
  int64_t input_stride;  ///< In elements.
  std::byte* output;
  int64_t output_stride;  ///< In bytes.
  int64_t pieces;
  int64_t length;
  float inverse_scale;
  int32_t zero_point;
  int32_t quantized_max = 255;
  /// If given, each piece is first multiplied by these, which are read in whole vectors.
  const float* multipliers = nullptr;
  int64_t multiplier_stride = 0;  ///< From one piece to the next.
};

/// Writes activation(sums + bias + residual) for some pixels. Strides are in floats.
struct FinishTask {
  const float* sums;  ///< Read in whole vectors, as is `bias`.
  int64_t sum_stride;
  int64_t pixels;
  int64_t channels;
  const float* bias;
  Activation activation;
  float* output;
  const float* residual;  ///< Laid out like `output`, or null.
  int64_t output_stride;
  const float* scales = nullptr;  ///< If given, the sums are multiplied by these first.
};

/// Copies some channels of each pixel, times their factors, and fills the last vector with zeros.
/// Strides are in floats.
struct PixelCopyTask {
  const float* input;
  int64_t input_stride;
  int64_t pixels;
  int64_t channels;
  float* output;
  int64_t output_stride;
  const float* factors;  ///< A factor of zero gives zero, even for a NaN.
};

/// Winograd's transform of side 2n + 2 evaluates at 0, at plus and minus the first n points of row
/// n − 1, and at infinity. Points near 1 keep the rounding errors small, and these are exact in
/// binary.
inline constexpr double kWinogradPoints[3][3] = {{1}, {0.625, 1.5}, {0.5, 1, 2}};
inline constexpr int kMaxWinogradSide = 8;

/// Takes a square of `side` × `side` pixels to Winograd's domain.
struct WinogradInputTask {
  int64_t side;
  const void* const* pixels;
  int64_t channels;
  float* output;  ///< Written in whole vectors.
  int64_t position_stride;
};

/// The same for F(2×2, 3×3) and F(4×4, 3×3) in integers, at 0, ±1, ±2 and infinity. It quantises on
/// the way, and writes int16.
struct WinogradQuantizedTask {
  WinogradInputTask tile;
  bool reads_quantized;
  float inverse_scale;
  int32_t zero_point;
  const float* multipliers;  ///< As in a QuantizeTask.
};

/// Interpolates a square of `outputs` × `outputs` pixels, and finishes them.
struct WinogradOutputTask {
  int64_t side;
  int64_t outputs;
  /// Read in whole vectors. In int8 they are int32, which may have wrapped around, and
  /// interpolate to 4 times the sums for a side of 4, and 576 times for a side of 6.
  const float* products;
  int64_t position_stride;
  int64_t channels;
  Epilogue epilogue;
  float* output;
  const float* residual;  ///< Laid out like `output`, or null.
  int64_t rows;           ///< Of the square, that lie inside the output.
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
  QuantizedOutput quantized{};
  const std::byte* quantized_residual = nullptr;  ///< As in a ProductTask.
};

/// Where a frequency and its negative lie in a tile, in floats.
struct FrequencyPair {
  int32_t positive;
  int32_t negative;
};

/// A tile's spectrum, in which each two channels were transformed as one complex signal, and the
/// same with the channels apart: for each pair of frequencies, a row of real parts and one of
/// imaginary parts.
struct SpectrumTask {
  float* paired;
  const FrequencyPair* frequencies;
  int64_t frequency_count;
  int64_t channels;  ///< Whole vectors.
  int64_t frequency_stride;
  int64_t row_stride;
};

/// Copies strided rows next to each other. It may write a vector past the last.
struct GatherTask {
  const float* input;
  const int64_t* row_offsets;  ///< In floats, as is `stride`.
  int64_t rows;
  int64_t length;
  int64_t stride;
  float* output;
};

/// `count` neighbouring floats, or one that stands for them all.
struct PointwiseOperand {
  const float* values;
  bool is_scalar;
};

/// Works on `split.outer` slabs, and on the first `columns` of each slab's `split.inner`.
struct AxisTask {
  AxisSplit split;
  int64_t columns;
  const float* input;
  float* output;
};

/// output[i] = Σ vector[k] × matrix[k, i], with strides in floats. Either `output_stride` is 1, or
/// both of the others are.
struct VectorProductTask {
  const float* vector;
  int64_t vector_stride;
  const float* matrix;
  int64_t depth;
  int64_t depth_stride;
  int64_t outputs;
  int64_t output_stride;  ///< In the matrix. The output has no gaps.
  float* output;
  /// Several vectors may share the matrix. Pitches lead from one, and its output, to the next.
  int64_t vectors = 1;
  int64_t vector_pitch = 0;
  int64_t output_pitch = 0;
};

/// Works out `outputs` rows of `inner` floats, each from the rows that its taps name.
struct ResampleTask {
  const int64_t* starts;
  const ResamplingTap* taps;
  int64_t outputs;
  int64_t inner;
  const float* input;
  float* output;
};

enum class NarrowFormat { Int4, Int8, Half, BFloat };

/// Some groups of a panel of narrow weights. A group of integers starts with a word for each
/// column: its scale, with the zero point in place of the lowest byte. Then come its words of
/// weights, by depth and then by column, each with as many of one column's as fit, from the lowest
/// bits on. In 4 bits the even ones come first, so that one mask gives two neighbours as int16.
struct NarrowTask {
  NarrowFormat format;
  const std::byte* panel;
  int64_t width;  ///< The columns, padded to whole vectors: at most a register tile.
  int64_t groups;
  int64_t group_size;
  const float* input;  ///< Of a product: one row, with an element for each of those weights.
  float* output;
};

/// One row of input in whole groups, each rounded as round_in_groups() does.
struct RoundedRow {
  struct Group {
    float step;
    float sum;  ///< Of its integers.
  };

  std::byte* integers;  ///< int16.
  Group* groups;
};

/// Returns whether it met a NaN.
using QuantizeKernel = bool (*)(const QuantizeTask&);

using MultiplyKernel = void (*)(const ProductTask&);
using DepthwiseKernel = void (*)(const SlidingTask&, const std::byte* weights, const Epilogue&);

struct ProductKernels {
  Encoding encoding;
  QuantizeKernel quantize;  ///< Null in fp32, as is the next.
  QuantizeKernel recode;    ///< From quantised values.
  MultiplyKernel multiply;
  /// The most vectors across a panel. A last panel may use them to take in a narrow remainder.
  int64_t max_vectors;
  /// Where four bytes multiply at once: a depthwise layer on quantised values, which takes four
  /// rows of a window together. Each tap's word has its weight and those of the three taps below.
  /// Then come, for each row and for the end, the sums of the weights above it.
  DepthwiseKernel depthwise = nullptr;
  /// There too: the `multiply` of the path's products of 16 bits, in fewer instructions.
  MultiplyKernel multiply_wide = nullptr;
  MultiplyKernel multiply_int16 = nullptr;
  /// Whether runs may pass over words of input that are zero.
  bool skips_words = true;
  /// Unfinished sums are those of bytes of input that are less by so much.
  int32_t input_shift = 0;
};

/// Products whose words are pairs of bfloat16, and whose sums are float32.
struct BFloatKernels {
  /// Rounds `count` floats to bfloat16, and fills the last vector of words with zeros.
  void (*narrow)(const float* input, int64_t count, std::byte* output) = nullptr;
  /// Sums start as in fp32, and are rounded to bfloat16 before the residual and the activation. No
  /// run may pass over words.
  MultiplyKernel multiply = nullptr;
};

/// The micro-kernels of one instruction set.
struct VectorPath {
  int64_t lanes;
  int64_t panel_columns;  ///< The width of a product's register tile.
  ProductKernels fp32_product;
  ProductKernels int8_product;
  /// Exact sums of factors that fit in 16 bits, as Winograd's do.
  ProductKernels wide_int8_product;
  /// Sums kChunkWords at a time exactly, and adds those in floats. No run crosses a chunk's end.
  ProductKernels int16_product;
  /// `weights` has a float for each tap and channel, channels innermost, and kMaxLanes more.
  DepthwiseKernel depthwise;
  DepthwiseKernel depthwise_quantized;
  QuantizeKernel quantize_to_floats;
  /// These two are fp32, for the Arrangement of their name, and take a whole sum at once.
  MultiplyKernel multiply_columns;
  MultiplyKernel multiply_small_groups;
  /// Raises `output`, whose stride is not used, to each channel's largest magnitude, or to NaN.
  void (*raise_peaks)(const PixelCopyTask&);
  void (*copy_pixels)(const PixelCopyTask&);
  void (*finish)(const FinishTask&);
  void (*winograd_input)(const WinogradInputTask&);
  void (*winograd_output)(const WinogradOutputTask&);
  /// Returns whether it met a NaN.
  bool (*winograd_quantized_input)(const WinogradQuantizedTask&);
  void (*winograd_quantized_output)(const WinogradOutputTask&);
  /// Writes twice the real parts, twice the imaginary parts, and the first row again, negated,
  /// each channel times its factor.
  void (*split_spectrum)(const SpectrumTask&, const float* factors, float* apart);
  void (*merge_spectrum)(const SpectrumTask&, const float* apart);
  /// Splits, multiplies each channel by the conjugate of its `weights`, and merges.
  void (*filter_spectrum)(const SpectrumTask&, const float* weights);
  void (*pool)(PoolingKind, const SlidingTask&);
  void (*pool_quantized)(const SlidingTask&);  ///< Takes the largest of each window.
  void (*reduce)(ReductionKind, const AxisTask&);
  void (*softmax)(const AxisTask&);
  void (*normalize)(const RowNormalization&, int64_t rows, const float* input, float* output);
  void (*resample)(const ResampleTask&);
  void (*multiply_vector)(const VectorProductTask&);
  void (*widen_panel)(const NarrowTask&);      ///< Into a panel for `fp32_product`.
  void (*multiply_narrow)(const NarrowTask&);  ///< Writes `width` sums.
  void (*round_row)(const float* input, int64_t groups, int64_t group_size, const RoundedRow&);
  /// As multiply_narrow, for 4-bit weights, in integers. The task's `input` is not used.
  void (*multiply_nibbles)(const NarrowTask&, const RoundedRow&);
  void (*gather)(const GatherTask&);
  /// `a` is a scalar only if the operation is binary and `b` is not.
  void (*apply)(const PointwiseInstruction&, PointwiseOperand a, PointwiseOperand b, float* output,
                int64_t count);
  BFloatKernels bfloat_product{};  ///< Null where the CPU has no such instructions.
};

/// Throws InputError if this CPU cannot run the target's path.
const VectorPath& vector_path(const Target& target);

}  // namespace assay
