#pragma once

#include <QApplication>
#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>

#include "gui/app/main_window.h"
#include "gui/views/precision/precision_board.h"
#include "gui/views/precision/precision_view.h"
#include "tests/gui/widget_probes.h"

namespace assay::test {

inline constexpr auto kModel = ASSAY_SOURCE_DIR "/datasets/fashion_cnn/model.onnx";
inline constexpr auto kAllSamples = ASSAY_SOURCE_DIR "/datasets/fashion_cnn/samples.npz";
inline constexpr int kPatienceMs = 240'000;  // An analysis under the sanitizers, on a busy machine.

/// A window, used as a person would use it. Its analyses count bitops, which needs no timing.
class User {
 public:
  explicit User(QSettings* settings = nullptr) : window(settings) {
    window.show();
    QTest::keyClick(window.findChild<QComboBox*>("cost"), Qt::Key_Down);
  }

  void wait() {
    if (!QTest::qWaitFor([&] { return window.jobs().idle(); }, kPatienceMs)) qFatal("a job hangs");
  }

  void open(const QStringList& paths) {
    window.openFiles(paths);
    wait();
  }

  /// Other views have widgets of the same kinds and names.
  gui::PrecisionView& view() const { return childOf<gui::PrecisionView>(window); }

  QPushButton* button(const QString& name) {
    auto* own = view().findChild<QPushButton*>(name);
    return own != nullptr ? own : window.findChild<QPushButton*>(name);
  }
  void click(const QString& name) { QTest::mouseClick(button(name), Qt::LeftButton); }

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

  const gui::PrecisionDocument& document() const {
    return childOf<gui::PrecisionBoard>(window).document();
  }

  gui::MainWindow window;
};

}  // namespace assay::test
