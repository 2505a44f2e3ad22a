#include <onnx/onnx_pb.h>

#include <cmath>
#include <random>

#include "engine/precision/loss/loss_meter.h"
#include "engine/precision/loss/output_loss.h"
#include "engine/quantize/patches.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

class LanguageTest : public QObject {
  Q_OBJECT

  static constexpr int64_t kWords = 40;
  // As wide as a text is long, so that no shape tells where the tokens are.
  static constexpr int64_t kLength = 8;
  static constexpr int64_t kHugeWord = kWords - 1;

  static void add_integers(test::TestModel& model, const std::string& name, int64_t length = -1) {
    model.input(name, {-1, length});
    auto& input = *model.proto().mutable_graph()->mutable_input()->rbegin();
    input.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::INT64);
  }

  // Each token's "state" is its embedding and the sum of the real ones, or of those up to it.
  static test::TestModel text_model(bool is_causal, int64_t head = kWords) {
    Tensor table = test::random_tensor({kWords, kLength}, 1);
    table.row(kHugeWord).assign(Tensor::from_scalar(1e6F));
    test::TestModel model;
    add_integers(model, "ids");
    add_integers(model, "attention_mask");
    model.weight("table", table).weight("head", test::random_tensor({kLength, head}, 2));
    model.weight("last", Tensor::from_values(Ints{2}))
        .weight("along", Tensor::from_values(Ints{1}));
    model.node("Gather", {"table", "ids"}, "embedded");
    model.node("Cast", {"attention_mask"}, "flags", {{"to", int64_t{1}}});
    model.node("Unsqueeze", {"flags", "last"}, "column")
        .node("Mul", {"embedded", "column"}, "real");
    if (is_causal) {
      model.weight("axis", Tensor::from_scalar(int64_t{1})).node("CumSum", {"real", "axis"}, "sum");
    } else {
      model.node("ReduceSum", {"real", "along"}, "sum");
    }
    model.node("Add", {"embedded", "sum"}, "state").node("MatMul", {"state", "head"}, "logits");
    model.node("ReduceSum", {"real", "along"}, "pooled", {{"keepdims", int64_t{0}}});
    return model;
  }

  // Text `n` has 3 + n % 5 tokens, and every other one is padded in front. 0 pads none.
  static std::vector<Sample> texts(int64_t pad, int64_t batch = 1) {
    std::mt19937_64 random(5);
    std::vector<Sample> samples;
    for (int64_t first = 0; first < 10; first += batch) {
      Ints ids;
      Ints mask;
      for (int64_t text = first; text < first + batch; ++text) {
        const int64_t real = 3 + text % 5;
        const int64_t start = text % 2 == 0 ? 0 : kLength - real;
        for (int64_t at = 0; at < kLength; ++at) {
          const bool is_real = at >= start && at < start + real;
          if (!is_real && pad == 0) continue;
          ids.push_back(is_real ? static_cast<int64_t>(random() % kHugeWord) : pad);
          mask.push_back(is_real ? 1 : 0);
        }
      }
      const Shape shape{batch, std::ssize(ids) / batch};
      samples.push_back(Sample::of(
          {Tensor::from_values(ids).reshape(shape), Tensor::from_values(mask).reshape(shape)}));
    }
    return samples;
  }

  // Of a model whose outputs are a little bent.
  static MeasuredLoss bent_loss(const SkeletonCompiler& model, const std::vector<Sample>& samples,
                                LossMetric metric, int threads = 2) {
    const Target target{best_isa(), threads};
    const LossMeter search(model, {}, samples, metric, target, {});
    LossMeter meter(model, {}, samples, metric, target, {}, &search);
    SampleRunner runner(meter.judged_model(), {}, target);
    const auto outputs_of = [&](size_t sample) {
      std::vector<Tensor> outputs = runner.run(samples[sample].inputs());
      for (Tensor& output : outputs) {
        for (float& value : output.values<float>()) value = bent(value);
      }
      return outputs;
    };
    return meter.judge(evenly_spread(samples.size(), SIZE_MAX), outputs_of, {});
  }

  static float bent(float value) { return 1.1F * value + 0.5F * std::sin(5 * value); }

 private slots:
  void a_head_as_wide_as_the_vocabulary_makes_a_language_model() {
    const auto metric = [](test::TestModel model, const char* output, LossMetric asked) {
      return metric_for(SkeletonCompiler(model.output(output).graph()).graph(), asked);
    };
    QCOMPARE(metric(text_model(true), "logits", LossMetric::Auto), LossMetric::Kl);
    QCOMPARE(metric(text_model(true), "logits", LossMetric::L2), LossMetric::L2);
    QCOMPARE(metric(text_model(true), "state", LossMetric::Auto), LossMetric::Auto);
    QCOMPARE(metric(text_model(true, 30), "logits", LossMetric::Auto), LossMetric::Auto);
    test::TestModel tied = text_model(true);
    tied.node("Transpose", {"table"}, "turned").node("MatMul", {"state", "turned"}, "tied");
    QCOMPARE(metric(tied, "tied", LossMetric::Auto), LossMetric::Kl);
  }

  void hidden_states_get_a_relative_error_and_a_cache_gets_none() {
    test::TestModel model = text_model(true);
    model.node("Relu", {"state"}, "present.0.key");
    const SkeletonCompiler compiler(
        model.output("logits").output("present.0.key").output("state").graph());
    const std::vector<Sample> samples = texts(1);
    const LossMeter meter(compiler, {}, samples, LossMetric::Kl, {}, {});
    QCOMPARE(meter.judges().size(), 2U);
    QVERIFY(meter.judges()[0].describe().starts_with("the KL divergence"));
    QVERIFY(meter.judges()[1].describe().starts_with("the L2 error relative to what varies"));
    QCOMPARE(judged_values(compiler.graph(), LossMetric::L2).size(), 3U);
  }

  void perplexity_and_agreement_are_those_of_the_real_tokens() {
    const Graph graph = text_model(true).output("logits").graph();
    long double nats = 0;
    long double bent_nats = 0;
    double agreeing = 0;
    for (const Sample& sample : texts(0)) {
      const Ints ids = sample.inputs()[0].to_vector<int64_t>();
      const Tensor logits = test::run_once(graph, sample.inputs()).row(0);
      for (int64_t at = 0; at < std::ssize(ids); ++at) {
        const std::vector<float> row = logits.row(at).to_vector<float>();
        agreeing +=
            std::ranges::max_element(row) == std::ranges::max_element(row, {}, bent) ? 1 : 0;
        if (at + 1 == std::ssize(ids)) break;
        long double sum = 0;
        long double bent_sum = 0;
        for (const float value : row) {
          sum += std::exp(static_cast<long double>(value));
          bent_sum += std::exp(static_cast<long double>(bent(value)));
        }
        nats += std::log(sum) - row[ids[at + 1]];
        bent_nats += std::log(bent_sum) - bent(row[ids[at + 1]]);
      }
    }
    QVERIFY(agreeing < 50);
    for (const int64_t batch : {1, 2}) {
      const LanguageSums found =
          bent_loss(SkeletonCompiler(graph), texts(kHugeWord, batch), LossMetric::Kl)
              .language.value_or(LanguageSums());
      QCOMPARE(found.top1_agreement(), agreeing / 50);
      QVERIFY(std::abs(found.fp32_perplexity().value_or(0) / std::exp(nats / 40) - 1) < 1e-5);
      QVERIFY(std::abs(found.perplexity().value_or(0) / std::exp(bent_nats / 40) - 1) < 1e-5);
    }
  }

  void masked_models_and_encoder_decoders_have_no_perplexity() {
    const std::optional masked =
        bent_loss(SkeletonCompiler(text_model(false).output("logits").graph()), texts(1),
                  LossMetric::Kl)
            .language;
    QVERIFY(masked && masked->tokens == 50 && !masked->perplexity());

    test::TestModel model = text_model(true);
    model.input("heard", {kWords}).node("Mul", {"heard", "heard"}, "other");
    const SkeletonCompiler compiler(model.output("logits").output("other").graph());
    std::vector<Sample> samples = texts(1);
    for (Sample& sample : samples)
      sample =
          Sample::of({sample.inputs()[0], sample.inputs()[1], test::random_tensor({kWords}, 3)});
    const std::optional conditioned = bent_loss(compiler, samples, LossMetric::Kl).language;
    QVERIFY(conditioned && !conditioned->perplexity());
  }

  void losses_are_those_of_the_unpadded_texts_at_any_thread_count() {
    const SkeletonCompiler model(
        text_model(false).output("logits").output("state").output("pooled").graph());
    for (const LossMetric metric :
         {LossMetric::Auto, LossMetric::L2, LossMetric::Kl, LossMetric::Cosine, LossMetric::Top1}) {
      const MeasuredLoss bare = bent_loss(model, texts(0), metric);
      const MeasuredLoss padded = bent_loss(model, texts(1), metric);
      const MeasuredLoss huge = bent_loss(model, texts(kHugeWord), metric, 1);
      QVERIFY(bare.columns[0].value() > 0);
      for (size_t part = 0; part < 3; ++part) {
        QCOMPARE(huge.columns[part].value() - padded.columns[part].value(), 0.0);
        QVERIFY(std::abs(padded.columns[part].value() - bare.columns[part].value()) <=
                1e-4 * bare.columns[part].value());
      }
    }
  }

  void labels_under_the_padding_are_not_read() {
    const Graph graph = text_model(false).output("logits").graph();
    std::vector<Sample> samples = texts(1);
    for (Sample& sample : samples) {
      sample.labels = top_answers(test::run_once(graph, sample.inputs()));
      const Ints mask = sample.inputs()[1].to_vector<int64_t>();
      for (size_t at = 0; at < mask.size(); ++at)
        sample.labels[at] = mask[at] == 1 ? sample.labels[at] : -1;
    }
    const SkeletonCompiler model(graph);
    QCOMPARE(bent_loss(model, samples, LossMetric::Accuracy).columns[0].value(),
             bent_loss(model, samples, LossMetric::Top1).columns[0].value());
  }

  void ranges_histograms_and_patches_leave_padding_out() {
    const SkeletonCompiler model(text_model(true).output("logits").graph());
    const ValueId state = model.graph().value_named("state");
    const auto calibrated = [&](const std::vector<Sample>& samples) {
      RoundedValue value{.value = state, .channel_axis = -1};
      const Calibration calibration{model, samples, {}};
      calibration.find_ranges({&value, 1}, {});
      calibration.fill_histograms({&value, 1}, {});
      return value;
    };
    const RoundedValue bare = calibrated(texts(0));
    for (const int64_t batch : {1, 2}) {
      const RoundedValue padded = calibrated(texts(kHugeWord, batch));
      QCOMPARE(padded.elements, 50 * kLength);
      QVERIFY(padded.channels == bare.channels);
      QCOMPARE(padded.distribution.histogram.counts, bare.distribution.histogram.counts);
    }

    const Node& head = model.graph().nodes[model.graph().producers()[model.graph().outputs[0]]];
    const LinearLayer layer = LinearLayer::of(model.graph(), head).value();
    const auto patches = [&](const std::vector<Sample>& samples) {
      const PatchSource source{state, &layer};
      return sample_patches({model, samples, {}}, {&source, 1}, 1, {})[0]
          .fitting.to_vector<float>();
    };
    QVERIFY(!patches(texts(0)).empty());
    QCOMPARE(patches(texts(kHugeWord)), patches(texts(0)));
  }

  void padding_stays_where_it_reaches_an_output() {
    test::TestModel leaky = text_model(true);
    leaky.node("ReduceSum", {"state", "along"}, "total", {{"keepdims", int64_t{0}}});
    const SkeletonCompiler model(leaky.output("logits").output("total").graph());
    const std::vector<Sample> samples = texts(1);
    const ValueId state = model.graph().value_named("state");
    const Padding padding(model, {&state, 1}, samples, {}, {});
    QCOMPARE(padding.without_padding(test::counting_tensor({1, kLength, kLength}), state, 0).size(),
             kLength * kLength);
  }

  void a_mask_that_covers_a_cache_ends_with_the_new_tokens() {
    test::TestModel decoder;
    add_integers(decoder, "ids");
    add_integers(decoder, "attention_mask");
    decoder.input("past.0", {1, -1, 2}).weight("table", test::random_tensor({kWords, 2}, 1));
    decoder.node("Gather", {"table", "ids"}, "new");
    decoder.node("Concat", {"past.0", "new"}, "present.0", {{"axis", int64_t{1}}});
    const SkeletonCompiler model(decoder.output("new").output("present.0").graph());
    const std::vector samples{Sample::of({Tensor::from_values(Ints{4, 5, 0}).reshape({1, 3}),
                                          Tensor::from_values(Ints{0, 1, 1, 1, 0}).reshape({1, 5}),
                                          test::counting_tensor({1, 2, 2})})};
    const std::vector<ValueId>& outputs = model.graph().outputs;
    const Padding padding(model, outputs, samples, {}, {});
    QCOMPARE(padding.real_rows({1, 3, 2}, outputs[0], 0), (Ints{0, 1}));
    QCOMPARE(padding.real_rows({1, 5, 2}, outputs[1], 0), (Ints{1, 2, 3}));
  }
};

ASSAY_SUITE(LanguageTest)
#include "language_test.moc"
