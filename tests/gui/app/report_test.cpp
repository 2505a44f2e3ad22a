#include <QTemporaryDir>
#include <QXmlStreamReader>

#include "engine/core/printable.h"
#include "engine/formats/file.h"
#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/result_file.h"
#include "tests/experiments/cli/assay_process.h"
#include "tests/gui/small_result.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

class ReportTest : public QObject {
  Q_OBJECT

  const std::string stored_ = ASSAY_SOURCE_DIR "/tests/stored/";
  QTemporaryDir folder_;

  std::string path(const char* name) const { return folder_.filePath(name).toStdString(); }

  QString reportOf(test::CommandLine arguments, const char* name) const {
    std::filesystem::remove(path(name));
    arguments.insert(arguments.end(), {"--report", path(name)});
    const test::Finished run = test::run_assay(arguments);
    if (run.status != 0) return run.err;
    if (extension_of(name) != ".pdf") return QString::fromStdString(read_file(path(name)));
    QProcess reader;
    reader.start("pdftotext", {"-raw", folder_.filePath(name), "-"});
    return QString::fromStdString(test::finish(reader).out);
  }

  /// All that the figures say. Each must be well-formed, and hold no picture made of pixels.
  static QStringList figureTexts(const QString& html) {
    QStringList texts;
    for (const QString& figure : html.split("</figcaption>").mid(1)) {
      QXmlStreamReader svg(figure.left(figure.indexOf("</figure>")));
      svg.setNamespaceProcessing(false);
      while (!svg.atEnd()) {
        if (svg.readNext() == QXmlStreamReader::Characters)
          texts << svg.text().trimmed().toString();
        if (svg.name() == QLatin1String("image")) return {};
      }
      if (svg.hasError()) return {};
    }
    return texts;
  }

  std::string saved(const PrecisionResult& result, const char* name) const {
    save_result(path(name), store(result));
    return path(name);
  }

 private slots:
  void aPlansReportNamesItsRuntimeAndHasTheRace() {
    PrecisionResult result = test::foreignResult();
    PrecisionReport& report = result.report;
    result.provenance.inputs = {{"samples", "samples.npz", ""}};
    report.fixed_rule.speedup = 0;
    report.front.push_back({0.01, 2.3, 0.9, {}, 0.1, {}, 0, "it is <b>larger"});
    report.finalists = {{"ours", report.chosen, 0.015, Timing{0.8, 0}, true},
                        {"theirs", report.front.back(), std::nullopt, Timing{0.7, 0}}};
    const test::CommandLine arguments{"report", saved(result, "far.json")};
    const QString html = reportOf(arguments, "r.html");
    for (const char* part :
         {"ONNX Runtime 1.2.3 on &lt;i&gt;Far&lt;/i&gt; CPU", "2.10× ± 0.04", ">refused<",
          "The race in ONNX Runtime 1.2.3", "<td>it is &lt;b&gt;larger</td>",
          "&lt;u&gt;QLinearConv", "≈1.25%", "fused into &quot;stem&quot;"}) {
      QVERIFY2(html.contains(part), qPrintable(part + (" is not in " + html.left(300))));
    }
    QVERIFY(figureTexts(html).join(' ').contains("not chosen"));
    QVERIFY(reportOf(arguments, "r.pdf").contains("The race in ONNX Runtime"));
  }

  void oneModelsPlansStandSideBySideEvenWithTheSameOptions() {
    const QString html = reportOf({"report", saved(test::smallResult(), "own.json"),
                                   saved(test::foreignResult(), "far.json")},
                                  "r.html");
    for (const char* part : {"by runtime", "<td>Assay 0.1.0</td>", "<td>ONNX Runtime 1.2.3</td>",
                             "2.10× ± 0.04", "<td>&lt;i&gt;Far&lt;/i&gt; CPU</td>", "KiB"}) {
      QVERIFY2(html.contains(part), qPrintable(part + (" is not in " + html.left(300))));
    }
  }

  void eachStudyHasItsFindingFiguresAndCommand_data() {
    QTest::addColumn<QString>("study");
    QTest::addColumn<QString>("figureText");
    QTest::newRow("inspect") << "inspect" << "stem/conv";

    QTest::newRow("precision") << "precision" << "int8";
    QTest::newRow("conv") << "conv" << "Operations per byte";
    QTest::newRow("cache") << "cache" << "Belady";
    QTest::newRow("optimize") << "optimize" << "Passes over the data";
    QTest::newRow("analyze") << "analyze" << "Rank";
  }

  void eachStudyHasItsFindingFiguresAndCommand() {
    QFETCH(QString, study);
    QFETCH(QString, figureText);
    const test::CommandLine report{"report", stored_ + study.toStdString() + "-v1.json"};
    const Json summary = Json::parse(test::run_assay({"report", report[1], "--json"}).out);
    const auto finding = QString::fromStdString(summary["trials"][0]["message"]);
    const QString html = reportOf(report, "r.html");
    QVERIFY2(html.contains(finding.toHtmlEscaped()), qPrintable(html.left(300)));
    QVERIFY(html.contains("<pre>assay " + study + ' ') && html.contains("Provenance"));
    QVERIFY(!html.contains(QRegularExpression("(href|src)=|url\\([^#]|@import")));
    QVERIFY(figureTexts(html).contains(figureText));
    const QString pdf = reportOf(report, "r.pdf");
    QVERIFY(pdf.contains(figureText) && pdf.contains("assay " + study));
  }

