#include "gui/workspace/workspace_file.h"

#include <QDir>

#include "engine/formats/file.h"
#include "experiments/studies/precision/precision_study.h"
#include "gui/figures/figure_text.h"
#include "gui/views/option_form.h"
#include "gui/workspace/zip_archive.h"
#include "tests/gui/workspace/workspace_user.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;
using namespace assay::test;

class WorkspaceFileTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  std::filesystem::path file_ = toPath(folder_.filePath("work.assay"));
  std::string cache_ = read_file(std::string(kStoredResults) + "cache-v1.json");

  static std::string manifestWith(const std::string& views) {
    return R"({"format": "assay workspace", "version": 1, "views": [)" + views + "]}";
  }

  UnpackedWorkspace readArchive(const std::vector<ZipEntry>& entries) const {
    write_file(file_, zipOf(entries));
    return readWorkspace(file_);
  }

 private slots:
  void aResultComesBackWithItsArrays() {
    const auto outcome = std::make_shared<const Outcome>(
        open_result(toPath(QString(kStoredResults) + "precision-arrays-v1.json")));
    const ReportPlan report{"Té", "a\nb", {{"Precision", false, "<b>", "note"}}};
    writeWorkspace(file_, {{.views = {{"Precision", outcome}}, .report = report}, "Precision"});
    const UnpackedWorkspace read = readWorkspace(file_);
    const StoredResult again = open_result(toPath(read.files.at("Precision").at(0).path)).stored();
    QVERIFY(!again.arrays.empty() && again.json == outcome->stored().json);
    QVERIFY(read.workspace.work.report == report && read.workspace.front == "Precision");
    QCOMPARE(QDir(folder_.path()).entryList(QDir::AllEntries | QDir::Hidden | QDir::NoDotAndDotDot),
             QStringList{"work.assay"});
  }

  void aStateKeepsItsPinsButNoCommandAndNoFileToWrite() {
    PrecisionOptions options;
    options.model = kModel;
    options.pins = {{"/a b/Conv,1", kOriginalScheme}};
    options.runtime.worker = "ssh board worker";
    writeWorkspace(
        file_, {{.views = {{.name = "Precision", .state = {"precision", argumentsOf(options)}}}}});
    const auto kept = options_from<PrecisionOptions>(
        readWorkspace(file_).workspace.work.views.at(0).state.arguments);
    QVERIFY(kept.model == options.model && kept.runtime.worker.empty());
    QCOMPARE(kept.pins.at(0).pattern, "/a b/Conv,1");

    const std::string views =
        R"({"name": "a", "study": "precision", "options": {"worker": ["x"], "export": ["."],)"
        R"( "measure-with": ["x"], "save": ["."], "max-loss": ["0.5"]}},)"
        R"({"name": "b", "study": "cache", "options": {"worker": ["x"]}},)"
        R"({"name": "c", "study": "run", "options": {"out": ["."]}})";
    const UnpackedWorkspace foreign = readArchive({{"workspace.json", manifestWith(views)}});
    const std::vector<ViewRecord>& read = foreign.workspace.work.views;
    QCOMPARE(read.at(0).state.arguments, (Arguments{{"max-loss", {"0.5"}}}));
    QVERIFY(read.at(1).state.arguments.empty() && read.at(2).state.arguments.empty());
  }

  void anEntrysNameIsNeverAPath() {
    const std::string name = ".." + folder_.filePath("escaped.json").toStdString();
    const UnpackedWorkspace read =
        readArchive({{"workspace.json",
                      manifestWith(R"({"name": "../Cache", "result": )" + Json(name).dump() + '}')},
                     {name, cache_}});
    QCOMPARE(QFileInfo(read.files.at("../Cache").at(0).path).path(), read.folder->path());
    QVERIFY(!QFileInfo::exists(folder_.filePath("escaped.json")));
  }

  void aDamagedFileIsRefusedWithItsFault() {
    const ZipEntry manifest{"workspace.json", manifestWith(R"({"name": "a", "result": "r.json"})")};
    ASSAY_VERIFY_REFUSED(readArchive({{"other", "text"}}), "work.assay: this is not a workspace");
    ASSAY_VERIFY_REFUSED(readArchive({{"workspace.json", "{"}}), "manifest is damaged");
    ASSAY_VERIFY_REFUSED(readArchive({{"workspace.json", std::string(1 << 16, '[')}}), "nested");
    ASSAY_VERIFY_REFUSED(
        readArchive({{"workspace.json", R"({"format": "assay workspace", "version": 2})"}}),
        "use a newer one");
    ASSAY_VERIFY_REFUSED(readArchive({manifest}), "lacks r.json");
    ASSAY_VERIFY_REFUSED(readArchive({manifest, {"r.json", cache_.substr(0, 900)}}),
                         "work.assay: r.json: the result is damaged");
    ASSAY_VERIFY_REFUSED(readArchive({manifest, {"r.json", std::string(65 << 20, ' ')}}),
                         "would unpack to more than 64");

    std::string bytes = zipOf({manifest, {"r.json", cache_, false}});
    write_file(file_, bytes.substr(0, bytes.size() / 2));
    ASSAY_VERIFY_REFUSED(readWorkspace(file_), "cut short");
    bytes[bytes.find("provenance")] = 'P';
    write_file(file_, bytes);
    ASSAY_VERIFY_REFUSED(readWorkspace(file_), "r.json is damaged");
  }

  void aCancelledSaveLeavesTheOldFile() {
    write_file(file_, "old");
    QVERIFY_THROWS_EXCEPTION(Cancelled, writeWorkspace(file_, {}, {{}, [] { return true; }}));
    QCOMPARE(read_file(file_), "old");
  }
};

ASSAY_SUITE(WorkspaceFileTest)
#include "workspace_file_test.moc"
