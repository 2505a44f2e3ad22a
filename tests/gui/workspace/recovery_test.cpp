#include "gui/workspace/recovery.h"

#include <QDir>
#include <QProcess>

#include "gui/figures/figure_text.h"
#include "tests/gui/workspace/workspace_user.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;
using namespace assay::test;

class RecoveryTest : public QObject {
  Q_OBJECT

  QTemporaryDir home_;
  QString folder_ = home_.filePath("assay-recovery");

  /// The folders whose copies have a cache result.
  QStringList copies() const {
    QStringList found;
    for (const QFileInfo& copy : QDir(folder_).entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot)) {
      const QString file = RecoveryCopy(copy.filePath()).file();
      if (QFileInfo::exists(file) && !readWorkspace(toPath(file)).files.at("Cache").empty())
        found << copy.filePath();
    }
    return found;
  }

  static bool isAsked() {
    return QTest::qWaitFor([] { return QApplication::activeModalWidget() != nullptr; },
                           kPatienceMs);
  }

 private slots:
  void workOutlivesAKilledProgramAndACleanExitLeavesNothing() {
    QProcess program;
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char* name : {"XDG_DATA_HOME", "XDG_CONFIG_HOME"})
      environment.insert(name, home_.path());
    environment.insert("QT_QPA_PLATFORM", "offscreen");
    program.setProcessEnvironment(environment);
    program.start(ASSAY_WINDOW, {kDriftingTrace});
    QTRY_COMPARE_WITH_TIMEOUT(copies().size(), 1, kPatienceMs);
    QVERIFY(!RecoveryCopy(copies().front()).lock());
    program.kill();
    QVERIFY(program.waitForFinished(kPatienceMs));
    {
      WorkspaceUser undecided;
      undecided.window.keepRecoverable(folder_);
      QVERIFY(isAsked());
      undecided.answer(QMessageBox::Cancel);
    }
    {
      WorkspaceUser user;
      user.window.keepRecoverable(folder_);
      QVERIFY(isAsked());
      QVERIFY(user.answer(QMessageBox::Yes).contains("did not close properly"));
      user.wait();
      QVERIFY(user.shown().isVisible() && user.shown().hasUnsavedOutput());
      QCOMPARE(copies().size(), 1);
    }
    QVERIFY(!QFileInfo::exists(folder_));
  }

  void twoWindowsKeepACopyEach() {
    WorkspaceUser staying;
    staying.window.keepRecoverable(folder_);
    staying.open({kDriftingTrace});
    QTRY_COMPARE_WITH_TIMEOUT(copies().size(), 1, kPatienceMs);
    const QStringList first = copies();
    {
      WorkspaceUser leaving;
      leaving.window.keepRecoverable(folder_);
      leaving.open({kDriftingTrace});
      QTRY_COMPARE_WITH_TIMEOUT(copies().size(), 2, kPatienceMs);
      QCOMPARE(leaving.answer(), "");
    }
    QCOMPARE(copies(), first);
  }

  void aDiscardedCopyIsRemoved() {
    const RecoveryCopy left(folder_ + "/0b9f3c1e-5a7d-4c2b-8e6f-1d2a3b4c5d6e");
    QVERIFY(QDir().mkpath(left.folder()));
    writeWorkspace(toPath(left.file()), {});
    WorkspaceUser user;
    user.window.keepRecoverable(folder_);
    QVERIFY(isAsked());
    user.answer(QMessageBox::Discard);
    QTRY_VERIFY_WITH_TIMEOUT(!QFileInfo::exists(folder_), kPatienceMs);
  }
};

ASSAY_SUITE_IN(RecoveryTest, QApplication)
#include "recovery_test.moc"
