#include "engine/kernels/drivers/product_driver.h"

#include <algorithm>
#include <numeric>

#include "assay/core/parallel.h"
#include "engine/kernels/drivers/algorithm.h"

namespace assay {
namespace {

/// A band's input and output stay in the second-level cache while the panels pass over them.
constexpr int64_t kBandBytes = 256 << 10;
/// Every band reads all the weights, so it must be large enough to pay for that.
constexpr int64_t kMinBandPixels = 96;
constexpr int64_t kMinGroupedBandPixels = 256;
/// The weights for one pass over a band's rows, which must share that cache with it.
constexpr int64_t kBlockBytes = 64 << 10;

int64_t band_pixels(const ConvolutionGeometry& geometry, const WeightLayout& weights) {
  const auto& [height, width] = geometry.window;
  const int64_t new_pixels =
      std::min(height.stride, height.kernel) * std::min(width.stride, width.kernel);
  const int64_t words = new_pixels * weights.pixel_bytes() / kWordBytes + geometry.out_channels;
  // A group works on only its own part of a band, and pays for each band's last tile.
  const int64_t least = weights.groups() > 1 ? kMinGroupedBandPixels : kMinBandPixels;
  return std::max(kBandBytes / (words * kWordBytes), least);
}

/// The vectors of sums that one pixel keeps.
int64_t sum_vectors(const WeightLayout& weights) {
  int64_t vectors = 0;
  for (const Panel& panel : weights.panels()) {
    vectors += weights.arrangement() == Arrangement::Columns ? panel.columns
                                                             : panel.width / weights.path().lanes;
  }
  return vectors;
}

bool is_narrow(const WeightLayout& weights) {
  return weights.arrangement() == Arrangement::Rows &&
         weights.panels().front().width == weights.path().lanes;
}

int64_t tile_rows(const WeightLayout& weights) {
  return is_narrow(weights) ? kNarrowTileRows : kTileRows;
}

int64_t steps_per_pixel(const WeightLayout& weights) {
  return weights.bytes() / kWordBytes / weights.path().lanes;
}

int product_workers(const LayerShape& shape, const WeightLayout& weights) {
  // Starting and storing a sum takes as long as this many of its terms.
  constexpr int64_t kEpilogueSteps = 8;
  return workers_for(padded_rows(shape.geometry.output_pixels()) *
                         (steps_per_pixel(weights) + kEpilogueSteps * sum_vectors(weights)),
                     shape.threads);
}

/// Workers either share the input and divide the weights, or the reverse. They divide the larger.
int64_t divide_channels(const ConvolutionGeometry& geometry, const WeightLayout& weights,
                        int workers) {
  const int64_t pixels = geometry.output_pixels();
  const int64_t panels = std::ssize(weights.panels());
  if (pixels < 4 * kTileRows * workers) return std::min<int64_t>(panels, workers);
  const int64_t words = weights.pixel_bytes() / kWordBytes + geometry.out_channels;
  if (weights.bytes() <= pixels * words * kWordBytes) return 1;
  // With this many panels each, one more hardly unbalances the workers.
  constexpr int64_t kManyPanels = 8;
  return panels >= kManyPanels * workers ? workers : std::gcd(panels, workers);
}

int64_t words_per_block(const WeightLayout& weights) {
  if (weights.arrangement() != Arrangement::Rows) return weights.depth();
  const int64_t limit = kBlockBytes / (weights.path().panel_columns * kWordBytes);
  return round_up(ceil_div(weights.depth(), ceil_div(weights.depth(), limit)), kChunkWords);
}

SharedDriver make_direct(const LayerSource& source, TileSize /*tile*/) {
  const Arrangement arrangement = best_arrangement(source.shape);
  if (arrangement == Arrangement::Depthwise) return make_depthwise(source);
  return std::make_shared<ProductDriver>(Layer(source, arrangement));
}

ConvolutionWork direct_work(const LayerShape& given, TileSize /*tile*/) {
  const LayerShape shape = flattened(given);
  const Arrangement arrangement = best_arrangement(shape);
  if (arrangement == Arrangement::Depthwise) return depthwise_work(shape);
  const WeightLayout weights(shape, arrangement);
  const ProductSplit split(shape, weights);
  ConvolutionWork work = product_work(shape, weights, split);
  work.product_steps *= trim_padding(shape, weights, split).kept_share();
  return work;
}

}  // namespace

ProductSplit::ProductSplit(const LayerShape& shape, const WeightLayout& weights,
                           bool reads_quantized)
    : workers(product_workers(shape, weights)),
      channel_parts(divide_channels(shape.geometry, weights, workers)),
      bands(shape.geometry.batch, shape.geometry.window, band_pixels(shape.geometry, weights),
            ceil_div(workers, channel_parts), tile_rows(weights)),
      staging(shape.geometry, weights, bands, true, reads_quantized),
      block_words(words_per_block(weights)) {}

PaddingTrim trim_padding(const LayerShape& shape, const WeightLayout& weights,
                         const ProductSplit& split) {
  if (weights.arrangement() != Arrangement::Rows || !weights.kernels().skips_words) return {};
  return {shape.geometry.window, split.bands, tile_rows(weights), weights.tap_pixels() == 1};
}

int64_t padded_rows(int64_t rows) { return std::max<int64_t>(round_up(rows, 2), 4); }

ConvolutionWork product_work(const LayerShape& shape, const WeightLayout& weights,
                             const ProductSplit& split) {
  const ConvolutionGeometry& geometry = shape.geometry;
  const int64_t tasks = ceil_div(split.bands.size() * split.channel_parts, split.workers);
  const int64_t rows = padded_rows(ceil_div(geometry.output_pixels(), split.bands.size()));
  const auto panels =
      static_cast<double>(ceil_div(std::ssize(weights.panels()), split.channel_parts));
  const double share = panels / static_cast<double>(weights.panels().size());
  const auto each = [&](int64_t count) { return static_cast<double>(tasks * count); };
  const auto& [height, width] = geometry.window;
  const bool joins_taps = weights.groups() == 1 && split.staging.window().width.dilation == 1;
  const int64_t runs = height.kernel * (joins_taps ? 1 : width.kernel);
  const int64_t blocks = ceil_div(
      weights.depth(), multiplies_integers(shape.scheme, 16) ? kChunkWords : split.block_words);
  const int64_t vector_bytes = weights.path().lanes * kWordBytes;
  return {.product_steps = each(rows * steps_per_pixel(weights)) * share *
                           (is_narrow(weights) ? kNarrowPanelCost : 1),
          .result_vectors = each(rows * sum_vectors(weights) * blocks) * share,
          .copied_vectors =
              each(split.staging.bytes() * values_per_word(weights.encoding()) / vector_bytes),
          .pieces = each(ceil_div(rows, kTileRows) * runs) * panels,
          .streamed_bytes = static_cast<double>((geometry.input_pixels() * geometry.in_channels +
                                                 geometry.output_pixels() * geometry.out_channels) *
                                                kWordBytes) /
                            split.workers,
          .weight_bytes = static_cast<double>(weights.bytes()),
          .workers = split.workers};
}

ProductDriver::ProductDriver(Layer layer, bool trims)
    : layer_(std::move(layer)),
      split_(layer_.shape(), weights(), layer_.links().reads_quantized),
      patches_(find_patches()) {
  const PaddingTrim trim = trims ? trim_padding(layer_.shape(), weights(), split_) : PaddingTrim();
  for (const std::vector<Stretch>& band : trim.stretches()) {
    std::vector<Rows>& parts = trimmed_bands_.emplace_back();
    for (const auto& [pixels, box] : band) {
      const auto [entry, is_new] = trimmed_blocks_.try_emplace(box);
      if (is_new) entry->second = blocks_within(box);
      parts.push_back({pixels, &entry->second});
    }
  }
}

int64_t ProductDriver::tap_offset(int64_t y, int64_t x) const {
  const auto& [height, width] = split_.staging.window();
  return (y * height.dilation * width.input + x * width.dilation) * split_.staging.pixel_bytes();
}

// They are cut where those of the whole patch are.
WordBlocks ProductDriver::blocks_within(const TapBox& box) const {
  const int64_t length = weights().group_words();
  const int64_t row_taps = layer_.geometry().window.width.kernel / weights().tap_pixels();
  WordBlocks blocks(patches_.blocks.size());
  int64_t next = 0;  // The word after the last run.
  for (int64_t y = box.top; y < box.bottom; ++y) {
    for (int64_t x = box.left; x < std::min(box.right, row_taps); ++x) {
      for (int64_t done = 0; done < length;) {
        const int64_t word = (y * row_taps + x) * length + done;
        const int64_t place = word % split_.block_words;
        const int64_t words = std::min(length - done, split_.block_words - place);
        const int64_t offset = tap_offset(y, x) + done * kWordBytes;
        std::vector<WordRun>& runs = blocks[word / split_.block_words];
        if (runs.empty() || word != next ||
            runs.back().offset + runs.back().words * kWordBytes != offset)
          runs.push_back({offset, 0, runs.empty() ? place : word - next});
        runs.back().words += words;
        done += words;
        next = word + words;
      }
    }
  }
  // The first block starts the sums and the last finishes them, so each keeps a word of padding.
  for (const size_t end : {size_t{0}, blocks.size() - 1}) {
    if (blocks[end].empty()) blocks[end].push_back({patches_.blocks[end].front().offset, 1});
  }
  return blocks;
}

int64_t ProductDriver::sum_bytes() const {
  if (!layer_.links().output) return 0;
  return round_up(
      split_.bands.max_rows() * split_.bands.max_columns() * out_channels() * kWordBytes,
      kAlignment);
}

RowPattern ProductDriver::find_patches() const {
  const auto& [height, width] = split_.staging.window();
  const int64_t pixel_bytes = split_.staging.pixel_bytes();
  RowPattern pattern;
  for (int64_t y = 0; y < split_.bands.max_rows(); ++y) {
    for (int64_t x = 0; x < split_.bands.max_columns(); ++x) {
      pattern.row_offsets.push_back((y * height.stride * width.input + x * width.stride) *
                                    pixel_bytes);
    }
  }
  std::vector<WordRun> runs;
  for (int64_t y = 0; y < height.kernel; ++y) {
    for (int64_t x = 0; x < width.kernel; x += weights().tap_pixels()) {
      const int64_t offset = tap_offset(y, x);
      if (runs.empty() || runs.back().offset + runs.back().words * kWordBytes != offset) {
        runs.push_back({offset, 0});
      }
      runs.back().words += weights().group_words();
    }
  }
  pattern.blocks = cut_into_blocks(runs);
  return pattern;
}

WordBlocks ProductDriver::cut_into_blocks(const std::vector<WordRun>& runs) const {
  WordBlocks blocks;
  const bool is_chunked = multiplies_integers(layer_.shape().scheme, 16);
  int64_t room = 0;
  for (WordRun run : runs) {
    while (run.words > 0) {
      if (room == 0) {
        blocks.emplace_back();
        room = split_.block_words;
      }
      const int64_t words = std::min(run.words, is_chunked ? (room - 1) % kChunkWords + 1 : room);
      blocks.back().push_back({run.offset, words});
      run = {run.offset + words * kWordBytes, run.words - words};
      room -= words;
    }
  }
  return blocks;
}

void ProductDriver::multiply(const std::byte* input, const RowPattern& pattern,
                             std::span<const Rows> parts, std::span<const Panel> panels,
                             Results results) const {
  const Rows* longest =
      &*std::ranges::max_element(parts, {}, [](const Rows& rows) { return rows.share.count; });
  const size_t blocks = pattern.blocks.size();
  for (const Panel& panel : panels) {
    for (size_t block = 0; block < blocks; ++block) {
      const int64_t first_word = static_cast<int64_t>(block) * split_.block_words;
      const int64_t word_bytes = panel.width * kWordBytes;
      const int64_t bytes =
          std::min(weights().depth() - first_word, split_.block_words) * word_bytes;
      for (const Rows& rows : parts) {
        const std::vector<WordRun>& runs = (*rows.blocks)[block];
        if (runs.empty()) continue;
        const Results first = results + (rows.share.first * out_channels() + panel.channel);
        weights().kernels().multiply({.input = input,
                                      .row_offsets = &pattern.row_offsets[rows.share.first],
                                      .rows = rows.share.count,
                                      .runs = runs.data(),
                                      .run_count = std::ssize(runs),
                                      .panel = weights().words(panel) + first_word * word_bytes,
                                      .columns = panel.columns,
                                      .output = first.output,
                                      .output_stride = out_channels(),
                                      .resumes = block > 0,
                                      .finishes = block + 1 == blocks,
                                      .epilogue = results.epilogue,
                                      .channel = panel.channel,
                                      .residual = first.residual,
                                      .prefetch_bytes = &rows == longest ? bytes : 0,
                                      .quantized = first.quantized,
                                      .quantized_residual = first.quantized_residual});
      }
    }
  }
}

void ProductDriver::compute(const std::byte* staged, int64_t pixels, std::span<const Panel> panels,
                            Results results, std::byte* /*scratch*/) const {
  multiply(staged, patches_, {{{{0, pixels}, &patches_.blocks}}}, panels, results);
}

void ProductDriver::run(const ConvolutionData& data) const {
  const std::span<const Panel> all = weights().panels();
  const int64_t group_panels = std::ssize(all) / (all.back().group + 1);
  // Bytes keep their zero point, and the sums' start cancels it for every tap.
  const bool is_trimmed = !trimmed_bands_.empty() && (weights().encoding() != Encoding::Uint8 ||
                                                      data.quantization.zero_point == 0);
  const int64_t tasks = split_.bands.size() * split_.channel_parts;
  parallel_for(tasks, split_.workers, [&](int64_t task, int worker) {
    const Epilogue epilogue = layer_.epilogue(data);
    const Band band = split_.bands[task % split_.bands.size()];
    const Share share = share_of(std::ssize(all), task / split_.bands.size(), split_.channel_parts);
    const int64_t end = share.first + share.count;
    std::byte* memory = data.scratch + worker * worker_bytes();
    const Staging::Staged staged = split_.staging.stage(layer_, data, band, memory);
    memory += split_.staging.bytes();
    const int64_t place = band.first_pixel * out_channels();
    const QuantizedResults quantized(data);
    const Results results{
        layer_.links().output ? reinterpret_cast<float*>(memory) : data.output + place,
        residual_from(data.residual, place), &epilogue, quantized.from(place),
        residual_from(data.quantized_residual, place)};
    for (int64_t panel = share.first; panel < end;) {
      const int64_t group = all[panel].group;
      const int64_t count = std::min((group + 1) * group_panels, end) - panel;
      const std::byte* words = staged.words + group * weights().group_words() * kWordBytes;
      if (is_trimmed) {
        multiply(words, patches_, trimmed_bands_[task % std::ssize(trimmed_bands_)],
                 all.subspan(panel, count), results);
      } else {
        compute(words, band.pixels(), all.subspan(panel, count), results, memory + sum_bytes());
      }
      panel += count;
    }

    if (!staged.has_nan) return;
    const int64_t first = all[share.first].channel;
    layer_.restore_nans(data, band, {first, all[end - 1].channel + all[end - 1].columns - first});
  });
}

AlgorithmEntry direct_algorithm() {
  return {ConvolutionAlgorithm::Direct, direct_work, make_direct};
}

}  // namespace assay
