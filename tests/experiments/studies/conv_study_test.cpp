#include "experiments/studies/conv/conv_study.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/tuning/cost_model.h"
#include "experiments/studies/model/infer_study.h"
#include "experiments/studies/precision/precision_study.h"
#include "tests/experiments/studies/conv_layers.h"
#include "tests/experiments/studies/data_of.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;
using namespace assay::test;

class ConvStudyTest : public QObject {
  Q_OBJECT

  using enum ConvolutionAlgorithm;

  // Two equal layers, and one behind an operator that Assay lacks.
  static std::string three_convolutions() {
    const std::map<std::string, Attribute> padded{{"pads", std::vector<int64_t>{1, 1, 1, 1}}};
    return TestModel()
        .input("x", {1, 4, -1, -1})
        .weight("w", random_tensor({4, 4, 3, 3}, 1))
        .node("Conv", {"x", "w"}, "first", padded)
        .node("Conv", {"first", "w"}, "second", padded)
        .node("Unheard", {"second"}, "odd")
        .node("Conv", {"odd", "w"}, "hidden")
        .output("hidden")
        .bytes();
  }

 private slots:
  void regrets_and_rates_follow_from_the_times() {
    const PlantedLayerList list;
    const ConvResult result = run_conv({.input = list.path()});
    QVERIFY(result.hints == kPlantedHints && result.hints_recorded);
    const ConvLayer& small = result.layers.at(0);
    QVERIFY(small.recorded && small.chosen()->method.algorithm == Direct);
    QVERIFY(small.picks.at(ConvChooser::CostModel).method ==
            predict_method(small.geometry, Scheme::Fp32, {}, kPlantedHints));
    QCOMPARE(result.total_ms(), 3.0);
    QCOMPARE(result.standing(ConvChooser::FixedRule).regret, 4.0);
    QCOMPARE(result.standing(ConvChooser::FixedRule).total_ms, 18.0);
    QCOMPARE(result.standing(ConvChooser::HintsRule).regret, std::sqrt(3.0));
    QCOMPARE(result.standing(ConvChooser::HintsRule).best_picks, 1);

    const double operations = 2.0 * 16 * 16 * 8 * 8 * 9;
    QCOMPARE(small.gflops(*small.chosen()), operations / 1e6);
    QCOMPARE(result.intensity(small), operations / (4 * (2 * 16 * 16 * 8 + 8 * 8 * 9)));
    QCOMPARE(result.roofline_share(small, *small.chosen()), operations / 1e6 / 80);
    QCOMPARE(result.roof_gflops(2), 40.0);
  }

  void a_recorded_peak_that_a_layer_passes_is_measured_again() {
    const PlantedLayerList list;
    ConvolutionPerformanceHints held_up = kPlantedHints;
    held_up.compute_throughput = 1e-6;
    TuningStore store(target_of({}));
    store.save(held_up);
    const ConvResult result = run_conv({.input = list.path()});
    QVERIFY(!result.hints_recorded && result.hints->compute_throughput > 1e-6);
    QVERIFY(store.load().hints == result.hints);
  }

  void other_hints_are_judged_with_no_timing() {
    const PlantedLayerList list;
    ConvResult result = run_conv({.input = list.path()});
    QCOMPARE(with_hints(result, {}).standing(ConvChooser::HintsRule).regret, 4.0);
    QVERIFY(!with_hints(result, {}).standing(ConvChooser::HintsRule).estimated);

    ConvLayer& large = result.layers.at(1);
    const ConvolutionMethod timed = large.picks.at(ConvChooser::FixedRule).method;
    std::erase_if(large.tuning.trials, [&](const MethodTrial& trial) {
      return trial.method.algorithm == FftBased && trial.method != timed;
    });
    const ConvStanding untimed =
        with_hints(result, {.tile_size = {64, 64}}).standing(ConvChooser::HintsRule);
    QVERIFY(untimed.estimated && untimed.total_ms >= 18);
  }

