#include "gui/views/cache/cache_view.h"

#include <QCheckBox>
#include <QLineEdit>
#include <QSpinBox>
#include <QTableView>

#include "experiments/studies/cache/cache_study.h"
#include "gui/figures/cache_charts.h"
#include "gui/figures/figure_text.h"
#include "gui/views/cache/cache_board.h"
#include "tests/experiments/studies/cache_trace_file.h"
#include "tests/gui/window_user.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

namespace assay::test {

class CacheUser : public ViewUser<CacheView> {
 public:
  const CacheMoment& moment() const { return childOf<CacheBoard>(view).moment(); }
  std::vector<QPointF> curve(const QString& title) const {
    return childOf<HitRateChart>(view).points(title);
  }
};

std::vector<QPointF> expectedCurve(const CacheResult& result, const char* policy, int64_t capacity,
                                   int played) {
  std::vector<QPointF> points;
  for (int i = 0; i < played; ++i) {
    const auto requests = static_cast<double>(result.trace.checkpoints[i]);
    points.emplace_back(requests,
                        100.0 * result.find_run(policy, capacity)->hits_over_time[i] / requests);
  }
  return points;
}

}  // namespace assay::test

using namespace assay::test;

class CacheViewTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  CacheResult expected_ = run_cache({.trace = kDriftingTrace, .buckets = 32});

 private slots:
  void theExamplePlaysPausesStepsAndEndsOnTheResult() {
    CacheUser user;
    user.click("Cache example");
    QTRY_VERIFY_WITH_TIMEOUT(user.moment().played > 2, kPatienceMs);
    QVERIFY(user.playing());
    user.click("Play");
    const int paused = user.moment().played;
    QTest::qWait(200);
    QCOMPARE(user.curve("LRU"), expectedCurve(expected_, "lru", 32, paused));
    user.click("Step");
    QCOMPARE(user.curve("ARC"), expectedCurve(expected_, "arc", 32, paused + 1));

    user.pick("Speed", Qt::Key_End);
    user.click("Play");
    QTRY_VERIFY_WITH_TIMEOUT(!user.playing(), kPatienceMs);
    for (const char* policy : {"unbounded", "lru", "fifo", "lfu", "sieve", "arc", "belady"}) {
      QCOMPARE(user.curve(policyText(policy)), expectedCurve(expected_, policy, 32, 200));
    }
    QVERIFY(std::ranges::equal(user.curve("SIEVE"), user.curve("Belady"), std::less_equal(),
                               &QPointF::y, &QPointF::y));
  }

  void theAxesCanBeNamedWhenAColumnMayBeAClock() {
    const TraceFileOptions log("t,tokens\n1,8\n5,16\n9,8\n12,16\n");
    CacheUser user;
    user.open({toText(log.trace.string())});
    QVERIFY(user.answer().contains("--axes tokens"));
    QTest::keyClicks(user.find<QLineEdit>("Axes"), "tokens");
    user.click("Run");
    user.wait();
    QCOMPARE(user.moment().result->trace.shapes, 2);
  }

  void theOtherChartsShowTheResult() {
    CacheUser user;
    user.open({kDriftingTrace});
    user.seek(Qt::Key_End);
    const std::vector<QPointF> ladder = childOf<CapacityChart>(user.view).points("LFU");
    QCOMPARE(ladder.size(), expected_.capacities().size());
    for (const QPointF& point : ladder) {
      QCOMPARE(point.y(), expected_.find_run("lfu", qRound(point.x()))->hit_percent());
    }
    const auto& sizes = childOf<SizeChart>(user.view);
    QCOMPARE(sizes.edges(), expected_.buckets->edges);
    QVERIFY(
        std::ranges::equal(sizes.bars(), expected_.trace.histogram.counts, {}, &QRectF::height));

    user.pick("Policy on show", Qt::Key_Down);
    user.pick("Capacity on show", Qt::Key_Up);
    const std::vector<std::string>& resident = expected_.find_run("fifo", 16)->resident;
    std::vector<std::string> drawn(resident.size(), std::string(200, '0'));
    for (const QRectF& stay : childOf<ResidencyChart>(user.view).stays()) {
      const int cells = qRound(stay.width() / 40);  // 8,000 requests at 200 checkpoints.
      drawn.at(qRound(stay.center().y()) - 1).replace(qRound(stay.left() / 40), cells, cells, '1');
    }
    QCOMPARE(drawn, resident);
  }

  void anotherRunIsDrawnBesideTheFirstUntilCleared() {
    CacheUser user;
    user.open({kDriftingTrace});
    user.pick("Trace", Qt::Key_Down);
    QTest::keyClick(user.find<QSpinBox>("Capacity"), Qt::Key_Up);
    QTest::mouseClick(user.find<QCheckBox>("fifo"), Qt::LeftButton, {}, {8, 8});
    user.click("Run");
    user.wait();
    user.seek(Qt::Key_End);
    const CacheResult zipf = run_cache({.generator = "zipf", .capacities = {33}});
    QCOMPARE(user.curve("LRU"), expectedCurve(zipf, "lru", 33, 200));
    QVERIFY(user.curve("FIFO").empty());
    QCOMPARE(user.curve("FIFO (run 1)"), expectedCurve(expected_, "fifo", 32, 200));
    user.click("Clear");
    QVERIFY(user.curve("FIFO (run 1)").empty());
    QCOMPARE(user.curve("LRU").size(), 200U);
  }

  void cancellingBringsBackTheLastResult() {
    CacheUser user;
    user.open({kDriftingTrace});
    user.pick("Trace", Qt::Key_Down);
    user.click("Run");
    user.click("Cancel");
    user.wait();
    QCOMPARE(user.curve("LRU"), expectedCurve(expected_, "lru", 32, 200));
    QVERIFY(user.curve("LRU (run 1)").empty());
  }

  void aResultIsSavedExportedAndOpenedWithoutItsTrace() {
    const QString saved = folder_.filePath("saved.json");
    {
      const TraceFileOptions file(read_file(kDriftingTrace));
      CacheUser user;
      user.open({toText(file.trace.string())});
      user.save(saved);
      user.exportReport(folder_.filePath("report.csv"));
      QCOMPARE(read_file(toPath(folder_.filePath("report.csv"))),
               csv_of(dataOf(*user.moment().result)));
    }
    CacheUser user;
    user.open({saved});
    QCOMPARE(user.curve("ARC"), expectedCurve(expected_, "arc", 32, 200));
    QVERIFY(!user.find<QPushButton>("Run")->isEnabled() && !user.view.hasUnsavedOutput());
  }

  void aResultThatListsOnePolicyStillHasItsCeiling() {
    const QString saved = folder_.filePath("fifo.json");
    save_result(
        toPath(saved),
        to_json(run_cache({.trace = kDriftingTrace, .policies = {"fifo"}, .capacities = {8}})));
    CacheUser user;
    user.open({saved});
    QCOMPARE(user.curve("Belady"), expectedCurve(expected_, "belady", 8, 200));
    QCOMPARE(user.moment().policy, "fifo");
    QVERIFY(user.find<QPushButton>("Run")->isEnabled());
  }

  void aModelOpenedWithATraceShowsWhatItsSkeletonsCost() {
    const TraceFileOptions file("images\n1\n4\n1\n2\n");
    CacheUser user;
    user.open({kBatchedModel, toText(file.trace.string())});
    user.seek(Qt::Key_End);
    const auto& chart = childOf<BuildChart>(user.view);
    QVERIFY(chart.isVisible());
    const SkeletonCosts& costs = *user.moment().chosenRun()->skeletons;
    QCOMPARE(chart.points("LRU").back(), QPointF(4, costs.build_ms));
    user.pick("Cost on show", Qt::Key_Down);
    QCOMPARE(chart.points("LRU").back(), QPointF(4, costs.final_bytes / 1048576.0));
    QVERIFY(labelsOf(user.view).contains("LRU's 3 builds"));
    QVERIFY(labelsOf(user.view).join(' ').contains("fashion_cnn/model.onnx · image"));
    QVERIFY(labelsOf(user.view).contains("LRU hit 1 of 4"));
  }

  void capacitiesInBytesGiveEachPolicysCostsAndASettingToCopy() {
    const TraceFileOptions file("images\n1\n4\n1\n2\n");
    CacheUser user;
    QVERIFY(!user.find<QComboBox>("Capacity's unit")->isEnabled());
    user.open({kBatchedModel, toText(file.trace.string())});
    user.pick("Capacity's unit", Qt::Key_End);
    user.find<QSpinBox>("Capacity")->setValue(8);
    user.click("Run");
    user.wait();
    const auto result = user.moment().result;
    QVERIFY(result->is_in_bytes);
    QCOMPARE(user.moment().capacity, 8 << 20);
    QCOMPARE(result->capacities().front(), 1 << 20);

    const SkeletonCosts& costs = *result->find_run("lru", 8 << 20)->skeletons;
    const QAbstractItemModel& table = *user.find<QTableView>("Each policy's costs")->model();
    const QModelIndex lru = table.match(table.index(0, 0), Qt::DisplayRole, "LRU").at(0);
    QCOMPARE(lru.siblingAtColumn(2).data(), durationText(costs.build_ms));
    QCOMPARE(lru.siblingAtColumn(7).data(), durationText(costs.latency->p99_ms));
    user.pick("Measure on show", Qt::Key_Down);
    QCOMPARE(childOf<CapacityChart>(user.view).points("LRU").at(3).y(), costs.build_ms);

    QVERIFY(labelsOf(user.view).contains(toText(result->setting())));
    user.view.editActions().front()->trigger();
    QCOMPARE(QApplication::clipboard()->text(), toText(result->setting()));

    user.save(folder_.filePath("bytes.json"));
    CacheUser other;
    other.open({folder_.filePath("bytes.json")});
    QCOMPARE(firstWord(other.view.state().arguments, "capacity"), "8MiB");
  }

  void lrusLineGoesThroughEveryCapacityOfItsCurve() {
    CacheUser user;
    user.open({kDriftingTrace});
    const std::vector<QPointF> line = childOf<CapacityChart>(user.view).points("LRU");
    const HitCurve& curve = expected_.lru_curve;
    QVERIFY(curve.hits.size() > 2 * expected_.capacities().size());
    for (size_t i = 0; i < curve.hits.size(); ++i) {
      const QPointF point(curve.capacities[i], percent_of(curve.hits[i], expected_.trace.requests));
      QCOMPARE(std::ranges::count(line, point), 1);
    }
  }

  void theHeadlineLeadsWithBucketsWhereNoCacheHelps() {
    std::string lengths = "tokens\n";
    for (int request = 0; request < 4000; ++request)
      lengths += std::to_string(1 + request * 7919 % 3001) + '\n';
    const TraceFileOptions file(lengths);
    CacheUser user;
    user.open({toText(file.trace.string())});
    const BucketReport& buckets = *user.moment().result->advice->buckets;
    const QStringList labels = labelsOf(childOf<Headline>(user.view));
    QVERIFY(labels.at(0).startsWith("Use buckets"));
    QCOMPARE(labels.at(2), hitRateText(buckets.hit_percent(buckets.learnt)));
  }

  void aBrokenTraceNamesItsLine() {
    const TraceFileOptions file("n\n4\nfive\n");
    CacheUser user;
    user.open({toText(file.trace.string())});
    QVERIFY(user.answer().contains("line 3"));
  }
};

ASSAY_SUITE_IN(CacheViewTest, QApplication)
#include "cache_view_test.moc"
