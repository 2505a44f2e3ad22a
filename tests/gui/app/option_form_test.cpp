#include "gui/views/option_form.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QMenu>

#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

namespace {

struct BakingOptions {
  RunOptions run{};
  std::filesystem::path recipe{};
  bool fan = false;
  bool preheat = true;
  int minutes = 40;
  std::optional<double> salt{};
  std::string tin = "round";
  Words spices{};
  std::map<std::string, int> layers{};
};

void fields(OptionList& list, BakingOptions& options) {
  list.input("recipe", options.recipe, "RECIPE.csv", "What to bake").positional();
  list.add("fan", options.fan, "Blow");
  list.add("preheat", options.preheat, "Warm up first");
  list.add("baking-time", options.minutes, "In <b>minutes</b>");
  list.add("salt", options.salt, "In grams").needs("fan");
  list.add("tin", options.tin, "Its shape").one_of({"round", "square"});
  list.add("spices", options.spices, "Some of them").one_of({"mace", "clove"});
  list.add("layer", options.layers, "Each one's height");
}

struct BakingForm {
  template <class Widget = QLineEdit>
  Widget* field(const char* name) const {
    return form->findChild<Widget*>(name);
  }

  std::unique_ptr<OptionForm> form{OptionForm::of<BakingOptions>({{"recipe"},
                                                                  {"fan"},
                                                                  {"preheat"},
                                                                  {"baking-time"},
                                                                  {"salt"},
                                                                  {"tin"},
                                                                  {"spices"},
                                                                  {"layer", "Layers"}})};
};

}  // namespace

class OptionFormTest : public QObject {
  Q_OBJECT

 private slots:
  void anUntouchedFormShowsTheDefaultsAndYieldsNothing() {
    const BakingForm baking;
    QVERIFY(baking.form->arguments().empty());
    QCOMPARE(baking.field("Baking time")->placeholderText(), "40");
    QCOMPARE(baking.field("Recipe")->placeholderText(), "RECIPE.csv");
    QCOMPARE(baking.field<QComboBox>("Tin")->currentText(), "round (default)");
    QVERIFY(baking.field<QCheckBox>("Preheat")->isChecked());
    const QString help = baking.field("Baking time")->toolTip();
    QVERIFY(help.contains("In &lt;b&gt;minutes") && help.contains("--baking-time"));
  }

  void eachKindOfFieldYieldsWhatTheUserSet() {
    const BakingForm baking;
    QTest::keyClicks(baking.field("Recipe"), "a, b.csv");
    baking.field<QCheckBox>("Fan")->click();
    baking.field<QCheckBox>("Preheat")->click();
    QTest::keyClicks(baking.field("Baking time"), "2x5");
    QTest::keyClicks(baking.field("Salt"), "1.5e-1");
    QTest::keyClick(baking.field<QComboBox>("Tin"), Qt::Key_End);
    QTest::keyClicks(baking.field("Spices"), " mace, ");
    baking.field("Spices")->findChild<QMenu*>()->actions().back()->trigger();
    QTest::keyClicks(baking.field("Layers"), R"(jam=1 "top, iced=2")");
    const Arguments expected{{"recipe", {"a, b.csv"}},      {"fan", {"true"}},
                             {"preheat", {"false"}},        {"baking-time", {"25"}},
                             {"salt", {"1.5e-1"}},          {"tin", {"square"}},
                             {"spices", {"mace", "clove"}}, {"layer", {"jam=1", "top, iced=2"}}};
    QCOMPARE(baking.form->arguments(), expected);
  }

  void argumentsComeBackAsTheyWereSet() {
    const BakingForm baking;
    const Arguments arguments{
        {"preheat", {"false"}}, {"tin", {"square"}}, {"layer", {"a \"b\" c=1", "d=2"}}};
    baking.form->setArguments(arguments);
    QCOMPARE(baking.form->arguments(), arguments);
    baking.form->setArguments({{"tin", {"oval"}}, {"unknown", {"1"}}});
    QVERIFY(baking.form->arguments().empty());
  }

  void aFieldCountsOnlyWithTheOptionThatItNeeds() {
    const BakingForm baking;
    baking.form->setArguments({{"salt", {"2"}}});
    QVERIFY(!baking.field("Salt")->isEnabled() && baking.form->arguments().empty());
    baking.field<QCheckBox>("Fan")->click();
    QCOMPARE(baking.form->arguments().at("salt"), Words{"2"});
  }
};

ASSAY_SUITE_IN(OptionFormTest, QApplication)
#include "option_form_test.moc"
