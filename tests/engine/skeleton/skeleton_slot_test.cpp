#include "assay/skeleton/skeleton_slot.h"

#include "tests/support/suite.h"
#include "tests/support/tensors.h"

using namespace assay;

class SkeletonSlotTest : public QObject {
  Q_OBJECT

  using Floats = std::vector<float>;
  const Tensor matrix_ = test::counting_tensor({2, 3});
  const SkeletonSlot x_{matrix_.layout()};

  Floats evaluate(const SkeletonSlot& result) const {
    return result.into_skeleton({x_}).run({matrix_})[0].to_vector<float>();
  }

 private slots:
  void slots_tensors_and_scalars_broadcast_together() {
    const Tensor row = Tensor::from_values<float>({10, 20, 30});
    QCOMPARE(evaluate((row + x_) / 2 - 1), (Floats{4, 9.5, 15, 5.5, 11, 16.5}));
    QCOMPARE(evaluate((3 - x_).relu() * -x_), (Floats{0, -2, -2, 0, 0, 0}));
  }

  void products_reductions_and_views_match_sums_by_hand() {
    QCOMPARE(evaluate(x_.matmul(x_.transpose({1, 0}))), (Floats{5, 14, 14, 50}));
    QCOMPARE(evaluate(x_.matmul(Tensor::from_values<float>({1, 0, -1}))), (Floats{-2, -2}));
    QCOMPARE(evaluate(x_ - x_.mean({-1}, true)), (Floats{-1, 0, 1, -1, 0, 1}));
    QCOMPARE(evaluate(x_.sum() + x_.max({0})), (Floats{18, 19, 20}));
    QCOMPARE(evaluate(x_.reshape({-1}).slice(0, 4, 3, -2)), (Floats{4, 2, 0}));
    const Tensor ones = Tensor::from_scalar(1.0F, {1, 1, 2, 2});
    QCOMPARE(evaluate(x_.reshape({1, 1, 2, 3}).convolve(ones, {.pads = {0, 1, 0, 0}})),
             (Floats{3, 8, 12}));
  }

  void a_scalar_takes_the_slots_type() {
    const Tensor counts = Tensor::from_values<int32_t>({7, -7});
    const SkeletonSlot slot(counts.layout());
    const Tensor halves = (slot / 2).into_skeleton({slot}).run({counts})[0];
    QCOMPARE(halves.dtype(), DType::Int32);
    QCOMPARE(halves.to_vector<float>(), (Floats{3, -3}));
    ASSAY_VERIFY_REFUSED(slot * 0.5, "0.5 is not a value of int32");
  }

  void skeletons_compose_and_keep_what_was_fused() {
    const Tensor weights = Tensor::from_values<float>({1, -1, 0, 0, 0, 1}).reshape({3, 2});
    const Skeleton layer =
        (x_.matmul(weights) + Tensor::from_values<float>({-1, 0})).relu().into_skeleton({x_});
    QCOMPARE(layer.graph().nodes.size(), 1U);
    const SkeletonSlot both = compose(layer, {x_})[0] + compose(layer, {x_ * 10})[0];
    QCOMPARE(evaluate(both), (Floats{0, 22, 31, 22}));
    ASSAY_VERIFY_REFUSED(compose(layer, {x_.transpose({1, 0})}), "compiled for float32 2x3");
    ASSAY_VERIFY_REFUSED(compose(layer, {}), "was given 0");
  }

  void a_skeleton_may_have_several_outputs_and_unused_inputs() {
    const SkeletonSlot unused(matrix_.layout());
    const auto outputs = into_skeleton({x_.min(), x_.max()}, {unused, x_}).run({matrix_, matrix_});
    QCOMPARE(outputs[0].to_vector<float>(), Floats{0});
    QCOMPARE(outputs[1].to_vector<float>(), Floats{5});
  }

  void mistakes_are_refused_where_they_are_made() {
    ASSAY_VERIFY_REFUSED(x_ + x_.transpose({1, 0}), "Add: the shapes 2x3 and 3x2");
    ASSAY_VERIFY_REFUSED(x_.matmul(x_), "2x3 cannot be multiplied by 2x3");
    ASSAY_VERIFY_REFUSED(x_.slice(1, 2, 2), "outside axis 1");
    ASSAY_VERIFY_REFUSED(SkeletonSlot::apply("Twist", {x_}), "not supported");
    ASSAY_VERIFY_REFUSED((x_ + 1).into_skeleton({}), "not among the skeleton's inputs");
    ASSAY_VERIFY_REFUSED(x_.into_skeleton({x_, x_}), "twice");
    ASSAY_VERIFY_REFUSED(x_.into_skeleton({x_ + 1}), "made from a Layout");
  }

  void a_very_long_chain_needs_no_deep_stack() {
    SkeletonSlot chain = x_;
    for (int i = 0; i < 60000; ++i) chain = -chain;
    QCOMPARE(evaluate(chain), matrix_.to_vector<float>());
  }
};

ASSAY_SUITE(SkeletonSlotTest)
#include "skeleton_slot_test.moc"
