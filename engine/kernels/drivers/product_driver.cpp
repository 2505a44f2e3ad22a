#include "assay/kernels/drivers/product_driver.h"

#include <algorithm>
#include <numeric>

#include "assay/core/parallel.h"

namespace assay {
namespace {

/// A band's input and output stay in the second-level cache while the panels pass over them.
constexpr int64_t kBandBytes = 256 << 10;
/// Every band reads all the weights, so it must be large enough to pay for that.
constexpr int64_t kMinBandPixels = 192;
/// The weights for one pass over a band's rows, which must share that cache with it.
constexpr int64_t kBlockBytes = 64 << 10;

int64_t output_pixels(const ConvolutionGeometry& geometry) {
  return geometry.batch * geometry.window.height.output * geometry.window.width.output;
}

int64_t band_pixels(const Layer& layer) {
  const ConvolutionGeometry& geometry = layer.geometry();
  const auto& [height, width] = geometry.window;
  const int64_t new_pixels =
      std::min(height.stride, height.kernel) * std::min(width.stride, width.kernel);
  const int64_t words =
      new_pixels * geometry.groups * layer.weights().group_words() + geometry.out_channels;
  return std::max(kBandBytes / (words * kWordBytes), kMinBandPixels);
}

}  // namespace

ProductDriver::ProductDriver(Layer layer, int threads)
    : layer_(std::move(layer)),
      kernels_(layer_.is_int8() ? weights().path().int8_product : weights().path().fp32_product),
      split_(split_work(layer_, threads)),
      bands_(layer_.geometry().batch, layer_.geometry().window, band_pixels(layer_),
             ceil_div(split_.workers, split_.channel_parts)),
      staging_(layer_, bands_, kernels_.quantize, true),
      patches_(find_patches()) {}

ProductDriver::Split ProductDriver::split_work(const Layer& layer, int threads) {
  const PackedWeights& weights = layer.weights();
  const int64_t pixels = output_pixels(layer.geometry());
  const auto panels = static_cast<int64_t>(weights.panels().size());
  int64_t vectors = 0;
  for (const Panel& panel : weights.panels()) vectors += panel.width / weights.path().lanes;
  // Starting and storing a sum takes as long as this many of its terms.
  constexpr int64_t kEpilogueSteps = 8;
  // A tile of few rows takes as long as a whole one.
  const int workers = workers_for(
      round_up(pixels, kTileRows) * vectors * (weights.depth() + kEpilogueSteps), threads);
  // Workers either share the input and divide the weights, or the reverse. They divide the larger.
  const int64_t input_bytes = pixels * weights.groups() * weights.group_words() * kWordBytes;
  const int64_t output_bytes = pixels * layer.geometry().out_channels * kWordBytes;
  if (pixels < 4 * kTileRows * workers) return {workers, std::min<int64_t>(panels, workers)};
  if (static_cast<int64_t>(weights.bytes()) <= input_bytes + output_bytes) return {workers, 1};
  // With this many panels each, one more hardly unbalances the workers.
  constexpr int64_t kManyPanels = 8;
  return {workers, panels >= kManyPanels * workers ? workers : std::gcd(panels, workers)};
}

RowPattern ProductDriver::find_patches() const {
  const auto& [height, width] = staging_.window();
  const int64_t pixel_bytes = staging_.pixel_bytes();
  RowPattern pattern;
  for (int64_t y = 0; y < bands_.max_rows(); ++y) {
    for (int64_t x = 0; x < bands_.max_columns(); ++x) {
      pattern.row_offsets.push_back((y * height.stride * width.input + x * width.stride) *
                                    pixel_bytes);
    }
  }
  std::vector<WordRun> runs;
  for (int64_t y = 0; y < height.kernel; ++y) {
    for (int64_t x = 0; x < width.kernel; ++x) {
      const int64_t offset = (y * height.dilation * width.input + x * width.dilation) * pixel_bytes;
      if (runs.empty() || runs.back().offset + runs.back().words * kWordBytes != offset) {
        runs.push_back({offset, 0});
      }
      runs.back().words += weights().group_words();
    }
  }
  pattern.blocks = cut_into_blocks(runs);
  return pattern;
}

std::vector<std::vector<WordRun>> ProductDriver::cut_into_blocks(
    const std::vector<WordRun>& runs) const {
  const int64_t depth = weights().depth();
  const int64_t limit = kBlockBytes / (weights().path().panel_columns * kWordBytes);
  const int64_t block_words = ceil_div(depth, ceil_div(depth, limit));
  std::vector<std::vector<WordRun>> blocks;
  int64_t room = 0;
  for (WordRun run : runs) {
    while (run.words > 0) {
      if (room == 0) {
        blocks.emplace_back();
        room = block_words;
      }
      const int64_t words = std::min(run.words, room);
      blocks.back().push_back({run.offset, words});
      run = {run.offset + words * kWordBytes, run.words - words};
      room -= words;
    }
  }
  return blocks;
}

void ProductDriver::multiply(const std::byte* input, const RowPattern& pattern, int64_t rows,
                             std::span<const Panel> panels, float* output) const {
  const Epilogue epilogue = layer_.epilogue();
  for (const Panel& panel : panels) {
    const std::byte* words = weights().words(panel);
    for (const std::vector<WordRun>& block : pattern.blocks) {
      kernels_.multiply({.input = input,
                         .row_offsets = pattern.row_offsets.data(),
                         .rows = rows,
                         .runs = block.data(),
                         .run_count = std::ssize(block),
                         .panel = words,
                         .columns = panel.columns,
                         .output = output + panel.channel,
                         .output_stride = out_channels(),
                         .resumes = &block != &pattern.blocks.front(),
                         .finishes = &block == &pattern.blocks.back(),
                         .epilogue = &epilogue,
                         .channel = panel.channel});
      for (const WordRun& run : block) words += run.words * panel.width * kWordBytes;
    }
  }
}

void ProductDriver::run(const float* input, float* output, std::byte* scratch) const {
  const std::span<const Panel> all = weights().panels();
  const int64_t group_panels = std::ssize(all) / weights().groups();
  const int64_t tasks = bands_.size() * split_.channel_parts;
  parallel_for(tasks, split_.workers, [&](int64_t task, int worker) {
    const Band band = bands_[task % bands_.size()];
    const Share share = share_of(std::ssize(all), task / bands_.size(), split_.channel_parts);
    const int64_t end = share.first + share.count;
    std::byte* memory = scratch + worker * worker_bytes();
    const Staging::Staged staged = staging_.stage(layer_, input, band, memory);
    for (int64_t panel = share.first; panel < end;) {
      const int64_t group = all[panel].group;
      const int64_t count = std::min((group + 1) * group_panels, end) - panel;
      compute(staged.words + group * weights().group_words() * kWordBytes, band.pixels(),
              all.subspan(panel, count), output + band.first_pixel * out_channels(),
              memory + staging_.bytes());
      panel += count;
    }
    if (!staged.has_nan) return;
    const int64_t first = all[share.first].channel;
    layer_.restore_nans(input, band, {first, all[end - 1].channel + all[end - 1].columns - first},
                        output);
  });
}

}  // namespace assay
