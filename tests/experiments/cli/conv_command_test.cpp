#include <QProcess>
#include <nlohmann/json.hpp>

#include "tests/experiments/studies/conv_layers.h"
#include "tests/support/suite.h"

class ConvCommandTest : public QObject {
  Q_OBJECT

  std::unique_ptr<assay::test::PlantedLayerList> list_;
  QProcess process_;

  // Returns the exit status. `flags` are split at spaces.
  int run_with(const QString& flags) {
    process_.setWorkingDirectory(list_->path("").c_str());
    process_.start(ASSAY_COMMAND, QStringList{"conv"} << flags.split(' '));
    process_.waitForFinished(-1);
    return process_.exitStatus() == QProcess::NormalExit ? process_.exitCode() : -1;
  }

  nlohmann::json printed() {
    return nlohmann::json::parse(process_.readAllStandardOutput().toStdString());
  }

 private slots:
  void init() { list_ = std::make_unique<assay::test::PlantedLayerList>(); }
  void cleanup() { list_.reset(); }

  void a_list_gives_the_documented_fields() {
    QCOMPARE(run_with("layers.csv --json --report layers-report.csv"), 0);
    nlohmann::json result = printed();
    QVERIFY(result["study"] == "conv" && result["hints"].size() == 7);
    QVERIFY(result["hints"]["tile_size"] == nlohmann::json({24, 28}));
    nlohmann::json& small = result["layers"][0];
    QVERIFY(small["name"] == "<b>small</b>" && small["chosen"] == "direct");
    QVERIFY(small["fixed_rule"] == "winograd" && small["predicted"].is_string());
    QVERIFY(small["candidates"][1]["algorithm"] == "im2col");
    QVERIFY(small["candidates"][1]["time_ms"] == 3 && small["candidates"][1]["error"] == 1e-7);
    QVERIFY(assay::read_file(list_->path("layers-report.csv")).starts_with("source,name,"));

    QCOMPARE(run_with("layers.csv --details"), 0);
    const QString text = process_.readAllStandardOutput();
    for (const char* part : {"fixed rule (2.00)", "does not apply: ", "plain sum", "--retune"}) {
      QVERIFY2(text.contains(part), part);
    }
  }

  void int8_has_records_and_candidates_of_its_own() {
    QCOMPARE(run_with("layers.csv --precision int8 --json"), 0);
    nlohmann::json large = printed()["layers"][1];
    QVERIFY(large["recorded"] == false && large["fixed_rule"] == "direct");
    QVERIFY(large["candidates"].size() == 2 && large["not_applicable"].size() == 2);
  }

  void retuning_replaces_the_records() {
    QCOMPARE(run_with("layers.csv --retune --json"), 0);
    nlohmann::json fresh = printed();
    QVERIFY(fresh["hints_recorded"] == false && fresh["layers"][0]["recorded"] == false);
    QCOMPARE(run_with("layers.csv --json"), 0);
    nlohmann::json again = printed();
    QVERIFY(again["hints"] == fresh["hints"] && again["layers"][0]["recorded"] == true);
    QVERIFY(again["layers"][0]["candidates"] == fresh["layers"][0]["candidates"]);
  }

  void bad_usage_exits_2_with_its_cause() {
    assay::write_file(list_->path("odd.csv"),
                      assay::read_file(list_->path()) + "odd,1,6,8,8,8,3,3,1,1,1,4\n");
    const std::pair<const char*, const char*> cases[] = {
        {"odd.csv", "odd.csv: line 4, layer \"odd\": 4 groups"},
        {"missing.csv", "cannot be read"},
        {"layers.csv --precision fp8", "unknown scheme"},
        {"layers.csv --map sparse", "unknown map"},
        {"layers.csv --shape x=1x2", "takes no --shape"},
        {"layers.csv --report layers.csv", "will not be overwritten"}};
    for (const auto& [flags, cause] : cases) {
      QCOMPARE(run_with(flags), 2);
      QVERIFY2(process_.readAllStandardError().contains(cause), flags);
    }
  }
};

ASSAY_SUITE(ConvCommandTest)
#include "conv_command_test.moc"
