#include "gui/views/experiment/experiment_view.h"

#include <QAbstractItemModelTester>
#include <QLineEdit>
#include <QTableView>

#include <QTimer>
#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/spread_chart.h"
#include "gui/views/cache/cache_view.h"
#include "gui/views/experiment/experiment_board.h"
#include "tests/gui/window_user.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

namespace assay::test {

class ExperimentUser : public ViewUser<ExperimentView> {
 public:
  QTableView& trials() const { return *find<QTableView>("Trials"); }
  int64_t count(TrialStatus status) const {
    return childOf<ExperimentBoard>(view).scene()->comparison.count(status);
  }
};

}  // namespace assay::test

using namespace assay::test;

class ExperimentViewTest : public QObject {
  Q_OBJECT

  static constexpr auto kThreeTraces = R"([[study]]
command = "cache"
policy = "lru"
capacity = 1
[study.grid]
trace = ["a.csv", "b.csv", "broken.csv"]
)";

  std::unique_ptr<QTemporaryDir> folder_;

  QString write(const char* name, std::string_view text) const {
    write_file(toPath(folder_->filePath(name)), text);
    return folder_->filePath(name);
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
  }

  void aFileIsListedThenRunAndItsTrialsCompared() {
    ExperimentUser user;
    const QAbstractItemModelTester tester(user.trials().model());
    user.open({write("e.toml", kThreeTraces)});
    QVERIFY(user.view.isVisible());
    QCOMPARE(user.count(TrialStatus::Missing), 3);
    QVERIFY(!QFileInfo::exists(folder_->filePath("e-results")));
    user.click("Run");
    user.wait();
    QCOMPARE(user.trials().model()->index(2, 1).data(), "failed");
    QCOMPARE(childOf<SpreadChart>(user.view).points("Mean"),
             (std::vector<QPointF>{{25, 1}, {75, 2}}));

    const QPoint row = user.trials().visualRect(user.trials().model()->index(1, 1)).center();
    QTest::mouseClick(user.trials().viewport(), Qt::LeftButton, {}, row);
    QTest::mouseDClick(user.trials().viewport(), Qt::LeftButton, {}, row);
    user.wait();
    QVERIFY(childOf<CacheView>(user.window).isVisible());

    for (const char* results : {"e-results/manifest.json", "e-results"}) {
      user.pressControl(Qt::Key_1);
      user.open({folder_->filePath(results)});
      QVERIFY(user.view.isVisible() && user.count(TrialStatus::Done) == 2);
    }
  }

  void cancellingKeepsTheFinishedTrials() {
    ExperimentUser user;
    user.open({write("e.toml", "[[study]]\ncommand = 'cache'\ngenerate = 'zipf'\nrepeats = 2000")});
    user.click("Run");
    QTRY_VERIFY_WITH_TIMEOUT(user.count(TrialStatus::Done) > 0, kPatienceMs);
    user.click("Cancel");
    user.wait();
    QVERIFY(user.count(TrialStatus::Done) > 0 && user.count(TrialStatus::Missing) > 0);
    QVERIFY(user.view.findChild<QPushButton*>("Run")->isEnabled());
  }

  void nothingThatWasReadIsOverwrittenButAResultByItsOwnStudy() {
    const InputGuard guard;
    ExperimentUser user;
    const QString file = write("e.toml", kThreeTraces);
    user.open({file});
    for (int run = 0; run < 2; ++run) {
      user.click("Run");
      user.wait();
      QCOMPARE(user.answer(), "");
    }
    const auto confirmed = [&] {
      // The file dialog asks in a loop of its own.
      QTimer::singleShot(0, [&] {
        QTRY_VERIFY(qobject_cast<QMessageBox*>(QApplication::activeModalWidget()) != nullptr);
        user.answer(QMessageBox::Yes);
      });
    };
    const auto replace = [&](Qt::Key key, const char* name) {
      user.pressControl(key);
      confirmed();
      user.typeFileName(folder_->filePath(name));
      return user.answer();
    };
    QVERIFY(replace(Qt::Key_E, "a.csv").contains("will not be overwritten"));
    QCOMPARE(read_file(toPath(folder_->filePath("a.csv"))), "n\n1\n1\n2\n1\n");
    QVERIFY(replace(Qt::Key_S, "e-results/manifest.json").contains("will not be overwritten"));

    user.save(folder_->filePath("all.json"));
    QVERIFY(!QString::fromStdString(read_file(toPath(folder_->filePath("all.json"))))
                 .contains(folder_->path()));
    user.open({folder_->filePath("all.json")});
    QCOMPARE(replace(Qt::Key_S, "all.json"), "");
  }

  void aMisspeltKeyIsAMessage() {
    ExperimentUser user;
    user.open({write("e.toml", "[[study]]\ncommand = 'cache'\npolcy = 'lru'")});
    QVERIFY(user.answer().contains("line 3"));
  }

  void theExampleRunsAndExportsAsAWebPage() {
    ExperimentUser user;
    user.view.open({});
    user.wait();
    QCOMPARE(user.count(TrialStatus::Done), 18);
    user.exportReport(folder_->filePath("report"));
    const std::string html = read_file(toPath(folder_->filePath("report.html")));
    QVERIFY(html.find("All 18 trials are done.") != std::string::npos);
  }
};

ASSAY_SUITE_IN(ExperimentViewTest, QApplication)
#include "experiment_view_test.moc"
