#include <QAbstractItemModelTester>

#include <QDockWidget>
#include <QHeaderView>
#include <QListWidget>
#include <QMenuBar>
#include <QScreen>
#include <QSettings>
#include <QSlider>
#include <QSplitter>
#include <QTableView>
#include <QTemporaryDir>

#include "engine/formats/file.h"
#include "gui/figures/cache_charts.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"
#include "gui/views/cache/cache_view.h"
#include "tests/gui/precision_user.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;
using namespace assay::test;

namespace {

void triggerEntry(const QWidget& window, const QString& text) {
  for (QAction* action : window.findChildren<QAction*>()) {
    if (action->text().remove('&') == text) return action->trigger();
  }
  QFAIL(qPrintable("no entry named " + text));
}

QPushButton* enabledCancel(const QWidget& window) {
  const auto buttons = window.findChildren<QPushButton*>("Cancel");
  const auto found = std::ranges::find_if(buttons, &QWidget::isEnabled);
  return found == buttons.end() ? nullptr : *found;
}

}  // namespace

/// What all the views have in common.
class WorkbenchTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;

 private slots:
  void cleanup() { QApplication::setPalette(QPalette()); }

  void theNextWindowHasTheRecentFilesTheThemeAndTheLayout() {
    const QString file = folder_.filePath("window.ini");
    const auto nodes = [](const User& user) {
      return user.window.findChild<QDockWidget*>("Nodes dock");
    };
    int graphWidth = 0;
    {
      QSettings settings(file, QSettings::IniFormat);
      User user(&settings);
      user.window.resize(1366, 768);
      user.open({kModel});
      write_file(toPath(folder_.filePath("broken.onnx")), "text");
      user.open({folder_.filePath("broken.onnx")});
      user.answer();
      triggerEntry(user.window, "Dark");
      nodes(user)->toggleViewAction()->trigger();
      auto& splitter = childOf<QSplitter>(user.view);
      const int before = splitter.sizes().front();
      QTest::mousePress(splitter.handle(1), Qt::LeftButton, {}, {2, 50});
      QTest::mouseMove(splitter.handle(1), {-28, 50});
      QTest::mouseRelease(splitter.handle(1), Qt::LeftButton);
      QVERIFY(splitter.sizes().front() < before);
      graphWidth = splitter.sizes().front();
      QVERIFY(user.window.close());
    }
    QApplication::setPalette(QPalette());
    QSettings settings(file, QSettings::IniFormat);
    User user(&settings);
    user.window.resize(1366, 768);
    QTRY_VERIFY(Theme(user.window.palette()).dark);
    auto* recent = user.window.findChild<QListWidget*>("Recent files");
    QCOMPARE(recent->count(), 1);
    QTest::mouseClick(recent->viewport(), Qt::LeftButton, {},
                      recent->visualItemRect(recent->item(0)).center());
    user.wait();
    QCOMPARE(user.scene().graph->nodes.size(), 35U);
    QTRY_VERIFY(!nodes(user)->isVisible());
    QCOMPARE(childOf<QSplitter>(user.view).sizes().front(), graphWidth);
    triggerEntry(user.window, "Reset the Layout");
    QVERIFY(nodes(user)->isVisible());
    triggerEntry(user.window, "System");
    QTRY_VERIFY(!Theme(user.window.palette()).dark);
  }

  void theFirstWindowLeavesRoomForItsTitleBar() {
    constexpr int kTitleBar = 37;  // GNOME's, which is among the tallest.
    const User user;
    constexpr int kLaptopScreen = 768;
    QStringList heights;
    for (const StudyView* view : user.window.findChildren<StudyView*>())
      heights << view->info().title + ' ' + QString::number(view->minimumSizeHint().height());
    QVERIFY2(user.window.minimumSizeHint().height() + kTitleBar <= kLaptopScreen,
             qPrintable(heights.join(", ")));
    QVERIFY(user.window.height() + kTitleBar <= user.window.screen()->availableSize().height());
  }

  void copyAsCommandQuotesThePath() {
    const QString path = folder_.filePath("it's $a trace.csv");
    QVERIFY(QFile::copy(kDriftingTrace, path));
    User user;
    user.open({path});
    const QString line = user.copyCommand();
    QVERIFY2(line.startsWith("assay cache '" + folder_.path() + R"(/it'\''s $a trace.csv' --)"),
             qPrintable(line));
    QVERIFY(line.contains(" --buckets 32 ") && !line.contains("focus"));
    const QWidget& notice = *user.window.menuBar()->cornerWidget();
    QVERIFY(labelsOf(notice).contains("Copied: " + line));
    QVERIFY(notice.geometry().right() < user.window.width());
  }

  void aChartExportsInEachFormat() {
    User user;
    user.open({kDriftingTrace});
    auto& chart = childOf<HitRateChart>(user.window);
    QTest::keyClick(&childOf<QSlider>(childOf<CacheView>(user.window)), Qt::Key_End);
    QVERIFY(chooseFromMenu(chart, "FIFO") && !chart.isShown("FIFO"));
    const auto exported = [&](const QString& format) {
      if (!chooseFromMenu(chart, "Export as " + format + "…")) return QByteArray();
      user.typeFileName(folder_.filePath("chart"));
      return QByteArray::fromStdString(
          read_file(toPath(folder_.filePath("chart." + format.toLower()))));
    };
    QCOMPARE(QImage::fromData(exported("PNG")).size(), 2 * chart.size());
    QVERIFY(exported("SVG").contains(">Hit rate</text>"));
    QVERIFY(exported("PDF").startsWith("%PDF"));
    const QByteArray csv = exported("CSV");
    QVERIFY(csv.startsWith("series,Requests,Hit rate (%)") && !csv.contains("\nFIFO"));
    QVERIFY(!chart.points("LRU").empty());
    QCOMPARE(csv.count("\nLRU,"), std::ssize(chart.points("LRU")));
  }

  void theWindowStaysOpenWhileAFileIsWritten() {
    User user;
    user.view.writeInJob(folder_.filePath("slow"),
                         [](const auto& /*path*/, const Monitor& /*monitor*/) {});
    QVERIFY(!user.window.close());
    QVERIFY(user.answer().contains("still being written"));
    user.wait();
    QVERIFY(user.window.close());
  }

  void everyControlHasAnAccessibleName() {
    const User user;
    QStringList nameless;
    for (QWidget* widget : user.window.findChildren<QWidget*>()) {
      const bool part =
          widget->focusProxy() != nullptr || widget->parentWidget()->focusProxy() == widget ||
          widget->window() != &user.window || qobject_cast<QHeaderView*>(widget) != nullptr ||
          widget->inherits("QTableCornerButton");
      if (part || (widget->focusPolicy() & Qt::TabFocus) == 0) continue;
      const auto* button = qobject_cast<QAbstractButton*>(widget);
      if (!widget->accessibleName().isEmpty() || (button != nullptr && !button->text().isEmpty()))
        continue;
      nameless << widget->metaObject()->className() + (' ' + widget->objectName()) + " in " +
                      widget->parentWidget()->metaObject()->className();
    }
    QVERIFY2(nameless.isEmpty(), qPrintable(nameless.join(", ")));
  }

  void aRunCanBeCancelledReplacedOrClosed_data() {
    QTest::addColumn<QString>("study");
    for (const char* study : {"Precision", "Convolution", "Cache", "Optimiser"}) {
      QTest::newRow(study) << study;
    }
  }

  void aRunCanBeCancelledReplacedOrClosed() {
    QFETCH(QString, study);
    User user;
    QVERIFY(user.button(study + " example")->isEnabled());
    std::vector<std::unique_ptr<QAbstractItemModelTester>> testers;
    for (const QTableView* table : user.window.findChildren<QTableView*>()) {
      testers.push_back(std::make_unique<QAbstractItemModelTester>(table->model()));
    }
    const auto start = [&] {
      user.button(study + " example")->click();
      return QTest::qWaitFor([&] { return enabledCancel(user.window) != nullptr; }, kPatienceMs);
    };
    QVERIFY(start());
    QTest::mouseClick(enabledCancel(user.window), Qt::LeftButton);
    user.wait();
    QVERIFY(enabledCancel(user.window) == nullptr && !user.window.isWindowModified());
    QVERIFY(start());
    QVERIFY(start());
    QTest::qWait(150);
    if (!user.window.close()) {
      while (!user.answer(QMessageBox::Discard).isEmpty()) QApplication::processEvents();
    }
    QVERIFY(!user.window.isVisible());
  }
};

ASSAY_SUITE_IN(WorkbenchTest, QApplication)
#include "workbench_test.moc"