  void a_model_is_timed_once_and_says_what_it_leaves_out() {
    const PlantedLayerList list;
    write_file(list.path("model.onnx"), three_convolutions());
    ASSAY_VERIFY_REFUSED(run_conv({.input = list.path("model.onnx")}), "--shape");
    const ConvOptions options{.input = list.path("model.onnx"), .shapes = {{"x", {1, 4, 9, 9}}}};
    bool predicted_first = false;
    const ConvResult result = run_conv(options, {}, [&](const ConvResult& growing) {
      predicted_first |= growing.timed_layers() == 0 && !growing.layers.back().picks.empty();
    });
    QVERIFY(predicted_first && result.layers.size() == 2 && result.layers[1].id == 1);
    QVERIFY(result.layers[0].geometry == square_layer(3, 4, 9) && !result.layers[1].recorded);
    QCOMPARE(result.layers[0].tuning.evicted_bytes, 2 * 4 * 4 * 9 * 4);
    QCOMPARE(result.total_ms(), 2 * result.layers[0].chosen()->time.median_ms);
    QVERIFY(result.notes.at(0).find("\"hidden\" is left out") != std::string::npos);

    const ConvResult again = run_conv(options);
    QVERIFY(again.layers[0].recorded && again.total_ms() == result.total_ms());
  }

  void an_unwritable_cache_costs_only_a_note() {
    const PlantedLayerList list;
    qputenv("ASSAY_CACHE_DIR", list.path().c_str());
    const ConvResult result = run_conv({.input = list.path()});
    QVERIFY(result.timed_layers() == 2 && !result.layers[0].recorded && !result.hints_recorded);
    QVERIFY(result.notes.at(0).starts_with("The timings were not recorded"));
  }

  void skeletons_follow_the_records_unless_the_cost_is_bitops() {
    const PlantedRecords records;
    const std::string model = example_file("model.onnx");
    const auto outputs = [&](ConvolutionAlgorithm algorithm) {
      const QTemporaryDir folder;
      const std::string file = folder.filePath("outputs.npz").toStdString();
      run_infer({.model = model,
                 .samples = example_file("samples.npz"),
                 .algorithm = algorithm,
                 .outputs = file});
      return read_npz(file).begin()->second.to_vector<float>();
    };
    const auto by_bitops = [&] {
      return run_precision({.model = model, .cost = CostMeasure::Bitops}).report.plan;
    };
    const Plan before = by_bitops();
    const ConvResult tuned = run_conv({.input = model});
    for (const ConvLayer& layer : tuned.layers) {
      records.plant(layer.geometry, {{Direct, 2}, {Im2col, 3}, {Winograd, 4}, {FftBased, 1}});
    }
    // Each algorithm rounds in its own way.
    QVERIFY(outputs(Auto) == outputs(FftBased) && outputs(Auto) != outputs(Direct));
    QVERIFY(by_bitops() == before);
    const PrecisionResult timed = run_precision({.model = model, .schemes = {Scheme::Fp32}});
    QVERIFY(timed.report.nodes.at(*tuned.layers[0].id).candidates.at(0).algorithm == FftBased);
  }

  void a_result_and_its_map_survive_saving() {
    const PlantedLayerList list;
    const ConvResult result = run_conv(
        {.input = list.path(), .map = WinnerMap{WinnerMapKind::Depthwise, {1, 5}, {3}, 8}});
    QVERIFY(result.map->cells.at(1).geometry == square_layer(5, 3, 8, 3));
    const Json json = to_json(result);
    save_result(list.path("result.json"), json);
    QVERIFY(to_json(load_as<ConvResult>(list.path("result.json"))) == json);
    const Table table = test::data_of(result);
    QCOMPARE(table.rows.size(), 4 * convolution_algorithms().size());
    QVERIFY(csv_of(table).find("input,'=large,") != std::string::npos);
  }

  void a_stored_result_opens_and_a_damaged_one_is_refused() {
    const Json stored = load_result(ASSAY_SOURCE_DIR "/tests/stored/conv-v1.json");
    const double regret = from_json<ConvResult>(stored).standing(ConvChooser::FixedRule).regret;
    QCOMPARE(regret, stored["regret"]["fixed_rule"].get<double>());
    const std::pair<const char*, Json> damages[] = {{"/layers", Json::array()},
                                                    {"/layers/0/candidates", Json::array()},
                                                    {"/layers/0/candidates/0/time_ms", 0},
                                                    {"/layers/0/geometry/groups", 0},
                                                    {"/layers/0/geometry/output/2", 1e18},
                                                    {"/layers/0/predicted", "auto"},
                                                    {"/hints/memory_bandwidth", -1},
                                                    {"/provenance/threads", 0}};
    for (const auto& [place, value] : damages) {
      Json json = stored;
      json[Json::json_pointer(place)] = value;
      ASSAY_VERIFY_REFUSED(from_json<ConvResult>(json), "damaged");
    }
  }
};

ASSAY_SUITE(ConvStudyTest)
#include "conv_study_test.moc"
