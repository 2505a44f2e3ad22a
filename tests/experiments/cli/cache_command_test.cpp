#include <QProcess>
#include <QTemporaryDir>
#include <nlohmann/json.hpp>

#include "engine/formats/file.h"
#include "tests/support/suite.h"

class CacheCommandTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  QProcess process_;

  // Returns the exit status. `flags` are split at spaces, and `path` follows them.
  int run_with(const QString& flags, const QString& path) {
    process_.start(ASSAY_COMMAND, QStringList{"cache"} << flags.split(' ') << path);
    process_.waitForFinished(-1);
    return process_.exitStatus() == QProcess::NormalExit ? process_.exitCode() : -1;
  }

 private slots:
  void theBundledTracesAreWhatTheirCommandWrites() {
    const QString copy = folder_.filePath("copy.csv");
    for (const std::string name : {"zipf", "loop", "scan", "drifting"}) {
      const QString flags =
          "--generate %1 --requests 8000 --shapes 200 --period 1000 --write-trace";
      QCOMPARE(run_with(flags.arg(name.c_str()), copy), 0);
      QVERIFY(process_.readAllStandardOutput().contains("recommended capacity"));
      QVERIFY(assay::read_file(copy.toStdString()) ==
              assay::read_file(ASSAY_SOURCE_DIR "/datasets/traces/" + name + ".csv"));
    }
  }

  void listsGiveARunForEachPair() {
    QCOMPARE(run_with("--json --policy lru,fifo --capacity 199,200",
                      ASSAY_SOURCE_DIR "/datasets/traces/loop.csv"),
             0);
    const auto json = nlohmann::json::parse(process_.readAllStandardOutput().toStdString());
    std::vector<int> hits;
    for (const auto& run : json["runs"]) hits.push_back(run["hits"]);
    QCOMPARE(hits, (std::vector{0, 7800, 0, 7800}));
  }

  void aBadSizeExits2AndNamesItsLine() {
    const QString trace = folder_.filePath("bad.csv");
    for (const char* text : {"tokens\n4\n-3\n", "tokens\n4\nmany\n"}) {
      assay::write_file(trace.toStdString(), text);
      QCOMPARE(run_with("--json", trace), 2);
      QVERIFY(process_.readAllStandardError().contains("bad.csv: line 3"));
    }
  }
};

ASSAY_SUITE(CacheCommandTest)
#include "cache_command_test.moc"