  void aStudyWithNoFigureHasItsFindingTablesAndCommand() {
    const test::CommandLine report{"report", stored_ + "infer-v1.json"};
    const QString html = reportOf(report, "r.html");
    QVERIFY2(html.contains("<pre>assay infer ") && !html.contains("<figure"),
             qPrintable(html.left(300)));
    for (const QString& text : {html, reportOf(report, "r.pdf")}) {
      for (const char* part : {"One sample takes", "cache misses", "Provenance", "assay infer"}) {
        QVERIFY2(text.contains(part), part);
      }
    }
  }

  void aHostileNameStaysText() {
    const std::string name = "<script>%1&amp;";
    test::TestModel model;
    model.input("x", {2, 4}).weight("w", test::random_tensor({4, 4}, 1));
    write_file(path("<b>.onnx"), model.node("MatMul", {"x", "w"}, name).output(name).bytes());
    const test::CommandLine precision{"precision", path("<b>.onnx"), "--cost", "bitops"};
    const QString html = reportOf(precision, "r.html");
    QVERIFY(!html.contains("<script") && !html.contains("<b>"));
    QVERIFY(html.contains("<td>&lt;script&gt;%1&amp;amp;</td>"));
    QVERIFY(figureTexts(html).contains(name.c_str()));
    QVERIFY(reportOf(precision, "r.pdf").contains(name.c_str()));
  }

  void controlCharactersReachNoReport() {
    const std::string name = QString::fromUcs4(U"a\x1b\x9b\x202e\x2066z").toStdString();
    test::TestModel model;
    model.input("x", {4}).node("Softmax", {"x"}, name).output(name);
    write_file(path("c.onnx"), model.bytes());
    const QString html = reportOf({"inspect", path("c.onnx")}, "r.html");
    QVERIFY(html.contains("<td>a????z</td>") && figureTexts(html).contains("a????z"));
    QCOMPARE(printable_lines(html.toStdString()), html.toStdString());
    QVERIFY(reportOf({"inspect", path("c.onnx")}, "r.pdf").contains("a????z"));
  }

  void aMovedComparisonKeepsItsFiguresAndNamesNoFolder() {
    std::filesystem::create_directory(path("before"));
    write_file(path("before/t.csv"), "n\n1\n2\n1\n");
    write_file(path("before/e.toml"), "[[study]]\ncommand = 'cache'\ntrace = 't.csv'\n");
    QProcess run;
    run.setWorkingDirectory(folder_.filePath("before"));
    test::start_assay(run, {"run", "e.toml", "--out", "out", "--save", "all.json"});
    QCOMPARE(test::finish(run).status, 0);
    std::filesystem::rename(path("before"), path("after"));
    const QString html = reportOf({"report", path("after/all.json")}, "r.html");
    QVERIFY(figureTexts(html).contains("Belady") && !html.contains(folder_.path()));
  }

  void aLongTableRepeatsItsHeadingsAndLosesNoRow() {
    test::TestModel model;
    model.input("v0", {4});
    constexpr int kNodes = 300;
    for (int i = 0; i < kNodes; ++i) {
      model.node("Softmax", {fmt::format("v{}", i)}, fmt::format("v{}", i + 1));
    }
    write_file(path("long.onnx"), model.output(fmt::format("v{}", kNodes)).bytes());
    const QString pdf = reportOf({"inspect", path("long.onnx")}, "r.pdf");
    for (int i = 0; i < kNodes; ++i) {
      QVERIFY(pdf.contains(QString("%1 v%2 Softmax").arg(i).arg(i + 1)));
    }
    QVERIFY(pdf.count("output shapes") > 3);
  }

  void anExperimentHasItsSpreadItsGapsAndItsFile() {
    write_file(path("e.toml"),
               "title = '<i>'\nseeds = [1, 2, 3, 4]\n[[study]]\ncommand = 'cache'\n"
               "generate = 'zipf'\nrequests = 500\n[study.grid]\ncapacity = [4, 8]\n");
    reportOf({"run", path("e.toml"), "--out", path("out"), "--shard", "1/2"}, "out/shard.html");
    QVERIFY(std::filesystem::exists(path("out/shard.html")));
    const QString html = reportOf({"report", path("out")}, "r.html");
    QVERIFY(html.contains("<h1>&lt;i&gt;</h1>") && html.contains("capacity = [4, 8]"));
    QCOMPARE(html.count("<td>missing</td>"), 4);
    QVERIFY(html.contains(QRegularExpression("<td class=\"number\">[0-9.]+% ± ")));
    QVERIFY(figureTexts(html).contains("capacity=8"));
  }

  void aDamagedResultLeavesTheOldReportWhole() {
    write_file(path("old.html"), "old");
    write_file(path("cut.json"), read_file(stored_ + "conv-v1.json").substr(0, 900));
    test::verify_exits_2({"report", path("cut.json"), "--report", path("old.html")}, "cut.json");
    QCOMPARE(read_file(path("old.html")), "old");
  }
};

ASSAY_SUITE(ReportTest)
#include "report_test.moc"
