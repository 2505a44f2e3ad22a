#pragma once

#include <QApplication>
#include <QClipboard>
#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>
#include <QSlider>
#include <QStandardPaths>

#include "experiments/document/render.h"
#include "gui/app/main_window.h"
#include "tests/gui/widget_probes.h"

namespace assay::test {

inline constexpr auto kModel = ASSAY_SOURCE_DIR "/datasets/fashion_cnn/model.onnx";
inline constexpr auto kAllSamples = ASSAY_SOURCE_DIR "/datasets/fashion_cnn/samples.npz";
inline constexpr auto kDriftingTrace = ASSAY_SOURCE_DIR "/datasets/traces/drifting.csv";
inline constexpr int kPatienceMs = 240'000;  // A study under the sanitizers, on a busy machine.

/// What a CSV report of it must hold.
template <class Result>
Table dataOf(const Result& result) {
  Document document;
  describe(document, result);
  return document.data;
}

/// A window, used as a person would use one of its views.
template <class View>
class ViewUser {
 public:
  explicit ViewUser(QSettings* settings = nullptr) : window(settings) {
    QStandardPaths::setTestModeEnabled(true);  // File dialogs store their state.
    QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    window.show();
  }

  void wait() {
    const auto idle = [&] { return window.jobs().idle() && !window.isRestoring(); };
    if (!QTest::qWaitFor(idle, kPatienceMs)) qFatal("a job hangs");
  }

  void open(const QStringList& paths) {
    window.openFiles(paths);
    wait();
  }

  /// Looks in the view first, since other views have widgets of the same kinds and names.
  template <class Widget>
  Widget* find(const QString& name = {}) const {
    auto* own = view.template findChild<Widget*>(name);
    return own != nullptr ? own : window.findChild<Widget*>(name);
  }
  QPushButton* button(const QString& name) const { return find<QPushButton>(name); }
  void click(const QString& name) { QTest::mouseClick(button(name), Qt::LeftButton); }
  void pick(const QString& name, Qt::Key key) { QTest::keyClick(find<QComboBox>(name), key); }
  /// Replaces the text of a field.
  void type(const QString& name, const QString& text) {
    auto* field = find<QWidget>(name);
    QTest::keyClick(field, Qt::Key_A, Qt::ControlModifier);
    QTest::keyClicks(field, text);
  }
  /// Moves the playback's slider.
  void seek(Qt::Key key) { QTest::keyClick(find<QSlider>(), key); }
  bool playing() const { return button("Play")->text() == "Pause"; }

  void pressControl(Qt::Key key, Qt::KeyboardModifiers others = {}) {
    window.activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(&window));
    QTest::keyClick(&window, key, Qt::ControlModifier | others);
  }

  /// Presses a button of the open message box, and returns its text. Empty if there is none.
  QString answer(QMessageBox::StandardButton choice = QMessageBox::Ok) {
    auto* box = qobject_cast<QMessageBox*>(QApplication::activeModalWidget());
    if (box == nullptr) return {};
    QString text = box->text();
    QTest::mouseClick(box->button(choice), Qt::LeftButton);
    return text;
  }

  void typeFileName(const QString& path) {
    auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
    QVERIFY(dialog != nullptr);
    auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
    name->setText(path);
    QTest::keyClick(name, Qt::Key_Return);
    wait();
  }

  void save(const QString& path) {
    pressControl(Qt::Key_S);
    typeFileName(path);
  }

  void exportReport(const QString& path) {
    pressControl(Qt::Key_E);
    typeFileName(path);
  }

  QString copyCommand() {
    pressControl(Qt::Key_C, Qt::ShiftModifier);
    return QApplication::clipboard()->text();
  }

  /// The window looks for its examples near the program, and a test may be built anywhere.
  const bool madeLink = QFile::link(ASSAY_SOURCE_DIR "/datasets",
                                    QCoreApplication::applicationDirPath() + "/datasets");
  gui::MainWindow window;
  View& view = childOf<View>(window);
};

}  // namespace assay::test
