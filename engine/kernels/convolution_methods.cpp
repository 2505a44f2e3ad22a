#include "assay/kernels/convolution_methods.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/core/transformed.h"
#include "engine/kernels/drivers/algorithm.h"
#include "engine/kernels/drivers/plain_parts.h"

namespace assay {
namespace {

const auto& algorithm_entries() {
  static const std::array entries{
      direct_algorithm(),
      im2col_algorithm(),
      winograd_algorithm(),
      fft_algorithm(),
  };
  return entries;
}

std::vector<TileSize> tiles_of(const ConvolutionGeometry& geometry, Scheme scheme,
                               ConvolutionAlgorithm algorithm) {
  const AlgorithmEntry& entry = algorithm_entry(algorithm);
  if (entry.tiles == nullptr) return {TileSize{}};
  return entry.tiles(plane_geometry(geometry), scheme);
}

double tile_distance(TileSize a, TileSize b) {
  const auto apart = [](int64_t x, int64_t y) { return std::abs(std::log(x) - std::log(y)); };
  return apart(a.height, b.height) + apart(a.width, b.width);
}

void add_work(ConvolutionWork& total, const ConvolutionWork& part, int64_t repeats) {
  using Work = ConvolutionWork;
  for (const auto field :
       {&Work::product_steps, &Work::result_vectors, &Work::copied_vectors, &Work::pieces,
        &Work::transform_steps, &Work::fourier_steps, &Work::streamed_bytes}) {
    total.*field += part.*field * static_cast<double>(repeats);
  }
  total.weight_bytes += part.weight_bytes;
  total.workers = std::max(total.workers, part.workers);
}

ConvolutionWork work_of(const LayerShape& shape, const ConvolutionMethod& method) {
  const ConvolutionGeometry& geometry = shape.geometry;
  if (geometry.output_pixels() == 0) return {};
  if (!geometry.transposed && !geometry.is_3d()) {
    return algorithm_entry(method.algorithm).work(shape, method.tile);
  }
  ConvolutionWork total;
  int64_t copied = geometry.output_pixels() * geometry.out_channels;
  if (geometry.transposed) {
    for (const Phase& phase : transposed_phases(geometry)) {
      add_work(total, work_of({phase.geometry, shape.scheme, shape.path, shape.threads}, method),
               geometry.batch);
    }
  } else {
    const ConvolutionGeometry plane = plane_geometry(geometry);
    const int64_t planes = geometry.batch * geometry.depth.output;
    add_work(total, work_of({plane, shape.scheme, shape.path, shape.threads}, method), planes);
    copied = planes * plane.input_pixels() * plane.in_channels * shape.path->lanes;
  }
  total.copied_vectors += static_cast<double>(copied) / static_cast<double>(shape.path->lanes);
  return total;
}

}  // namespace

const AlgorithmEntry& algorithm_entry(ConvolutionAlgorithm algorithm) {
  return *std::ranges::find(algorithm_entries(), algorithm, &AlgorithmEntry::algorithm);
}

std::vector<ConvolutionAlgorithm> convolution_algorithms() {
  return transformed(algorithm_entries(), &AlgorithmEntry::algorithm);
}

std::string convolution_obstacle(const ConvolutionGeometry& geometry, Scheme scheme,
                                 ConvolutionAlgorithm algorithm) {
  if (algorithm == ConvolutionAlgorithm::Auto) return {};
  const AlgorithmEntry& entry = algorithm_entry(algorithm);
  if (entry.obstacle == nullptr) return {};
  if (geometry.transposed) return "the layer is transposed";
  if (geometry.output_pixels() == 0) return "the layer has no outputs";
  return entry.obstacle(plane_geometry(geometry), scheme);
}

std::vector<ConvolutionMethod> candidate_methods(const ConvolutionGeometry& geometry,
                                                 Scheme scheme) {
  std::vector<ConvolutionMethod> methods;
  for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
    if (!convolution_obstacle(geometry, scheme, algorithm).empty()) continue;
    for (const TileSize tile : tiles_of(geometry, scheme, algorithm))
      methods.push_back({algorithm, tile});
  }
  return methods;
}

ConvolutionMethod resolve_method(const ConvolutionGeometry& geometry, Scheme scheme,
                                 const ConvolutionMethod& wanted) {
  if (wanted.algorithm == ConvolutionAlgorithm::Auto ||
      !convolution_obstacle(geometry, scheme, wanted.algorithm).empty()) {
    return {};
  }
  const std::vector<TileSize> tiles = tiles_of(geometry, scheme, wanted.algorithm);
  if (tiles.size() == 1 || wanted.tile.height <= 0 || wanted.tile.width <= 0) {
    return {wanted.algorithm, tiles.front()};
  }
  return {wanted.algorithm, std::ranges::min(tiles, {}, [&](TileSize tile) {
            return tile_distance(tile, wanted.tile);
          })};
}

ConvolutionWork convolution_work(const ConvolutionGeometry& geometry, Scheme scheme,
                                 const ConvolutionMethod& method, const Target& target) {
  return work_of({geometry, scheme, &vector_path(target), target.threads},
                 resolve_method(geometry, scheme, method));
}

int64_t vector_lanes(const Target& target) { return vector_path(target).lanes; }

}  // namespace assay
