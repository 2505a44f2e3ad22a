#include <onnx/onnx_pb.h>

#include <cmath>
#include <numeric>

#include "assay/skeleton/skeleton.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

namespace {

using Settings = std::map<std::string, Attribute>;
using Inputs = std::vector<std::optional<Tensor>>;

// Runs one node of the newest opset, whose first `varying` inputs are fed and the rest constant.
std::vector<Tensor> run_node(const std::string& op, const Inputs& inputs, const Settings& settings,
                             size_t varying = 1, int outputs = 1) {
  test::TestModel model(25);
  test::TestModel::Names names(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    names[i] = "x" + std::to_string(i);
    model.input(names[i], inputs[i]->shape());
  }
  model.node(op, names, "y0", settings).output("y0");
  for (int i = 1; i < outputs; ++i) {
    model.proto().mutable_graph()->mutable_node(0)->add_output("y" + std::to_string(i));
    model.output("y" + std::to_string(i));
  }
  Graph graph = model.graph();
  graph.inputs.clear();
  std::vector<Tensor> fed;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    const ValueId value = graph.value_named(names[i]);
    if (i < varying) {
      graph.inputs.push_back({value, inputs[i]->dtype()});
      fed.push_back(*inputs[i]);
    } else {
      graph.values[value].constant = inputs[i];
    }
  }
  return Skeleton(graph, layouts_of(fed)).run(fed);
}

template <class T = float>
std::vector<T> values_of(const std::string& op, const Inputs& inputs,
                         const Settings& settings = {}) {
  return run_node(op, inputs, settings)[0].to_vector<T>();
}

template <class T>
Tensor list_of(std::initializer_list<T> values) {
  return Tensor::from_values(std::vector<T>(values));
}

Tensor as_channels_last(const Tensor& tensor) {
  Tensor result(Layout::channels_last(tensor.dtype(), tensor.shape()));
  result.assign(tensor);
  return result;
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

// One direction of one sequence. `x` is [iteration, features], and the result [iteration, hidden].
Tensor naive_lstm(const Tensor& x, const Tensor& w, const Tensor& r, const Tensor& bias) {
  const int64_t hidden = r.shape()[1];
  std::vector<double> state(hidden);
  std::vector<double> cell(hidden);
  Tensor history(DType::Float64, {x.shape()[0], hidden});
  const auto dot = [](const Tensor& row, const std::vector<double>& values) {
    return std::inner_product(values.begin(), values.end(), row.to_vector<double>().begin(), 0.0);
  };
  for (int64_t iteration = 0; iteration < x.shape()[0]; ++iteration) {
    std::vector<double> sums = bias.to_vector<double>();
    for (int64_t i = 0; i < 4 * hidden; ++i) {
      sums[i] += sums[4 * hidden + i] + dot(w.row(i), x.row(iteration).to_vector<double>()) +
                 dot(r.row(i), state);
    }
    for (int64_t i = 0; i < hidden; ++i) {
      cell[i] = logistic(sums[2 * hidden + i]) * cell[i] +
                logistic(sums[i]) * std::tanh(sums[3 * hidden + i]);
      state[i] = logistic(sums[hidden + i]) * std::tanh(cell[i]);
    }
    history.row(iteration).assign(Tensor::from_values(state));
  }
  return history;
}

// Each row of `length` less its mean, over its deviation.
Tensor naive_standardized(const Tensor& tensor, int64_t length, bool centers) {
  std::vector<double> values = tensor.to_vector<double>();
  for (auto row = values.begin(); row != values.end(); row += length) {
    const auto count = static_cast<double>(length);
    const double mean = centers ? std::accumulate(row, row + length, 0.0) / count : 0;
    std::for_each(row, row + length, [&](double& x) { x -= mean; });
    const double deviation =
        std::sqrt(std::inner_product(row, row + length, row, 0.0) / count + 1e-5);
    std::for_each(row, row + length, [&](double& x) { x /= deviation; });
  }
  return Tensor::from_values(values).reshape(tensor.shape());
}

}  // namespace

