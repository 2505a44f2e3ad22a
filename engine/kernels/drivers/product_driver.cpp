#include "engine/kernels/drivers/product_driver.h"

#include <algorithm>

#include "assay/core/parallel.h"

namespace assay {

ProductDriver::ProductDriver(Layer layer)
    : layer_(std::move(layer)), split_(layer_.shape(), weights()), patches_(find_patches()) {}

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
  std::vector<std::vector<WordRun>> blocks;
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

void ProductDriver::multiply(const std::byte* input, const RowPattern& pattern, int64_t rows,
                             std::span<const Panel> panels, Results results) const {
  for (const Panel& panel : panels) {
    const std::byte* words = weights().words(panel);
    const Results first = results + panel.channel;
    for (const std::vector<WordRun>& block : pattern.blocks) {
      int64_t bytes = 0;
      for (const WordRun& run : block) bytes += run.words * panel.width * kWordBytes;
      weights().kernels().multiply({.input = input,
                                    .row_offsets = pattern.row_offsets.data(),
                                    .rows = rows,
                                    .runs = block.data(),
                                    .run_count = std::ssize(block),
                                    .panel = words,
                                    .columns = panel.columns,
                                    .output = first.output,
                                    .output_stride = out_channels(),
                                    .resumes = &block != &pattern.blocks.front(),
                                    .finishes = &block == &pattern.blocks.back(),
                                    .epilogue = results.epilogue,
                                    .channel = panel.channel,
                                    .residual = first.residual,
                                    .prefetch_bytes = bytes});
      words += bytes;
    }
  }
}

void ProductDriver::compute(const std::byte* staged, int64_t pixels, std::span<const Panel> panels,
                            Results results, std::byte* /*scratch*/) const {
  multiply(staged, patches_, pixels, panels, results);
}

void ProductDriver::run(const ConvolutionData& data) const {
  const std::span<const Panel> all = weights().panels();
  const int64_t group_panels = std::ssize(all) / (all.back().group + 1);
  const Epilogue epilogue = layer_.epilogue(data);
  const int64_t tasks = split_.bands.size() * split_.channel_parts;
  parallel_for(tasks, split_.workers, [&](int64_t task, int worker) {
    const Band band = split_.bands[task % split_.bands.size()];
    const Share share = share_of(std::ssize(all), task / split_.bands.size(), split_.channel_parts);
    const int64_t end = share.first + share.count;
    std::byte* memory = data.scratch + worker * worker_bytes();
    const Staging::Staged staged = split_.staging.stage(layer_, data, band, memory);
    memory += split_.staging.bytes();
    const Results results{layer_.results(data, band, memory),
                          residual_from(data.residual, band.first_pixel * out_channels()),
                          &epilogue};
    for (int64_t panel = share.first; panel < end;) {
      const int64_t group = all[panel].group;
      const int64_t count = std::min((group + 1) * group_panels, end) - panel;
      compute(staged.words + group * weights().group_words() * kWordBytes, band.pixels(),
              all.subspan(panel, count), results, memory + layer_.result_bytes(split_.bands));
      panel += count;
    }

    const int64_t first = all[share.first].channel;
    layer_.finish(data, band, {first, all[end - 1].channel + all[end - 1].columns - first},
                  staged.has_nan, results.output);
  });
}

}  // namespace assay
