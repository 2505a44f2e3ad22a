#include "assay/kernels/drivers/product_driver.h"

namespace assay {
namespace {

/// The micro-kernel reads each patch where it lies.
class DirectDriver final : public ProductDriver {
 public:
  using ProductDriver::ProductDriver;

 private:
  int64_t compute_bytes() const override { return 0; }

  void compute(const std::byte* staged, int64_t pixels, std::span<const Panel> panels,
               float* output, std::byte* /*scratch*/) const override {
    multiply(staged, patches(), pixels, panels, output);
  }
};

}  // namespace

std::shared_ptr<const ConvolutionDriver> make_direct(Layer layer, int threads) {
  return std::make_shared<DirectDriver>(std::move(layer), threads);
}

}  // namespace assay