// What ONNX's test data leaves out: operators and forms after opset 17, and the hard cases.
class OperatorsTest : public QObject {
  Q_OBJECT

 private slots:
  void newer_activations_follow_their_formulas() {
    const Tensor x = test::random_tensor({200}, 1, -30, 30);
    const auto error = [&](const char* op, const Settings& settings, double (*formula)(double)) {
      std::vector<double> expected = x.to_vector<double>();
      for (double& value : expected) value = formula(value);
      return std::max(
          test::relative_error(run_node(op, {x}, settings)[0], Tensor::from_values(expected)),
          test::relative_error(run_node(op, {x.cast(DType::Float64)}, settings)[0],
                               Tensor::from_values(expected)));
    };
    QVERIFY(error("Gelu", {}, [](double v) { return v * std::erfc(-v / std::sqrt(2)) / 2; }) <
            1e-6);
    QVERIFY(error("Gelu", {{"approximate", "tanh"}}, [](double v) {
              return v * (1 + std::tanh(std::sqrt(M_2_PI) * (v + 0.044715 * v * v * v))) / 2;
            }) < 1e-6);
    QVERIFY(error("Mish", {}, [](double v) { return v * std::tanh(std::log1p(std::exp(v))); }) <
            1e-6);
    QVERIFY(error("Swish", {{"alpha", 2.0F}}, [](double v) { return v * logistic(2 * v); }) < 1e-6);
    QCOMPARE(values_of("Softplus", {list_of({1000.0F, -1000.0F})}), (std::vector{1000.0F, 0.0F}));
  }

  void integers_are_exact_beyond_what_a_double_holds() {
    constexpr int64_t kBig = (int64_t{1} << 62) + 1;
    const Tensor x = list_of<int64_t>({kBig, kBig + 1, -kBig});
    QCOMPARE(values_of<int64_t>("Abs", {x}), (Ints{kBig, kBig + 1, kBig}));
    QCOMPARE(values_of<int64_t>("Relu", {x}), (Ints{kBig, kBig + 1, 0}));
    QCOMPARE(values_of<int64_t>("Mod", {x, list_of<int64_t>({4})}), (Ints{1, 2, 3}));
    QCOMPARE(values_of<int64_t>("ArgMax", {x}), (Ints{1}));
    QCOMPARE(values_of<int64_t>("Greater", {x, list_of({kBig})}), (Ints{0, 1, 0}));
    QCOMPARE(values_of<int64_t>("BitwiseNot", {x}), (Ints{~kBig, ~(kBig + 1), ~-kBig}));
    QCOMPARE(values_of<int64_t>("Pow", {list_of<int64_t>({3}), list_of<int64_t>({39})}),
             (Ints{4052555153018976267}));
    QCOMPARE(values_of<int64_t>("Range", {x.row(0), Tensor::from_scalar(kBig + 2),
                                          Tensor::from_scalar(int64_t{1})}),
             (Ints{kBig, kBig + 1}));
    ASSAY_VERIFY_REFUSED(values_of("Mod", {x, list_of<int64_t>({0})}),
                         "node \"y0\" (Mod): an integer is divided by zero");
  }

  void integer_products_are_exact_beyond_what_a_float_holds() {
    constexpr int64_t kDepth = 5001;
    const Tensor a = test::random_tensor({1, kDepth}, 1, 200, 256).cast(DType::UInt8);
    const Tensor b = test::random_tensor({kDepth, 1}, 2, -128, -60).cast(DType::Int8);
    const Tensor zero_point = Tensor::from_scalar(int8_t{100});
    const Ints integers = a.to_vector<int64_t>();
    int64_t expected = 0;
    for (int64_t i = 0; i < kDepth; ++i) expected += integers[i] * (b.data<int8_t>()[i] - 100);
    for (const size_t varying : {0, 1, 4}) {
      QCOMPARE(
          run_node("MatMulInteger", {a, b, {}, zero_point}, {}, varying)[0].to_vector<int64_t>(),
          Ints{expected});
      const Shape image{1, 3, kDepth / 3};
      QCOMPARE(run_node("ConvInteger", {a.reshape(image), b.reshape(image), {}, zero_point}, {},
                        varying)[0]
                   .to_vector<int64_t>(),
               Ints{expected});
    }
  }

