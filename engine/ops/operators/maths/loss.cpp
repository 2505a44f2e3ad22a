#include "engine/ops/axes.h"
#include "engine/ops/composition.h"
#include "engine/ops/gather_along.h"
#include "engine/ops/operator.h"

namespace assay {
namespace {

// Input 1 has the labels, and input 2 any weights of the classes, which lie along axis 1.
Term negative_log_likelihood(const Term& log_probabilities) {
  Lowering& lowering = log_probabilities.lowering();
  Shape shape = log_probabilities.shape();
  if (shape.size() < 2) refuse("its input is {}, with no classes", format_shape(shape));
  shape[1] = 1;
  Term labels = Term::input(lowering, 1).cast(DType::Int64).reshaped(shape);
  const Term zero = log_probabilities.literal(0);
  Term is_ignored(lowering, Operand::of(Tensor::from_scalar(false)));
  if (const auto ignored = lowering.attributes().find<int64_t>("ignore_index")) {
    is_ignored = equal(labels, {lowering, Operand::of(Tensor::from_scalar(*ignored))});
    labels = where(is_ignored, labels.literal(0), labels);
  }
  const Term stated = lowering.has_input(2) ? taken(input_of_rank(lowering, 2, 1), 0, labels)
                                            : zero.literal(1).broadcast_to(shape);
  const Term weights = where(is_ignored, zero, stated);
  const Term picked(lowering, gather_elements(lowering, log_probabilities, 1, labels));
  const Term losses = where(is_ignored, zero, picked.map(PointwiseOp::Neg) * weights);

  const std::string reduction = lowering.attributes().text("reduction", "mean");
  if (reduction == "none") return losses.reshaped(lowering.input(1).shape());
  if (reduction != "sum" && reduction != "mean")
    refuse("the reduction \"{}\" is not supported", reduction);
  const auto sum_of = [](const Term& x) {
    return x.reduced(Reducer::Sum, all_axes(x.rank())).reshaped({});
  };
  return reduction == "sum" ? sum_of(losses) : sum_of(losses) / sum_of(weights);
}

Operands lower_likelihood_loss(Lowering& lowering) {
  return {negative_log_likelihood(Term::real_input(lowering, 0))};
}

Operands lower_cross_entropy(Lowering& lowering) {
  const Term logs = applied("LogSoftmax", {Term::input(lowering, 0)}, {{{"axis", int64_t{1}}}});
  return {negative_log_likelihood(logs), logs};
}

}  // namespace

std::vector<Operator> loss_operators() {
  return {{"NegativeLogLikelihoodLoss", 3, {"ignore_index", "reduction"}, lower_likelihood_loss},
          {"SoftmaxCrossEntropyLoss", 3, {"ignore_index", "reduction"}, lower_cross_entropy}};
}

}  // namespace assay
