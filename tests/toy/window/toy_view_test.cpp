#include <QComboBox>
#include <QTableView>

#include "gui/views/any_study_view.h"
#include "gui/views/document_board.h"
#include "tests/gui/window_user.h"
#include "tests/support/suite.h"

using namespace assay;

class ToyViewTest : public QObject {
  Q_OBJECT

 private slots:
  void a_new_study_has_a_form_and_shows_its_document() {
    test::ViewUser<gui::AnyStudyView> user;
    user.click("Any study example");
    user.find<QComboBox>("Study")->setCurrentText("toy");
    user.type("Terms", "3");
    user.type("Scale by", "2");
    user.click("Run");
    user.wait();
    QVERIFY(
        test::labelsOf(test::childOf<gui::DocumentBoard>(user.view)).contains("The sum is 12."));
    QCOMPARE(user.find<QTableView>("Partial sums")->model()->rowCount(), 3);
  }
};

ASSAY_SUITE_IN(ToyViewTest, QApplication)
#include "toy_view_test.moc"