  void quantizing_takes_blocks_and_sixteen_bits() {
    const Tensor x = list_of({5.0F, 7.0F, 1e6F}).reshape({1, 3});
    const Settings settings{{"block_size", int64_t{2}}, {"output_dtype", int64_t{5}}};
    const Tensor integers =
        run_node("QuantizeLinear", {x, list_of({2.0F, 0.5F}).reshape({1, 2})}, settings)[0];
    QCOMPARE(integers.dtype(), DType::Int16);
    QCOMPARE(integers.to_vector<int64_t>(), (Ints{2, 4, 32767}));
    QCOMPARE(values_of("DequantizeLinear",
                       {integers, list_of({1.0F, 2.0F, 1.0F}), list_of<int16_t>({0, 1, -1})}),
             (std::vector{2.0F, 6.0F, 32768.0F}));
  }

  void an_lstm_runs_both_ways_over_sequences_of_different_lengths() {
    const Tensor x = test::random_tensor({6, 2, 5}, 1);
    const Tensor w = test::random_tensor({2, 36, 5}, 2);
    const Tensor r = test::random_tensor({2, 36, 9}, 3);
    const Tensor bias = test::random_tensor({2, 72}, 4);
    const std::vector<int32_t> lengths{6, 4};
    Tensor y = Tensor::zeros(DType::Float32, {2, 2, 6, 9});  // Direction, sequence, iteration.
    Tensor last(DType::Float32, {2, 2, 9});
    for (int way = 0; way < 2; ++way) {
      for (int sequence = 0; sequence < 2; ++sequence) {
        const int64_t length = lengths[sequence];
        const auto walked = [&](const Tensor& iterations) {
          return iterations.slice(0, way * (length - 1), length, 1 - 2 * way);
        };
        const Tensor history = naive_lstm(walked(x.transpose({1, 0, 2}).row(sequence)), w.row(way),
                                          r.row(way), bias.row(way));
        walked(y.row(way).row(sequence)).assign(history);
        last.row(way).row(sequence).assign(history.row(length - 1));
      }
    }
    for (const size_t varying : {0, 1, 5}) {
      const auto outputs = run_node("LSTM", {x, w, r, bias, Tensor::from_values(lengths)},
                                    {{"direction", "bidirectional"}}, varying, 2);
      QVERIFY(test::relative_error(outputs[0], y.transpose({2, 0, 1, 3})) < 1e-5);
      QVERIFY(test::relative_error(outputs[1], last) < 1e-5);
    }
  }

  void normalisations_are_accurate_far_from_zero_in_either_layout() {
    const Tensor x = test::random_tensor({2, 6, 5, 7}, 1, 99, 101);
    const auto filled = [](float value, int64_t count) {
      return Tensor::from_scalar(value, {count});
    };
    for (const Tensor& input : {x, as_channels_last(x)}) {
      const auto error = [&](const char* op, const Inputs& inputs, const Settings& settings,
                             int64_t length) {
        return test::relative_error(run_node(op, inputs, settings)[0],
                                    naive_standardized(x, length, inputs.size() == 3));
      };
      QVERIFY(error("GroupNormalization", {input, filled(1, 6), filled(0, 6)},
                    {{"num_groups", int64_t{2}}}, 105) < 1e-4);
      QVERIFY(error("InstanceNormalization", {input, filled(1, 6), filled(0, 6)}, {}, 35) < 1e-4);
      QVERIFY(error("LayerNormalization", {input, filled(1, 7), filled(0, 7)}, {}, 7) < 1e-4);
      QVERIFY(error("RMSNormalization", {input, filled(1, 7)}, {}, 7) < 1e-6);
    }
  }

