#include <QProcess>
#include <QTemporaryDir>
#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

#include "assay/formats/npz.h"
#include "engine/formats/csv.h"
#include "engine/formats/file.h"
#include "experiments/studies/precision/precision_study.h"
#include "tests/experiments/cli/assay_process.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;
using namespace assay::test;

class CommandTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  const std::string model_ = test::example_file("model.onnx");
  const NamedTensors example_ = read_npz(test::example_file("samples.npz"));

  std::string path(const char* name) const { return folder_.filePath(name).toStdString(); }

  std::string write_samples(const char* name, int64_t first, int64_t count) const {
    NamedTensors part;
    for (const auto& [key, array] : example_) part[key] = array.slice(0, first, count);
    write_npz(path(name), part);
    return path(name);
  }

 private slots:
  void inspect_gives_the_documented_fields() {
    const Json result =
        Json::parse(run_assay({"inspect", model_, "--shape", "image=2x1x28x28", "--json"}).out);
    QVERIFY(result["study"] == "inspect");
    QVERIFY(result["version"] == 1);
    QVERIFY(result["provenance"]["inputs"][0]["hash"] == content_hash(read_file(model_)));
    QVERIFY(result["unsupported_ops"].is_array() && result["unsupported_ops"].empty());
    QVERIFY(result["nodes"][0]["output_shapes"] == Json::parse("[[2, 32, 28, 28]]"));
    QVERIFY(result["nodes"][0]["macs"] == 2 * 32 * 28 * 28 * 7 * 7);
    QVERIFY(result["nodes"][1]["fused_into"] == 0);
  }

  void analyze_prints_saves_and_reports_a_matrix() {
    write_file(path("m.csv"), "a;b\n0;2,5\n10;0\n");
    const Finished run = run_assay(
        {"analyze", path("m.csv"), "--save", path("m.json"), "--report", path("rows.csv")});
    QVERIFY(run.status == 0 && run.out.find("2x2") != std::string::npos);
    QVERIFY(load_result(path("m.json"))["tensors"][0]["condition_number"] == 4);
    QCOMPARE(parse_csv(read_file(path("rows.csv"))).at(1).fields.at(4), "4");
    write_file(path("m.csv"), "1,2\n3,x\n");
    verify_exits_2({"analyze", path("m.csv")}, "m.csv: line 2");
  }

  void infer_writes_outputs_and_counts_the_cache() {
    const Finished run = run_assay({"infer", model_, "--samples", write_samples("eight.npz", 0, 8),
                                    "--outputs", path("out.npz"), "--repeat", "2", "--json"});
    const Json result = Json::parse(run.out);
    QVERIFY(result["median_ms"] > 0);
    QVERIFY(result["cache"]["hits"] == 15);
    QVERIFY(result["cache"]["misses"] == 1);
    QVERIFY(test::relative_error(read_npz(path("out.npz")).at("logits"),
                                 read_npz(test::example_file("expected.npz")).at("logits")) < 1e-5);
  }

  void a_profile_accounts_for_every_node_and_all_the_time() {
    const std::string samples = write_samples("two.npz", 0, 2);
    const Json result = Json::parse(
        run_assay({"infer", model_, "--samples", samples, "--repeat", "3", "--profile", "--json"})
            .out);
    const Json inspected = Json::parse(run_assay({"inspect", model_, "--json"}).out)["nodes"];
    QCOMPARE(result["nodes"].size(), inspected.size());
    double shares = result["output_copies"]["share"];
    for (const Json& node : result["nodes"]) {
      shares += node["share"].get<double>();
      const Json& known = inspected[node["id"].get<size_t>()];
      QVERIFY(node.value("fused_into", -1) == known.value("fused_into", -1));
      QVERIFY(!node.contains("fused_into") || node["runs"] == 0);
      if (known["macs"] == 0) continue;
      QVERIFY(node["runs"] == 6);
      QVERIFY(node["gflops"] > 0);
    }
    QVERIFY(std::abs(shares - 1) < 1e-9);
    const std::string table = run_assay({"infer", model_, "--samples", samples, "--profile"}).out;
    QVERIFY(table.find("GFLOP/s") != std::string::npos && table.find("Relu ") != std::string::npos);
  }

  void a_folder_of_images_feeds_infer_and_precision() {
    std::filesystem::create_directory(path("pictures"));
    std::filesystem::copy(ASSAY_SOURCE_DIR "/docs/images/window.png", path("pictures"));
    for (const char* command : {"infer", "precision"}) {
      const Json result =
          Json::parse(run_assay({command, model_, "--samples", path("pictures"), "--mean", "72",
                                 "--std", "90", "--fit", "stretch", "--json"})
                          .out);
      QVERIFY(result["provenance"]["options"]["mean"] == "72");
      QVERIFY(result["notes"][0].get<std::string>().starts_with(
          "Images are fed as grey from 0 to 255"));
    }
  }

  void outputs_whose_shapes_vary_are_keyed_by_sample() {
    std::filesystem::create_directory(path("mixed"));
    write_npz(path("mixed/a.npz"), {{"image", test::random_tensor({1, 1, 1, 28, 28}, 1)}});
    write_npz(path("mixed/b.npz"), {{"image", test::random_tensor({1, 3, 1, 28, 28}, 2)}});
    QCOMPARE(run_assay({"infer", model_, "--samples", path("mixed"), "--outputs", path("out.npz")})
                 .status,
             0);
    QCOMPARE(read_npz(path("out.npz")).at("logits/1").shape(), (Shape{3, 10}));
  }

  void a_saved_plan_holds_on_new_samples_and_opens_again_whole() {
    const Finished run =
        run_assay({"precision", model_, "--samples", write_samples("some.npz", 100, 48), "--cost",
                   "bitops", "--save", path("plan.json"), "--json"});
    QCOMPARE(run.out, read_file(path("plan.json")));
    QCOMPARE(format_result(to_json(load_as<PrecisionResult>(path("plan.json")))), run.out);
    QVERIFY(Json::parse(run.out)["plan"]["int8_mac_share"] > 0.9);
    QVERIFY(Json::parse(run.out)["nodes"][0]["weights"]["size"] == 32 * 7 * 7);

    run_assay({"infer", model_, "--samples", write_samples("eight.npz", 0, 8), "--plan",
               path("plan.json"), "--outputs", path("out.npz")});
    const double loss =
        test::relative_error(read_npz(path("out.npz")).at("logits"),
                             read_npz(test::example_file("expected.npz")).at("logits"));
    QVERIFY(loss > 1e-3 && loss < 0.02);
  }

  void a_result_of_format_version_1_opens_and_runs() {
    const std::string stored = ASSAY_SOURCE_DIR "/tests/stored/precision-v1.json";
    for (const Json& change :
         Json::diff(load_result(stored), to_json(load_as<PrecisionResult>(stored)))) {
      QVERIFY2(change["op"] == "add", change.dump().c_str());
    }
    QCOMPARE(
        run_assay({"infer", model_, "--samples", write_samples("one.npz", 0, 1), "--plan", stored})
            .status,
        0);
  }

  void hostile_names_stay_text() {
    const std::string name = "=1+1,\"x\"\x1b[2J";
    test::TestModel model;
    model.input("x", {2, 4}).weight("w", test::random_tensor({4, 4}, 1));
    write_file(path("odd.onnx"), model.node("MatMul", {"x", "w"}, name).output(name).bytes());
    const Finished run = run_assay({"precision", path("odd.onnx"), "--report", path("r.csv")});
    QVERIFY(run.status == 0 && run.out.find('\x1b') == std::string::npos);
    const auto rows = parse_csv(read_file(path("r.csv")));
    QCOMPARE(rows[1].fields[1], R"('=1+1,"x"?[2J)");
    const auto kernel = std::ranges::find(rows[0].fields, "runs_as") - rows[0].fields.begin();
    QVERIFY(rows[1].fields.at(kernel).starts_with("MatMul in "));
  }

  void bad_input_exits_2_with_one_line_that_names_the_cause() {
    const std::string samples = write_samples("two.npz", 0, 2);
    write_file(path("cut.onnx"), read_file(model_).substr(0, 5000));
    verify_exits_2({"inspect", path("cut.onnx")}, "cut.onnx: this ONNX model is truncated");
    verify_exits_2({"inspect", samples}, "not an ONNX model");
    verify_exits_2({"inspect", model_, "--shape", "image=1xx"}, "NAME=1x3x224x224");
    verify_exits_2({"inspect", model_, "--isa", "mmx"}, "choose from portable");
    verify_exits_2({"inspect", model_, "--report", path("r.doc")}, ".csv");
    verify_exits_2({"infer", model_}, "--samples is required");
    verify_exits_2({"infer", model_, "--samples", samples, "--outputs", samples},
                   "not be overwritten");
    verify_exits_2({"infer", model_, "--samples", path(""), "--outputs", samples},
                   "not be overwritten");
    verify_exits_2({"inspect", model_, "--save", path("a.csv"), "--report", path("./a.csv")},
                   "clashes");
    verify_exits_2({"infer", model_, "--samples", samples, "--plan", ""}, "--plan is empty");
    verify_exits_2({"infer", model_, "--samples", samples, "--mean", "0.5"}, "samples are arrays");
    verify_exits_2({"precision", model_, "--bgr"}, "--samples");
    verify_exits_2({"inspect", model_, "--seed", "-1"}, "whole number");
    verify_exits_2({"precision", model_, "--max-loss", "-1"}, "loss budget");
    verify_exits_2({"precision", model_, "--save", path("absent/r.json")}, "cannot be written");
    verify_exits_2({"precision", model_, "--metric", "accuracy", "--cost", "bitops"}, "labels");
    write_npz(path("nan.npz"), {{"image", Tensor::from_scalar(NAN, {2, 1, 28, 28})}});
    verify_exits_2({"precision", model_, "--samples", path("nan.npz")}, "nan.npz, sample 0");
    verify_exits_2({}, "command is required");
  }

  void damaged_and_newer_results_are_refused() {
    const Json stored = load_result(ASSAY_SOURCE_DIR "/tests/stored/precision-v1.json");
    const auto load_with = [&](const char* pointer, const Json& value) {
      Json changed = stored;
      changed[Json::json_pointer(pointer)] = value;
      save_result(path("changed.json"), changed);
      return load_as<PrecisionResult>(path("changed.json"));
    };
    ASSAY_VERIFY_REFUSED(load_with("/version", 2), "format version 2");
    ASSAY_VERIFY_REFUSED(load_with("/study", "infer"), "result of \"assay infer\"");
    ASSAY_VERIFY_REFUSED(load_with("/plan", 3), "changed.json: the result is damaged");
    ASSAY_VERIFY_REFUSED(load_with("/nodes/3/input_scale", 0), "impossible scale");
    ASSAY_VERIFY_REFUSED(load_with("/nodes/3/input_zero_point", 4294967299), "out of range");
    ASSAY_VERIFY_REFUSED(load_with("/nodes/3/input_zero_point", 256), "impossible");
    ASSAY_VERIFY_REFUSED(load_with("/nodes/2/predecessors/0", 999), "no node 999");
    write_file(path("deep.json"), std::string(100000, '['));
    ASSAY_VERIFY_REFUSED(load_result(path("deep.json")), "nested");
  }

  void an_interrupt_exits_130_and_writes_nothing_data() {
    QTest::addColumn<int>("signal");
    QTest::newRow("Ctrl-C") << SIGINT;
    QTest::newRow("kill") << SIGTERM;
  }

  void an_interrupt_exits_130_and_writes_nothing() {
    QFETCH(const int, signal);
    // Until it has started, the child would otherwise show Qt Test's handler as its own.
    std::signal(SIGINT, SIG_DFL);
    QProcess process;
    start_assay(process, {"infer", model_, "--samples", write_samples("two.npz", 0, 2), "--repeat",
                          "1000000000", "--save", path("never.json")});
    // Wait until the command has begun to catch the signal.
    const auto catches_interrupts = [&] {
      QFile status(QString("/proc/%1/status").arg(process.processId()));
      status.open(QFile::ReadOnly);
      const QString mask = QString(status.readAll()).section("SigCgt:\t", 1).left(16);
      return (mask.toULongLong(nullptr, 16) >> (SIGINT - 1) & 1) != 0;
    };
    QTRY_VERIFY_WITH_TIMEOUT(catches_interrupts(), 60000);
    kill(static_cast<pid_t>(process.processId()), signal);
    QCOMPARE(finish(process).status, 130);
    QVERIFY(!std::filesystem::exists(path("never.json")));
  }
};

ASSAY_SUITE(CommandTest)
#include "command_test.moc"
