#include "assay/skeleton/skeleton.h"

#include <cmath>

#include "assay/formats/npz.h"
#include "assay/onnx/import.h"
#include "assay/skeleton/samples.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

class SkeletonTest : public QObject {
  Q_OBJECT

  const Graph graph_ = import_onnx(test::example_file("model.onnx"));
  const Samples samples_ = read_samples(graph_, test::example_file("samples.npz"));
  const std::vector<Layout> layouts_ = layouts_of(samples_.items[0].inputs());

 private slots:
  void the_example_matches_onnx_runtime_on_every_path_and_algorithm() {
    const Tensor expected = read_npz(test::example_file("expected.npz")).at("logits");
    const SkeletonCompiler compiler(graph_);
    for (const Isa isa : supported_isas()) {
      for (const auto& algorithm : kConvolutionAlgorithmNames.entries) {
        CompileOptions options{{isa, 2}};
        for (const Node& node : graph_.nodes)
          options.plan.nodes[node.id].algorithm = algorithm.first;
        const Skeleton skeleton = compiler.compile(layouts_, options);
        for (int64_t i = 0; i < expected.shape()[0]; ++i) {
          QVERIFY(test::relative_error(skeleton.run(samples_.items[i].inputs())[0],
                                       expected.row(i)) < 1e-5);
        }
      }
    }
  }

  void nan_reaches_the_output_in_fp32_and_in_int8() {
    Tensor input = samples_.items[0].inputs()[0].clone();
    input.values<float>()[400] = NAN;
    for (const Scheme scheme : {Scheme::Fp32, Scheme::Int8}) {
      CompileOptions options;
      for (const Node& node : graph_.nodes) options.plan.nodes[node.id].scheme = scheme;
      QVERIFY(std::isnan(Skeleton(graph_, layouts_, options).run({input})[0].values<float>()[0]));
    }
  }

  void other_inputs_are_refused() {
    const Skeleton skeleton(graph_, layouts_);
    const Tensor input = samples_.items[0].inputs()[0];
    ASSAY_VERIFY_REFUSED(skeleton.run({input, input}), "has 1 input, and was given 2");
    ASSAY_VERIFY_REFUSED(skeleton.run({input.cast(DType::Float64)}),
                         "input 0 is float64 1x1x28x28");
    ASSAY_VERIFY_REFUSED(skeleton.run({input.transpose({0, 1, 3, 2})}),
                         "strides [784, 784, 1, 28]");
  }

  void a_plan_for_another_model_is_refused() {
    ASSAY_VERIFY_REFUSED(Skeleton(graph_, layouts_, {.plan = {"other", {}}}), "another model");
  }

  void outputs_may_be_inputs_constants_views_or_repeats() {
    test::TestModel model;
    model.input("x", {2, 2}).weight("c", Tensor::from_scalar(5.0F)).node("Neg", {"x"}, "n");
    model.node("Transpose", {"n"}, "t").output("x").output("c").output("n").output("n").output("t");
    const std::vector inputs{test::counting_tensor({2, 2})};
    std::vector<float> all;
    for (const Tensor& output : Skeleton(model.graph(), layouts_of(inputs)).run(inputs)) {
      std::ranges::copy(output.values<float>(), std::back_inserter(all));
    }
    QCOMPARE(all, (std::vector<float>{0, 1, 2, 3, 5, 0, -1, -2, -3, 0, -1, -2, -3, 0, -2, -1, -3}));
  }

  void a_long_chain_reuses_two_buffers() {
    test::TestModel model;
    model.input("0", {1 << 18});
    for (int i = 0; i < 50; ++i) model.node("Softmax", {std::to_string(i)}, std::to_string(i + 1));
    const Skeleton skeleton(model.output("50").graph(),
                            std::array{Layout(DType::Float32, {1 << 18})});
    QVERIFY(skeleton.bytes() > 2U << 20 && skeleton.bytes() < 3U << 20);
  }
};

ASSAY_SUITE(SkeletonTest)
#include "skeleton_test.moc"
