#include "assay/tuning/tuner.h"

#include <cmath>

#include "assay/tuning/layer_sizes.h"
#include "engine/tuning/layer_list.h"
#include "engine/tuning/trial_layer.h"
#include "tests/support/suite.h"

using namespace assay;

class TunerTest : public QObject {
  Q_OBJECT

  using Algorithm = ConvolutionAlgorithm;

  const TuningOptions quick_{.other_bytes = 1 << 20, .budget_ms = 0};
  const ConvolutionGeometry layer_ = square_layer(3, 16, 24);
  ConvolutionTuner tuner_{Target{}, {}};

 private slots:
  void every_algorithm_that_applies_is_timed_and_agrees_with_the_plain_sum() {
    const LayerList list = parse_layer_list(
        "n,c,h,w,k,kh,kw,stride,pad,dilation,groups,transposed,d,kd,pad_end\n"
        "2,5,13,11,7,3,3,1,1,1,1\n"
        "1,6,17,19,6,7,5,1,3,1,6,0,1,1,1\n"
        "1,6,12,12,9,3,2,2,2,3,3\n"
        "1,3,1,99,4,1,9,1,4,1,1\n"
        "2,4,5,6,6,4,3,2,1,2,2,1\n"
        "1,3,6,7,5,3,3,1,1,1,1,0,5,2\n"
        "1,1,1,1,1,1,1,1,0,1,1\n");
    for (const ListedLayer& layer : list.layers) {
      for (const auto& [scheme, name] : kSchemeNames.entries) {
        const LayerTuning tuning = tuner_.tune(layer.geometry, scheme, quick_);
        for (const Algorithm algorithm : convolution_algorithms()) {
          QCOMPARE(tuning.best(algorithm) != nullptr,
                   convolution_obstacle(layer.geometry, scheme, algorithm).empty());
        }
        for (const MethodTrial& trial : tuning.trials) {
          const std::string place = layer.name + ' ' + describe_method(trial.method);
          QVERIFY2(!trial.rejected && trial.error < error_limit(scheme), place.c_str());
          QVERIFY(trial.time.median_ms >= tuning.best()->time.median_ms);
          QVERIFY(trial.time.median_ms > 0 && trial.weight_bytes > 0);
        }
      }
    }
  }

  void the_error_in_int8_is_that_of_rounding_both_operands() {
    // Uniform values on 127 steps each way have a relative error of 1/254.
    const double error = tuner_.tune(layer_, Scheme::Int8, quick_).best()->error;
    QVERIFY(std::abs(error / (std::sqrt(2.0) / 254) - 1) < 0.25);
  }

  void a_kernel_with_other_weights_has_a_large_error() {
    TrialLayer layer(layer_, Scheme::Fp32, {}, 1);
    QVERIFY(layer.measure_error(TrialLayer(layer_, Scheme::Fp32, {}, 2).prepare({})) > 1);
  }

  void a_method_whose_error_is_too_high_is_never_chosen() {
    TuningOptions strict = quick_;
    strict.tile_margin = HUGE_VAL;
    const LayerTuning lenient = tuner_.tune(layer_, Scheme::Fp32, strict);
    strict.max_error = std::ranges::min(lenient.trials, {}, &MethodTrial::error).error;
    const LayerTuning tuning = tuner_.tune(layer_, Scheme::Fp32, strict);
    QVERIFY(std::ranges::any_of(tuning.trials, &MethodTrial::rejected));
    QVERIFY(!tuning.best()->rejected && tuning.best()->error == *strict.max_error);

    strict.max_error = 0;
    QCOMPARE(tuner_.tune(layer_, Scheme::Fp32, strict).best()->error, tuning.best()->error);
  }

  void slow_tile_sizes_are_skipped_unless_they_are_required() {
    const ConvolutionGeometry large = square_layer(9, 4, 64);
    TuningOptions options = quick_;
    options.tile_margin = 1;
    const LayerTuning few = tuner_.tune(large, Scheme::Fp32, options);
    options.required = candidate_methods(large, Scheme::Fp32);
    const LayerTuning all = tuner_.tune(large, Scheme::Fp32, options);
    QVERIFY(few.trials.size() < all.trials.size() && all.trials.size() == options.required.size());
    QVERIFY(!tuner_.can_reuse(few, large, Scheme::Fp32, options));
    QVERIFY(tuner_.can_reuse(all, large, Scheme::Fp32, options));
  }

  void a_record_made_with_warmer_caches_is_not_reused() {
    const LayerTuning warm =
        tuner_.tune(layer_, Scheme::Fp32, {.other_bytes = 1000, .budget_ms = 0});
    QCOMPARE(warm.evicted_bytes, 1000);
    QVERIFY(tuner_.can_reuse(warm, layer_, Scheme::Fp32, {.other_bytes = 1500}));
    QVERIFY(!tuner_.can_reuse(warm, layer_, Scheme::Fp32, {}));
  }

  void a_product_is_timed_once_for_direct_and_im2col() {
    const LayerTuning tuning = tuner_.tune(square_layer(1, 32, 8), Scheme::Fp32, quick_);
    QVERIFY(tuning.best()->method.algorithm == Algorithm::Direct);
    QCOMPARE(tuning.best(Algorithm::Im2col)->time.median_ms, tuning.best()->time.median_ms);
  }

  void interrupted_runs_do_not_count() {
    QCOMPARE(undisturbed({9, 1.1, 14, 1, 8}), (std::vector{1.1, 1.0}));
  }

  void tuning_stops_when_asked() {
    int polls = 0;
    const Monitor monitor{{}, [&] { return ++polls > 8; }};
    QVERIFY_THROWS_EXCEPTION(Cancelled, tuner_.tune(layer_, Scheme::Fp32, quick_, monitor));
    QVERIFY_THROWS_EXCEPTION(Cancelled, ConvolutionPerformanceHints::measure({}, monitor));
  }

  void measured_hints_are_those_of_a_real_machine() {
    const auto hints = ConvolutionPerformanceHints::measure();
    hints.validate();
    const ConvolutionPerformanceHints defaults;
    QVERIFY(hints.memory_bandwidth != defaults.memory_bandwidth && hints.memory_bandwidth < 1e4);
    QVERIFY(hints.compute_throughput != defaults.compute_throughput);
    QVERIFY(hints.compute_throughput < 1e3 * available_threads());
  }
};

ASSAY_SUITE(TunerTest)
#include "tuner_test.moc"
