#include "engine/kernels/drivers/algorithm.h"
#include "engine/kernels/drivers/product_driver.h"

namespace assay {
namespace {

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
  return product_work(shape, weights, ProductSplit(shape, weights));
}

}  // namespace

AlgorithmEntry direct_algorithm() {
  return {ConvolutionAlgorithm::Direct, direct_work, make_direct};
}

}  // namespace assay
