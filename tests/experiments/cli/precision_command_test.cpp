#include <QTemporaryDir>
#include <nlohmann/json.hpp>

#include "engine/formats/file.h"
#include "experiments/studies/precision/precision_session.h"
#include "experiments/studies/precision/precision_study.h"
#include "tests/experiments/cli/assay_process.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;
using namespace assay::test;

class PrecisionCommandTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;

  std::string path(const char* name) const { return folder_.filePath(name).toStdString(); }

  std::vector<std::string> precision(const std::vector<std::string>& flags) const {
    std::vector<std::string> words{"precision", path("m.onnx"), "--samples", path("samples.npz"),
                                   "--cost",    "bitops",       "--json",    "--max-loss",
                                   "0.1"};
    words.insert(words.end(), flags.begin(), flags.end());
    return words;
  }

  Json result_of(const std::vector<std::string>& flags) const {
    return Json::parse(run_assay(precision(flags)).out);
  }

  Tensor inferred(const char* model, const std::vector<std::string>& flags = {}) const {
    std::vector<std::string> words{"infer",     path(model),    "--samples", path("samples.npz"),
                                   "--outputs", path("out.npz")};
    words.insert(words.end(), flags.begin(), flags.end());
    run_assay(words);
    return read_npz(path("out.npz")).at("y");
  }

 private slots:
  void initTestCase() {
    TestModel model;
    model.input("x", {1, 16, 4, 4}).weight("w", random_tensor({16, 16, 3, 3}, 1));
    model.weight("v", random_tensor({64, 10}, 2)).node("Conv", {"x", "w"}, "conv");
    model.node("Flatten", {"conv"}, "flat").node("MatMul", {"flat", "v"}, "y").output("y");
    write_file(path("m.onnx"), model.bytes());
    write_npz(path("samples.npz"), {{"x", random_tensor({32, 16, 4, 4}, 3)}});
  }

  void the_terminal_leads_with_the_answer_and_advises_by_it() {
    const auto text = [&](CommandLine words) {
      words.insert(words.begin(), {"precision", path("m.onnx"), "--cost", "bitops"});
      return QString::fromStdString(run_assay(words).out).replace('\n', ' ');
    };
    const std::string samples = "--samples=" + path("samples.npz");
    const std::string exported = "--export=" + path("told.onnx");
    const QString good = text({samples, exported, "--max-loss=0.2"});
    QVERIFY2(good.indexOf("2 of 2  layers quantised") > 0 && good.indexOf("Next: load") > 0 &&
                 good.indexOf("Next: load") < good.indexOf("The choice for each node"),
             qPrintable(good));
    const QString bad = text({samples, exported, "--max-loss=1e-6", "--pin=*=int8"});
    QVERIFY2(bad.contains("NOT met") && bad.contains("Next: do not deploy"), qPrintable(bad));
    QVERIFY(text({samples, "--max-loss=0"}).contains("Next: keep the original"));
    QVERIFY(text({"--schemes=fp32"}).contains("Next: give real inputs"));
  }

  void a_plans_arrays_are_not_saved_among_its_samples() {
    std::filesystem::create_directory(path("many"));
    write_npz(path("many/a.npz"), {{"x", random_tensor({1, 16, 4, 4}, 3)}});
    verify_exits_2(
        {"precision", path("m.onnx"), "--samples", path("many"), "--save", path("many/p.json")},
        "clashes with --samples");
  }

  void the_export_and_the_saved_plan_give_the_same_outputs() {
    const Json result =
        result_of({"--pin", "y=dynamic", "--export", path("q.onnx"), "--save", path("plan.json")});
    QVERIFY(result["nodes"][0]["scheme"] == "int8" && result["plan"]["int8_mac_share"] == 1);
    QVERIFY(result["nodes"][0]["snr_db"] > 30 && result["nodes"][0]["clip_rate"] == 0);
    QVERIFY(result["export"]["hash"] == content_hash(read_file(path("q.onnx"))));
    QCOMPARE(format_result(to_json(load_as<PrecisionResult>(path("plan.json")))),
             format_result(result));
    const Tensor planned = inferred("m.onnx", {"--plan", path("plan.json")});
    const double loss = relative_error(planned, inferred("m.onnx"));
    QVERIFY(loss > 1e-3 && loss < 0.02 && relative_error(inferred("q.onnx"), planned) < 0.1 * loss);
  }

  void the_rounding_of_a_residual_is_saved_with_its_factors() {
    result_of({"--save", path("plan.json")});
    auto result = load_as<PrecisionResult>(path("plan.json"));
    result.report.plan.nodes.at(0).residual = {{0.25F, 7}, {1, 0.5F}};
    save_result(path("plan.json"), store(result));
    QVERIFY(load_as<PrecisionResult>(path("plan.json")).report.plan == result.report.plan);
  }

  void a_result_without_its_own_arrays_opens_but_does_not_run() {
    result_of({"--save", path("a.json")});
    result_of({"--save", path("b.json"), "--schemes", "int16"});
    const std::vector<std::string> infer{"infer",  path("m.onnx"), "--samples", path("samples.npz"),
                                         "--plan", path("a.json")};
    std::filesystem::rename(path("b.npz"), path("a.npz"));
    verify_exits_2(infer, "is not the file that was saved with it");
    std::filesystem::remove(path("a.npz"));
    verify_exits_2(infer, "that file is missing");
    const auto opened = load_as<PrecisionResult>(path("a.json"));
    QCOMPARE(opened.report.verdict.int8_mac_share, 1.0);
    save_result(path("a.json"), store(opened));
    verify_exits_2(infer, "that file is missing");
  }

  void no_input_is_written_over() {
    const std::string samples = read_file(path("samples.npz"));
    verify_exits_2(precision({"--save", path("samples.json")}), "would replace");
    verify_exits_2(precision({"--export", path("m.onnx")}), "clashes");
    QVERIFY(read_file(path("samples.npz")) == samples);
  }

  void the_user_s_command_picks_among_the_finalists() {
    const Json smallest = result_of({"--measure-with", "echo warming up; wc -c < '{}'; echo"});
    QVERIFY(smallest["plan"]["int8_mac_share"] == 1 &&
            smallest["finalists"][0]["name"] == "original");
    const Json alike = result_of({"--measure-with", "test -s {} && echo 2.5 ms"});
    QVERIFY(alike["plan"]["int8_mac_share"] == 0 && alike["finalists"][0]["time_ms"] == 2.5);
    verify_exits_2(precision({"--measure-with", "echo 1"}), "needs a {}");
    verify_exits_2(precision({"--measure-with", "echo fast {}"}), "time in milliseconds");
    verify_exits_2(precision({"--measure-with", "echo broken {} >&2; exit 3"}), "status 3: broken");
  }

  void a_runtime_that_cannot_be_found_names_both_ways_out() {
    CommandLine timed{"precision",         path("m.onnx"), "--samples",
                      path("samples.npz"), "--export",     path("none.onnx")};
    const QByteArray python = qgetenv("ASSAY_PYTHON");
    qputenv("ASSAY_PYTHON", path("no-python").c_str());
    verify_exits_2(timed, "pip install onnxruntime");
    verify_exits_2(timed, "--runtime assay");
    // A cost that times nothing needs no worker.
    const Json counted = result_of({"--export", path("counted.onnx")});
    qputenv("ASSAY_PYTHON", python);
    QVERIFY(counted["runtime"]["name"] == "onnxruntime" && counted["runtime"]["version"].is_null());
    QVERIFY(counted["plan"]["bytes"] == std::filesystem::file_size(path("counted.onnx")));
    QVERIFY(counted["plan"]["original_bytes"] == std::filesystem::file_size(path("m.onnx")));
    QVERIFY(result_of({})["runtime"]["name"] == "assay");
    verify_exits_2(precision({"--runtime", "tflite"}), "choose from assay, onnxruntime, openvino");
    verify_exits_2(precision({"--runtime", "assay", "--worker", "cat"}), "needs no worker");
    verify_exits_2(precision({"--runtime", "OpenVINO", "--schemes", "dynamic"}),
                   "none of the allowed schemes");
  }

  void strategy_and_profiles_are_set_by_flags() {
    const auto schemes = [&](const std::vector<std::string>& flags) {
      const Json nodes = result_of(flags)["nodes"];
      return QString::fromStdString(nodes[0]["scheme"]) + " " +
             QString::fromStdString(nodes[2]["scheme"]);
    };
    QCOMPARE(schemes({"--sensitive", "MatMul"}), "int8 fp32");
    QCOMPARE(schemes({"--priority", "int8=0,dynamic=0,w4=0"}), "int16 int16");
    QCOMPARE(schemes({"--prefer", "conv=dynamic"}), "dynamic int8");
    QCOMPARE(schemes({"--performance-weight", "0"}), "fp32 fp32");
    QCOMPARE(schemes({"--output-budget", "y=0"}), "fp32 fp32");
    verify_exits_2(precision({"--sensitive", "Relu"}), "unknown layer type");
    verify_exits_2(precision({"--priority", "int8=high"}), "not a number");
  }

  void a_session_gives_what_a_new_analysis_would() {
    PrecisionOptions options{
        .model = path("m.onnx"), .samples = path("samples.npz"), .cost = CostMeasure::Bitops};
    PrecisionSession session(options);
    session.select(options);
    options.criteria.max_accuracy_loss = 0.007;
    QVERIFY(session.serves(options));
    QVERIFY(to_json(session.select(options)) == to_json(run_precision(options)));
    options.metric = LossMetric::Top1;
    QVERIFY(!session.serves(options));
  }
};

ASSAY_SUITE(PrecisionCommandTest)
#include "precision_command_test.moc"
