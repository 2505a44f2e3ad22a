#include "gui/views/cache/simulate_view.h"

#include "gui/figures/figure_text.h"
#include "tests/gui/window_user.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;
using namespace assay::test;

class SimulateViewTest : public QObject {
  Q_OBJECT

  class LiveUser : public ViewUser<SimulateView> {
   public:
    /// Starts the example, and pauses it once it has drawn a few points.
    LiveUser() {
      click("Live cache example");
      waitUntil([&] { return curve("LRU").size() >= 3; });
      click("Pause");
      // A refusal comes after any step that was under way.
      childOf<SteeringBar>(view).change("nothing", "1");
      waitUntil([&] { return answer().contains("not made"); });
    }

    std::vector<QPointF> curve(const QString& title) const {
      return childOf<SimulationChart>(view).points(title);
    }
    size_t changes() const { return childOf<SimulationChart>(view).changes().size(); }

    void step(int count) {
      const size_t before = curve("LRU").size();
      for (int i = 0; i < count; ++i) click("Step");
      waitUntil([&] { return curve("LRU").size() == before + count; });
    }

    static void waitUntil(const std::function<bool()>& holds) {
      if (!QTest::qWaitFor(holds, kPatienceMs)) qFatal("the simulation hangs");
    }
  };

  QTemporaryDir folder_;

 private slots:
  void aNewCapacityChangesOnlyWhatFollowsAndTheSavedRunRepeats() {
    LiveUser user;
    const size_t before = user.curve("LRU").size();
    user.type("Capacity", "2");
    QTest::keyClick(user.find<QSpinBox>("Capacity"), Qt::Key_Return);
    user.step(5);
    user.click("Finish");
    user.wait();

    const std::vector<QPointF> steered = user.curve("LRU");
    const SimulateResult calm = run_simulate({.generator = "zipf"});
    const auto undisturbed = calm.hit_rates(calm.caches.at(0));
    QCOMPARE(steered.size(), before + 5);
    for (size_t i = 0; i < steered.size(); ++i) {
      QCOMPARE(steered[i].x(), undisturbed[i].first);
      QVERIFY(i < before ? steered[i].y() == undisturbed[i].second
                         : steered[i].y() < undisturbed[i].second);
    }
    const Change change{static_cast<int64_t>(200 * before), "capacity", "2"};
    QCOMPARE(childOf<SimulationChart>(user.view).changes(), std::vector{change});

    const QString saved = folder_.filePath("steered.json");
    user.save(saved);
    const Outcome stored = open_result(toPath(saved));
    const Outcome again =
        run_study(find_study("simulate"), recorded_arguments("simulate", stored.provenance()));
    QVERIFY(again.stored().json == stored.stored().json);
    QVERIFY(user.copyCommand().contains(QString("--change %1:capacity=2").arg(change.at)));

    ViewUser<SimulateView> reader;
    reader.open({saved});
    QCOMPARE(childOf<SimulationChart>(reader.view).points("LRU"), steered);
    QCOMPARE(reader.find<QSpinBox>("Capacity")->value(), 2);
  }

  void policiesAndTrafficChangeWhileItIsPaused() {
    LiveUser user;
    const size_t before = user.curve("ARC").size();
    for (const char* policy : {"arc", "fifo"}) {
      QTest::mouseClick(user.find<QCheckBox>(policy), Qt::LeftButton, {}, {8, 8});
    }
    user.click("Scan");
    LiveUser::waitUntil([&] { return user.changes() == 3; });
    user.step(2);
    QCOMPARE(user.curve("ARC").size(), before);
    QCOMPARE(user.curve("FIFO from " + numberText(200 * before)).size(), 2);
    QCOMPARE(user.curve("LRU").back().y(), 0);
    user.click("Cancel");
    user.wait();
    QVERIFY(user.curve("LRU").empty() && !user.view.hasOutput());
  }
};

ASSAY_SUITE_IN(SimulateViewTest, QApplication)
#include "simulate_view_test.moc"
