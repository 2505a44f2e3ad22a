#include <QProcess>
#include <QTemporaryDir>
#include <nlohmann/json.hpp>

#include "engine/formats/file.h"
#include "tests/support/suite.h"

class OptimizeCommandTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  QProcess process_;

  // Returns the exit status. `flags` are split at spaces.
  int run_with(const QString& flags) {
    process_.start(ASSAY_COMMAND, QStringList{"optimize"} << flags.split(' '));
    process_.waitForFinished(-1);
    return process_.exitStatus() == QProcess::NormalExit ? process_.exitCode() : -1;
  }

  nlohmann::json printed() {
    return nlohmann::json::parse(process_.readAllStandardOutput().toStdString());
  }

 private slots:
  void initTestCase() {
    process_.setWorkingDirectory(folder_.path());
    assay::write_file(folder_.filePath("two.libsvm").toStdString(), "1 1:1\n0 2:1\n");
  }

  void a_file_gives_the_documented_fields() {
    QCOMPARE(run_with("two.libsvm --objective lasso --lambda 0.25 --algorithm all --json"), 0);
    const nlohmann::json all = printed();
    QCOMPARE(all["runs"].size(), 5U);
    for (const auto& run : all["runs"]) {
      // Weights of ±0.5 leave residuals of 0.5.
      QVERIFY(std::abs(run["objective"].get<double>() - 0.375) < 1e-4);
      QVERIFY(run["converged"] == true && run["passes"] > 1 && run["time_ms"] > 0);
    }
    QCOMPARE(run_with("two.libsvm --objective logistic --batch 1 --json"), 0);
    const nlohmann::json one = printed();
    QVERIFY(one["runs"].size() == 1 && one["runs"][0]["algorithm"] == one["chosen"]);
    QVERIFY(one["analysis_ms"] > 0 && one["batch"] == 1);
  }

  void a_stream_follows_its_settings() {
    QCOMPARE(run_with("--stream 2 --objective logistic --before rows=9 --after rows=20 --json"), 0);
    const nlohmann::json problems = printed()["problems"];
    QVERIFY(problems[0]["rows"] == 9 && problems[1]["rows"] == 20);
    QVERIFY(problems[1]["objective"] == "logistic");
  }

  void bad_usage_exits_2_with_its_cause() {
    const std::pair<const char*, const char*> cases[] = {
        {"two.libsvm", "--objective is required"},
        {"two.libsvm --stream 3", "either"},
        {"two.libsvm --objective hinge --algorithm newton", "unknown optimiser"},
        {"two.libsvm --objective hinge --lambda -1", "lambda"},
        {"two.libsvm --objective hinge --batch -1", "batch"},
        {"two.libsvm --objective hinge --history two.libsvm", "not a history"},
        {"two.libsvm --objective hinge --history runs.db --save ./runs.db",
         "will not be overwritten"},
        {"--stream 4 --change 2:depth=1", "These can: exploration"},
        {"--stream 4 --change 4:history=wipe", "only 4 problems"},
        {"--stream 4 --change 2:forgetting=2", "from 0 to 1"},
        {"--stream 4 --exploration -1", "from 0 to 10"},
        {"--stream 4 --drift -1", "a drift takes"},
        {"--stream 4 --until 1", "at least 2"},
        {"two.libsvm --objective hinge --change 0:history=wipe", "need a stream"},
        {"--stream 0", "a stream has"},
        {"--stream 2 --after sparsity=2", "sparsity"}};
    for (const auto& [flags, cause] : cases) {
      QCOMPARE(run_with(flags), 2);
      QVERIFY2(process_.readAllStandardError().contains(cause), flags);
    }
  }
};

ASSAY_SUITE(OptimizeCommandTest)
#include "optimize_command_test.moc"
