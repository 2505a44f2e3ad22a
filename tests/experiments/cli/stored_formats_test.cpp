#include <QTemporaryDir>
#include <nlohmann/json.hpp>
#include <set>

#include "engine/core/child_process.h"
#include "engine/formats/file.h"
#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/study.h"
#include "tests/experiments/cli/assay_process.h"

using namespace assay;
using namespace assay::test;

class StoredFormatsTest : public QObject {
  Q_OBJECT

  const std::string stored_ = ASSAY_SOURCE_DIR "/tests/stored/";
  QTemporaryDir folder_;

 private slots:
  void every_stored_result_opens() {
    std::set<std::string> studies;
    for (const auto& entry : std::filesystem::directory_iterator(stored_)) {
      if (extension_of(entry) != ".json") continue;
      const Finished run = run_assay({"report", entry.path(), "--json"});
      QVERIFY2(run.status == 0, qPrintable(run.err));
      QVERIFY(!Json::parse(run.out)["trials"][0]["measures"].empty());
      studies.insert(load_result(entry)["study"].get<std::string>());
    }
    QCOMPARE(studies, (std::set<std::string>{"analyze", "cache", "compare", "conv", "infer",
                                             "inspect", "optimize", "precision", "run"}));
  }

  void every_stored_result_is_written_again_with_nothing_lost() {
    for (const auto& entry : std::filesystem::directory_iterator(stored_)) {
      if (extension_of(entry) != ".json") continue;
      const Json again = Json::parse(format_result(open_result(entry.path()).stored().json));
      // The keys of an object may have moved, and a sentence that is worked out may be reworded.
      for (const auto& change : nlohmann::json::diff(load_result(entry), again)) {
        QVERIFY2(change["op"] == "add" || change["path"] == "/finding",
                 (entry.path().string() + change.dump()).c_str());
      }
    }
  }

  void the_manuals_reference_is_current() {
    const char* path = ASSAY_SOURCE_DIR "/docs/reference.md";
    const std::string page = run_assay({"--reference"}).out;
    if (qEnvironmentVariableIsSet("ASSAY_UPDATE_DOCS")) write_file(path, page);
    QVERIFY2(read_file(path) == page, "run again with ASSAY_UPDATE_DOCS=1");
  }

  void a_stored_result_opens_with_its_arrays() {
    const auto result = load_as<PrecisionResult>(stored_ + "precision-arrays-v1.json");
    QCOMPARE(result.arrays_problem, "");
    QCOMPARE(result.report.worst_samples.at(0).outputs.at(0).fp32.shape(), (Shape{1, 4}));
  }

  void a_stored_experiment_opens_and_only_its_failed_trial_runs_again() {
    const Json report = Json::parse(run_assay({"report", stored_ + "experiment-v1", "--json"}).out);
    QVERIFY(report["counts"]["done"] == 1 && report["counts"]["failed"] == 1);
    const std::string copy = folder_.filePath("copy").toStdString();
    std::filesystem::copy(stored_ + "experiment-v1", copy,
                          std::filesystem::copy_options::recursive);
    const Finished run = run_assay({"run", stored_ + "experiment-v1.toml", "--out", copy});
    QVERIFY(run.out.find("took on 1 of the 2 trials") != std::string::npos);
  }

  void the_command_of_a_result_gives_it_again() {
    const std::string trace = folder_.filePath("it's $(a) trace.csv").toStdString();
    write_file(trace, "a b,c\n1,2\n3,2\n1,2\n5,2\n");
    const std::string model = ASSAY_SOURCE_DIR "/datasets/fashion_cnn/model.onnx";
    for (const CommandLine& arguments :
         {CommandLine{"cache", trace, "--buckets", "1", "--column", "a b", "--seed", "4", "--json"},
          CommandLine{"inspect", model, "--shape", "image=2x1x28x28", "--isa", "portable",
                      "--json"}}) {
      const std::string first = run_assay(arguments).out;
      const std::string line = open_result(StoredResult{Json::parse(first)}).command();
      QProcess shell;
      const std::string program = shell_quoted(ASSAY_COMMAND);
      shell.start("sh", {"-c", (program + line.substr(line.find(' ')) + " --json").c_str()});
      QCOMPARE(finish(shell).out, first);
    }
  }
};

ASSAY_SUITE(StoredFormatsTest)
#include "stored_formats_test.moc"
