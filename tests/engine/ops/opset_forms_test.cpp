#include <cmath>

#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

namespace {

using Floats = std::vector<float>;

// Runs one node of an opset on 0, 1, 2, ... in `shape`, with further constant inputs.
Tensor run_form(int opset, const std::string& op, const Shape& shape,
                const std::map<std::string, Attribute>& attributes,
                const std::vector<Tensor>& constants = {}) {
  test::TestModel model(opset);
  test::TestModel::Names inputs{"x"};
  for (const Tensor& constant : constants) {
    inputs.push_back("c" + std::to_string(inputs.size()));
    model.weight(inputs.back(), constant);
  }
  model.input("x", shape).node(op, inputs, "y", attributes).output("y");
  return test::run_once(model.graph(), {test::counting_tensor(shape)});
}

Tensor int_list(const Ints& values) { return Tensor::from_values(values); }

}  // namespace

// ONNX's test data has only each operator's form at opset 17. These are the older and newer ones.
class OpsetFormsTest : public QObject {
  Q_OBJECT

 private slots:
  void old_softmax_spans_every_axis_from_its_own() {
    const auto first_share_of = [](int count) {
      float total = 0;
      for (int i = 0; i < count; ++i) total += std::exp(static_cast<float>(i));
      return 1 / total;
    };
    QCOMPARE(run_form(12, "Softmax", {1, 2, 2}, {}).to_vector<float>()[0], first_share_of(4));
    QCOMPARE(run_form(13, "Softmax", {1, 2, 2}, {}).to_vector<float>()[0], first_share_of(2));
  }

  void attributes_that_became_inputs_still_work() {
    QCOMPARE(
        run_form(9, "Slice", {5}, {{"starts", Ints{1}}, {"ends", Ints{-2}}}).to_vector<float>(),
        (Floats{1, 2}));
    QCOMPARE(run_form(10, "Pad", {2}, {{"pads", Ints{1, 0}}, {"value", 7.0F}}).to_vector<float>(),
             (Floats{7, 0, 1}));
    QCOMPARE(run_form(10, "Clip", {3}, {{"max", 1.5F}}).to_vector<float>(), (Floats{0, 1, 1.5}));
    QCOMPARE(run_form(11, "Unsqueeze", {3}, {{"axes", Ints{-1, 0}}}).shape(), (Shape{1, 3, 1}));
    QCOMPARE(run_form(11, "Squeeze", {1, 3, 1}, {{"axes", Ints{2}}}).shape(), (Shape{1, 3}));
    QCOMPARE(run_form(11, "ReduceSum", {2, 2}, {{"axes", Ints{0}}}).to_vector<float>(),
             (Floats{2, 4}));
  }

  void old_resizing_is_asymmetric() {
    QCOMPARE(run_form(7, "Upsample", {2}, {{"scales", Floats{2}}}).to_vector<float>(),
             (Floats{0, 0, 1, 1}));
    QCOMPARE(run_form(10, "Resize", {2}, {{"mode", "linear"}}, {Tensor::from_scalar(2.0F, {1})})
                 .to_vector<float>(),
             (Floats{0, 0.5, 1, 1}));
  }

  void forms_of_opsets_18_and_19_work() {
    QCOMPARE(run_form(18, "ReduceMean", {2, 2}, {}, {int_list({1})}).to_vector<float>(),
             (Floats{0.5, 2.5}));
    QCOMPARE(run_form(19, "Pad", {1, 3}, {{"mode", "wrap"}},
                      {int_list({1, 2}), Tensor::from_scalar(0.0F), int_list({-1})})
                 .to_vector<float>(),
             (Floats{2, 0, 1, 2, 0, 1}));
    QCOMPARE(
        run_form(19, "AveragePool", {1, 1, 4}, {{"kernel_shape", Ints{2}}, {"dilations", Ints{2}}})
            .to_vector<float>(),
        (Floats{1, 2}));
  }

  void negative_pads_crop() {
    QCOMPARE(run_form(13, "Pad", {4}, {}, {int_list({-2, 1})}).to_vector<float>(),
             (Floats{2, 3, 0}));
  }

  void what_is_not_understood_is_refused_by_name() {
    ASSAY_VERIFY_REFUSED(run_form(17, "Relu", {2}, {{"slope", 1.0F}}), "attribute \"slope\"");
    ASSAY_VERIFY_REFUSED(run_form(17, "Cast", {2}, {{"to", int64_t{14}}}), "complex64");
    ASSAY_VERIFY_REFUSED(run_form(17, "Gather", {2}, {}, {int_list({0, 2})}), "index 2 is outside");
    ASSAY_VERIFY_REFUSED(
        run_form(17, "Conv", {1, 3, 4, 4}, {}, {test::counting_tensor({2, 2, 1, 1})}),
        "node \"y\" (Conv): weights of 2x2x1x1");
    ASSAY_VERIFY_REFUSED(run_form(17, "Expand", {1}, {}, {int_list({1 << 20, 1 << 20})}),
                         "past the limit");
  }
};

ASSAY_SUITE(OpsetFormsTest)
#include "opset_forms_test.moc"
