#include "gui/views/experiment/experiment_view.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QFileDialog>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>
#include <QTableView>

#include "assay/formats/file.h"
#include "gui/app/main_window.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/spread_chart.h"
#include "gui/views/cache/cache_view.h"
#include "gui/views/experiment/experiment_board.h"
#include "tests/gui/widget_probes.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

class ExperimentViewTest : public QObject {
  Q_OBJECT

  static constexpr int kPatienceMs = 120'000;  // Under the sanitizers, on a busy machine.
  static constexpr auto kThreeTraces = R"([[study]]
command = "cache"
policy = "lru"
capacity = 1
[study.grid]
trace = ["a.csv", "b.csv", "broken.csv"]
)";

  std::unique_ptr<QTemporaryDir> folder_;
  std::unique_ptr<MainWindow> window_;

  ExperimentView& view() const { return test::childOf<ExperimentView>(*window_); }
  QTableView& trials() const { return *view().findChild<QTableView*>("Trials"); }
  int64_t count(TrialStatus status) const {
    return test::childOf<ExperimentBoard>(view()).document()->comparison.count(status);
  }

  QString write(const char* name, std::string_view text) const {
    write_file(toPath(folder_->filePath(name)), text);
    return folder_->filePath(name);
  }
  void wait() const {
    QVERIFY(QTest::qWaitFor([&] { return window_->jobs().idle(); }, kPatienceMs));
  }
  void open(const QString& path) const {
    window_->openFiles({path});
    wait();
  }
  void press(const char* name) const {
    QTest::mouseClick(view().findChild<QPushButton*>(name), Qt::LeftButton);
  }

 private slots:
  void initTestCase() {
    qputenv("PATH", QFileInfo(ASSAY_COMMAND).path().toLocal8Bit() + ':' + qgetenv("PATH"));
  }

  void init() {
    folder_ = std::make_unique<QTemporaryDir>();
    write("a.csv", "n\n1\n1\n2\n1\n");
    write("b.csv", "n\n1\n1\n1\n1\n");
    write("broken.csv", "n\n1\nmany\n");
    window_ = std::make_unique<MainWindow>();
    window_->show();
  }

  void cleanup() { window_.reset(); }

  void aFileIsListedThenRunAndItsTrialsCompared() {
    const QAbstractItemModelTester tester(trials().model());
    open(write("e.toml", kThreeTraces));
    QVERIFY(view().isVisible());
    QCOMPARE(count(TrialStatus::Missing), 3);
    QVERIFY(!QFileInfo::exists(folder_->filePath("e-results")));
    press("Run");
    wait();
    QCOMPARE(trials().model()->index(2, 1).data(), "failed");
    QCOMPARE(test::childOf<SpreadChart>(view()).points("Mean"),
             (std::vector<QPointF>{{25, 1}, {75, 2}}));

    const QPoint row = trials().visualRect(trials().model()->index(1, 1)).center();
    QTest::mouseClick(trials().viewport(), Qt::LeftButton, {}, row);
    QTest::mouseDClick(trials().viewport(), Qt::LeftButton, {}, row);
    wait();
    QVERIFY(test::childOf<CacheView>(*window_).isVisible());

    open(folder_->filePath("e-results/manifest.json"));
    QVERIFY(view().isVisible() && count(TrialStatus::Done) == 2);
  }

  void cancellingKeepsTheFinishedTrials() {
    open(write("e.toml", "[[study]]\ncommand = 'cache'\ngenerate = 'zipf'\nrepeats = 2000"));
    press("Run");
    QTRY_VERIFY_WITH_TIMEOUT(count(TrialStatus::Done) > 0, kPatienceMs);
    press("Cancel");
    wait();
    QVERIFY(count(TrialStatus::Done) > 0 && count(TrialStatus::Missing) > 0);
    QVERIFY(view().findChild<QPushButton*>("Run")->isEnabled());
  }

  void aMisspeltKeyIsAMessage() {
    open(write("e.toml", "[[study]]\ncommand = 'cache'\npolcy = 'lru'"));
    const auto* message = qobject_cast<QMessageBox*>(QApplication::activeModalWidget());
    QVERIFY(message != nullptr && message->text().contains("line 3"));
  }

  void theExampleRunsAndExportsAsAWebPage() {
    view().open({});
    wait();
    QCOMPARE(count(TrialStatus::Done), 18);
    view().exportReport();
    auto* name = test::childOf<QFileDialog>(view()).findChild<QLineEdit*>("fileNameEdit");
    name->setText(folder_->filePath("report"));
    QTest::keyClick(name, Qt::Key_Return);
    wait();
    const std::string html = read_file(toPath(folder_->filePath("report.html")));
    QVERIFY(html.find("All 18 trials are done.") != std::string::npos);
  }
};

ASSAY_SUITE_IN(ExperimentViewTest, QApplication)
#include "experiment_view_test.moc"
