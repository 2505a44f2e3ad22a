// Adam, with the running maximum of AMSGrad, without which its steps do not shrink near the
// optimum. The L1 term's proximal map is taken in Adam's own diagonal metric.

#include "engine/optimize/descent.h"

namespace assay::optimize {
namespace {

constexpr double kMeanDecay = 0.9;
constexpr double kSquareDecay = 0.999;
// Adam's epsilon, as a share of the first gradient so that it has the problem's units.
constexpr double kFloorShare = 1e-8;
// Of a gradient step, since momentum carries each step on.
constexpr double kFirstRateShare = 0.3;

class AdamMoments {
 public:
  explicit AdamMoments(const Descent& descent)
      : descent_(descent),
        floor_(kFloorShare * norm(descent.start().gradient) + std::numeric_limits<double>::min()),
        means_(descent.start().gradient.size()),
        squares_(means_),
        peaks_(means_) {}

  void step(Vector& position, const Vector& gradient, double rate) {
    mean_bias_ *= kMeanDecay;
    square_bias_ *= kSquareDecay;
    for (size_t j = 0; j < position.size(); ++j) {
      means_[j] += (1 - kMeanDecay) * (gradient[j] - means_[j]);
      squares_[j] += (1 - kSquareDecay) * (gradient[j] * gradient[j] - squares_[j]);
      peaks_[j] = std::max(peaks_[j], squares_[j] / (1 - square_bias_));
      const double length = rate / (std::sqrt(peaks_[j]) + floor_);
      position[j] = descent_.shrink(j, position[j] - length * means_[j] / (1 - mean_bias_), length);
    }
  }

  /// Drops the momentum, and the second moments too if they have overflowed.
  void restart() {
    means_.assign(means_.size(), 0);
    mean_bias_ = 1;
    if (std::isfinite(norm(squares_))) return;
    squares_ = peaks_ = means_;
    square_bias_ = 1;
  }

 private:
  const Descent& descent_;
  double floor_;
  Vector means_;
  Vector squares_;
  Vector peaks_;
  double mean_bias_ = 1;
  double square_bias_ = 1;
};

}  // namespace

void run_adam(Descent& descent) {
  const Point& start = descent.start();
  // Adam moves every variable by about its rate, where a gradient step moves it by its gradient.
  Vector pseudo_gradient;
  descent.pseudo_gradient(start, pseudo_gradient);
  const double typical_gradient = norm(pseudo_gradient) / std::sqrt(pseudo_gradient.size());
  const double step = descent.batches() > 1 ? mini_batch_rate(descent) : descent.first_step(start);
  AdamMoments moments(descent);
  run_epochs(descent, kFirstRateShare * step * typical_gradient,
             {[&](Vector& position, const Vector& gradient, double rate) {
                moments.step(position, gradient, rate);
              },
              [&](const Vector&) { moments.restart(); }});
}

}  // namespace assay::optimize
