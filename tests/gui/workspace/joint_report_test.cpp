#include "gui/workspace/joint_report.h"

#include <QProcess>

#include "engine/formats/file.h"
#include "gui/figures/figure_text.h"
#include "gui/workspace/report_dialog.h"
#include "tests/gui/workspace/workspace_user.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;
using namespace assay::test;

class JointReportTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;

  template <class Widget>
  static Widget& field(const QString& name) {
    return *QApplication::activeModalWidget()->findChild<Widget*>(name);
  }

  /// Leaves the dialog open, with the cache before the convolutions and the optimisers unticked.
  static void compose(WorkspaceUser& user) {
    for (const char* study : {"conv", "cache", "optimize"})
      user.open({QString(kStoredResults) + study + "-v1.json"});
    user.choose("Compose Report…");
    auto& views = field<QListWidget>("Views in the report");
    QCOMPARE(views.count(), 3);
    QTest::keyClicks(&field<QLineEdit>("Title"), "Review & plan");
    QTest::keyClicks(&field<QLineEdit>("Heading"), "Kernels");
    views.setCurrentRow(1);
    field<QPlainTextEdit>("Note").setPlainText("<script>x</script>\nSecond line");
    field<QPushButton>("Move Up").click();
    views.item(2)->setCheckState(Qt::Unchecked);
  }

 private slots:
  void initTestCase() {
    qputenv("PATH", QFile::encodeName(QFileInfo(ASSAY_WINDOW).path()) + ':' + qgetenv("PATH"));
  }

  void itHasTheTickedViewsInOrderAndNotesStayText() {
    WorkspaceUser user;
    compose(user);
    field<QPushButton>("Export HTML…").click();
    user.typeFileName(folder_.filePath("report"));
    QCOMPARE(user.answer(), "");
    const std::string html = read_file(toPath(folder_.filePath("report.html")));
    size_t at = 0;
    for (const char* part : {"<h1>Review &amp; plan</h1>", "<h2>Cache</h2>",
                             "<p>&lt;script&gt;x&lt;/script&gt;</p>\n<p>Second line</p>",
                             "<h3>Eviction policies", "<svg", "<h2>Kernels</h2>", "<svg"}) {
      at = html.find(part, at);
      QVERIFY2(at != std::string::npos, part);
    }
    QCOMPARE(toText(html).count("<h2>"), 2);
  }

  void notesAreWorthAQuestionAndComeBackWithTheWorkspace() {
    const QString file = folder_.filePath("notes.assay");
    {
      WorkspaceUser user;
      compose(user);
      QApplication::activeModalWidget()->close();
      QVERIFY(!user.window.close());
      QVERIFY(user.answer(QMessageBox::Save).contains("notes have not been saved"));
      user.typeFileName(file);
      QVERIFY(!user.window.isVisible());
    }
    WorkspaceUser user;
    user.open({file});
    user.answer();
    user.choose("Compose Report…");
    QVERIFY(field<QPlainTextEdit>("Note").toPlainText().endsWith("\nSecond line"));
    field<QPushButton>("Export PDF…").click();
    user.typeFileName(folder_.filePath("report"));
    QProcess reader;
    reader.start("pdftotext", {"-raw", folder_.filePath("report.pdf"), "-"});
    QVERIFY(reader.waitForFinished(kPatienceMs));
    const QByteArray text = reader.readAllStandardOutput();
    QVERIFY(text.startsWith("Review & plan") && text.contains("<script>x</script>\nSecond line"));
  }
};

ASSAY_SUITE_IN(JointReportTest, QApplication)
#include "joint_report_test.moc"