  void resizing_antialiases_and_keeps_the_aspect_ratio() {
    // The weights are 1, 3, 3 and 1 eighths, and the edges repeat.
    QCOMPARE(values_of("Resize", {list_of({0.0F, 8.0F, 16.0F, 48.0F}), {}, list_of({0.5F})},
                       {{"mode", "linear"}, {"antialias", int64_t{1}}}),
             (std::vector{5.0F, 31.0F}));
    const auto shape_under = [](const char* policy) {
      return run_node("Resize",
                      {test::counting_tensor({1, 2, 4}), {}, {}, list_of<int64_t>({8, 6})},
                      {{"axes", Ints{2, 1}}, {"keep_aspect_ratio_policy", policy}})[0]
          .shape();
    };
    QCOMPARE(shape_under("not_larger"), (Shape{1, 4, 8}));
    QCOMPARE(shape_under("not_smaller"), (Shape{1, 6, 12}));
  }

  void pooling_takes_three_axes_with_dilations_and_indices() {
    const Settings settings{{"kernel_shape", Ints{2, 1, 2}}, {"dilations", Ints{2, 1, 1}}};
    const Tensor x = test::counting_tensor({1, 1, 3, 2, 2});
    const auto outputs = run_node("MaxPool", {x}, settings, 1, 2);
    QCOMPARE(outputs[0].to_vector<int64_t>(), (Ints{9, 11}));
    QCOMPARE(outputs[1].to_vector<int64_t>(), (Ints{9, 11}));
    QCOMPARE(values_of("LpPool", {x}, settings),
             (std::vector{std::sqrt(146.0F), std::sqrt(234.0F)}));
  }

  void einsum_chains_products_and_broadcasts() {
    const Tensor a = test::counting_tensor({2, 2});
    QCOMPARE(values_of("Einsum", {a, a, a}, {{"equation", "ij,jk,kl->li"}}),
             (std::vector{6.0F, 22.0F, 11.0F, 39.0F}));
    QCOMPARE(values_of("Einsum", {a, list_of({1.0F, 10.0F}).reshape({1, 2})},
                       {{"equation", "...i,...i"}}),
             (std::vector{10.0F, 32.0F}));
    ASSAY_VERIFY_REFUSED(values_of("Einsum", {a}, {{"equation", "ij->k"}}), "label k");
  }

  void reducing_nothing_gives_the_neutral_value() {
    const Tensor empty(DType::Float32, {2, 0});
    const Tensor axis = list_of<int64_t>({1});
    QCOMPARE(values_of("ReduceSum", {empty, axis}), std::vector(2, 0.0F));
    QCOMPARE(values_of("ReduceProd", {empty, axis}), std::vector(2, 1.0F));
    QCOMPARE(values_of("ReduceLogSumExp", {empty, axis}), std::vector(2, -INFINITY));
    QCOMPARE(values_of<int64_t>("ReduceMin", {empty.cast(DType::Int8), axis}), Ints(2, 127));
    QCOMPARE(values_of<int64_t>("ReduceMax", {empty.cast(DType::Bool), axis}), Ints(2, 0));
  }

  void scattering_combines_and_checks_its_indices() {
    const Tensor data = list_of({5.0F, 5.0F});
    const Tensor updates = list_of({7.0F, 6.0F, 1.0F});
    QCOMPARE(values_of("ScatterElements", {data, list_of<int64_t>({0, 0, -1}), updates},
                       {{"reduction", "max"}}),
             (std::vector{7.0F, 5.0F}));
    const Tensor outside = list_of<int64_t>({0, 2, 1}).reshape({3, 1});
    ASSAY_VERIFY_REFUSED(run_node("ScatterND", {data, outside, updates}, {}, 3),
                         "(ScatterND): the index 2 is outside an axis of 2");
  }

  void a_crop_may_reach_into_the_other_pad() {
    QCOMPARE(values_of("Pad", {list_of({1.0F, 2.0F}), list_of<int64_t>({-3, 2})}),
             std::vector{0.0F});
  }
};

ASSAY_SUITE(OperatorsTest)
#include "operators_test.moc"
