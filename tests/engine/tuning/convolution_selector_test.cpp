#include "assay/tuning/convolution_selector.h"

#include "assay/tuning/layer_sizes.h"
#include "engine/tuning/cost_model.h"
#include "tests/support/planted_records.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::test;

class ConvolutionSelectorTest : public QObject {
  Q_OBJECT

  using enum ConvolutionAlgorithm;
  using Hints = ConvolutionPerformanceHints;

  static ConvolutionMethod by_rule(const Hints& hints, int64_t side, Scheme scheme = Scheme::Fp32) {
    return ConvolutionRule(hints).choose(square_layer(side, 16, 128), scheme, Auto, {});
  }

 private slots:
  void the_default_hints_are_the_fixed_rule() {
    QVERIFY(by_rule({}, 1).algorithm == Direct);
    QVERIFY(by_rule({}, 3).algorithm == Winograd && by_rule({}, 5).algorithm == Winograd);
    QVERIFY(by_rule({}, 7).algorithm == FftBased && by_rule({}, 31).algorithm == FftBased);
    QVERIFY(by_rule({}, 7, Scheme::Int8).algorithm == Direct);
    ConvolutionGeometry wide = square_layer(3, 16, 128);
    wide.window.width.kernel = 7;
    QVERIFY(ConvolutionRule().choose(with_outputs(wide), Scheme::Fp32, Auto, {}).algorithm ==
            FftBased);
  }

  void each_hint_changes_what_runs_or_what_is_predicted() {
    QVERIFY(by_rule({.small_kernel_algorithm = Im2col}, 3).algorithm == Im2col);
    QVERIFY(by_rule({.large_kernel_algorithm = Im2col}, 7).algorithm == Im2col);
    QVERIFY(by_rule({.fft_threshold = 5}, 5).algorithm == FftBased);
    QVERIFY(by_rule({.fft_threshold = 8}, 7).algorithm == Direct);
    QVERIFY(by_rule({.winograd_threshold = 3}, 3).algorithm == Winograd);
    QVERIFY(by_rule({.winograd_threshold = 3}, 5).algorithm == Direct);
    QVERIFY(by_rule({.tile_size = {60, 60}}, 7).tile.width > by_rule({}, 7).tile.width);
    const auto predicted_ms = [](const Hints& hints) {
      return predict_ms(square_layer(3, 256, 4), Scheme::Fp32, {}, {}, hints);
    };
    QVERIFY(predicted_ms({.memory_bandwidth = 1}) > predicted_ms({}));
    QVERIFY(predicted_ms({.compute_throughput = 10}) > predicted_ms({}));
  }

  void impossible_hints_are_refused() {
    ASSAY_VERIFY_REFUSED(ConvolutionRule({.fft_threshold = 0}), "fft_threshold");
    ASSAY_VERIFY_REFUSED(ConvolutionRule({.tile_size = {16, 0}}), "tile_size");
    ASSAY_VERIFY_REFUSED(ConvolutionRule({.memory_bandwidth = 0}), "memory_bandwidth");
  }

  void a_record_outranks_the_cost_model() {
    const PlantedRecords records;
    const ConvolutionGeometry layer = square_layer(3, 64, 56);
    records.plant(layer, {{Direct, 2}, {Im2col, 1}, {Winograd, 3}, {FftBased, 4}});
    const ConvolutionSelector selector{Target{}};
    QVERIFY(selector.choose(layer, Scheme::Fp32, Auto, {}).algorithm == Im2col);
    QVERIFY(selector.choose(layer, Scheme::Fp32, FftBased, {}).algorithm == FftBased);

    const ConvolutionGeometry other = square_layer(3, 64, 57);
    QVERIFY(selector.choose(other, Scheme::Fp32, Auto, {}) ==
            predict_method(other, Scheme::Fp32, {}, kPlantedHints));
    const Target wider{.threads = available_threads() + 1};
    QVERIFY(selector.choose(layer, Scheme::Fp32, Auto, wider) ==
            predict_method(layer, Scheme::Fp32, wider, Hints::typical(wider)));
  }

  void a_forced_algorithm_that_does_not_apply_leaves_the_choice_open() {
    const ConvolutionGeometry layer = square_layer(15, 32, 64);
    const Hints hints = Hints::typical({});
    QVERIFY(predict_method(layer, Scheme::Fp32, {}, hints, Winograd).algorithm == FftBased);
    QVERIFY(ConvolutionSelector({}, {}).choose(layer, Scheme::Fp32, Winograd, {}).algorithm ==
            FftBased);
    QVERIFY(predict_method(layer, Scheme::Fp32, {}, hints, Im2col).algorithm == Im2col);
  }

  void a_rejected_method_is_not_selected_however_fast() {
    const ConvolutionGeometry layer = square_layer(3, 8, 8);
    const LayerTuning tuning{{{{Direct}, {1, 0}, 0.5, true}, {{Im2col}, {2, 0}}}};
    const ConvolutionSelector selector({}, {{}, {{layer_key(layer, Scheme::Fp32), tuning}}});
    QVERIFY(selector.choose(layer, Scheme::Fp32, Auto, {}).algorithm == Im2col);
  }

  void the_manuals_example_runs() {
    const PlantedRecords records;
#include "docs/convolution.inc"
    // A tuning that other work on the machine has disturbed is not stored.
    const ConvolutionMethod expected = tuning.disturbed
                                           ? predict_method(layer, Scheme::Fp32, target, hints)
                                           : tuning.best()->method;
    QVERIFY(target.chooser->choose(layer, Scheme::Fp32, Auto, target) == expected);
  }
};

ASSAY_SUITE(ConvolutionSelectorTest)
#include "convolution_selector_test.moc"
