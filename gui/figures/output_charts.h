#pragma once

#include "assay/tensor/tensor.h"
#include "gui/figures/plot.h"

// One of a model's outputs under a plan, beside the original's. The two have the same shape.

namespace assay::gui {

/// The scores of the classes that either puts first, in the original's order.
class TopClassChart : public Plot {
 public:
  static constexpr auto kReference = "original";
  static constexpr auto kPlanned = "Plan";

  TopClassChart() : Plot("Top classes") {}

  void setOutputs(const Tensor& reference, const Tensor& planned);
  /// From left to right.
  const std::vector<int64_t>& classes() const { return classes_; }
  Table table() const override;

 protected:
  void paintUnderlay(QPainter& painter) const override;

 private:
  std::vector<int64_t> classes_;
  std::vector<float> reference_;
  std::vector<float> planned_;
};

/// Each element against the original's. Of very many, it shows an even spread and the worst.
class AgreementChart : public Plot {
 public:
  static constexpr auto kElements = "Elements";

  AgreementChart() : Plot("Outputs against the original") {}

  void setOutputs(const Tensor& reference, const Tensor& planned);
};

}  // namespace assay::gui
