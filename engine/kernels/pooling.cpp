#include "assay/kernels/pooling.h"

#include "assay/core/aligned_buffer.h"
#include "engine/kernels/drivers/bands.h"
#include "engine/kernels/drivers/vector_path.h"

namespace assay {

class Pooling::Driver {
 public:
  Driver(PoolingKind kind, int64_t batch, int64_t channels, const Window& window,
         const Target& target)
      : path_(&vector_path(target)),
        kind_(kind),
        channels_(channels),
        window_(window),
        workers_(workers_for(batch * steps_per_image(), target.threads)),
        bands_(batch, window, window.height.output * window.width.output, workers_) {}

  void run(const float* input, float* output) const {
    const int64_t image_size = window_.height.input * window_.width.input * channels_;
    parallel_for(bands_.size(), workers_, [&](int64_t task, int) {
      const Band band = bands_[task];
      path_->pool(kind_, {reinterpret_cast<const std::byte*>(input + band.image * image_size),
                          crop(window_, band), channels_, output + band.first_pixel * channels_});
    });
  }

 private:
  int64_t steps_per_image() const {
    constexpr int64_t kStepsPerTap = 4;
    const auto taps = [](const WindowAxis& axis) {
      return axis.output * std::min(axis.kernel, axis.input);
    };
    return kStepsPerTap * taps(window_.height) * taps(window_.width) *
           ceil_div(channels_, path_->lanes);
  }

  const VectorPath* path_;
  PoolingKind kind_;
  int64_t channels_;
  Window window_;
  int workers_;
  Bands bands_;
};

Pooling::Pooling(PoolingKind kind, int64_t batch, int64_t channels, const Window& window,
                 const Target& target)
    : driver_(std::make_shared<Driver>(kind, batch, channels, window, target)) {}

void Pooling::run(const float* input, float* output) const { driver_->run(input, output); }

}  // namespace assay
