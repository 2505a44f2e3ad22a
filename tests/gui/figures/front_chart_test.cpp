#include "gui/figures/front_chart.h"

#include <qcustomplot.h>

#include "tests/gui/small_result.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;
using Points = std::vector<QPointF>;

namespace {

void draw(FrontChart& chart, const PrecisionResult& result) {
  chart.resize(600, 400);
  chart.setResult(&result);
  chart.show();
  chart.canvas().replot();
}

bool inView(const FrontChart& chart, QPointF point) {
  return chart.canvas().axisRect()->rect().contains(chart.pixelOf(point).toPoint());
}

}  // namespace

class FrontChartTest : public QObject {
  Q_OBJECT

 private slots:
  void everyPlanIsPlottedInPercent() {
    FrontChart chart;
    draw(chart, test::smallResult());
    QCOMPARE(chart.points(FrontChart::kFront), Points({{1, 0}, {2.1, 1.25}, {2.4, 6.25}}));
    QCOMPARE(chart.points(FrontChart::kChosen), Points({{2.1, 1.25}}));
    QCOMPARE(chart.points(FrontChart::kHeldOut), Points({{2.1, 1.5}}));
    QCOMPARE(chart.points(FrontChart::kFixedRule), Points({{2.4, 6.25}}));
    QCOMPARE(chart.points(FrontChart::kOracle), Points({{2.1, 1.25}}));
    QCOMPARE(chart.points(FrontChart::kBudget).at(1).y(), 2.0);
    for (int series = 0; series < chart.canvas().graphCount(); ++series) {
      QVERIFY(chart.canvas().legend->hasItemWithPlottable(chart.canvas().graph(series)));
    }
  }

  void theLineJoinsOnlyPlansThatNoneBeats() {
    PrecisionResult result = test::smallResult();
    result.report.front.push_back({0.02, 1.5, 0.5, {}});
    FrontChart chart;
    draw(chart, result);
    QCOMPARE(chart.points(FrontChart::kFront).size(), 4U);
    QCOMPARE(chart.points(FrontChart::kBest), Points({{1, 0}, {2.1, 1.25}, {2.4, 6.25}}));
  }

  void aGrowingResultShowsOnlyItsFront() {
    PrecisionResult result = test::smallResult();
    result.finished = false;
    FrontChart chart;
    draw(chart, result);
    QCOMPARE(chart.points(FrontChart::kFront).size(), 3U);
    QVERIFY(chart.points(FrontChart::kChosen).empty());
  }

  void onlyABitopsSpeedUpIsCalledAnEstimate() {
    PrecisionResult result = test::smallResult();
    FrontChart chart;
    draw(chart, result);
    QVERIFY(chart.canvas().xAxis->label().contains("measured"));
    result.cost = CostMeasure::Bitops;
    draw(chart, result);
    QVERIFY(chart.canvas().xAxis->label().contains("estimated"));
  }

  void aLossFarOverTheBudgetLeavesRoomUnderTheBudget() {
    PrecisionResult result = test::smallResult();
    result.report.fixed_rule.loss = 2;
    FrontChart chart;
    draw(chart, result);
    QCOMPARE(chart.points(FrontChart::kFixedRule), Points({{2.4, 200}}));
    QVERIFY(inView(chart, {2.4, 200}) && inView(chart, {1, 0}));
    const double underBudget = chart.pixelOf({1, 0}).y() - chart.pixelOf({1, 2}).y();
    QVERIFY(underBudget > chart.canvas().axisRect()->height() / 4.0);
    QVERIFY(chart.canvas().yAxis->label().contains("log scale above 2%"));
    QVERIFY(chart.canvas().yAxis->tickVectorLabels().contains("0%"));
  }

  void aSinglePlanWithNoLossAndNoBudgetIsInView() {
    PrecisionResult result;
    result.criteria.max_accuracy_loss = 0;
    result.finished = true;
    FrontChart chart;
    draw(chart, result);
    QVERIFY(inView(chart, {1, 0}));
    QVERIFY(chart.canvas().yAxis->range().size() > 0.1);
  }

  void aLossThatIsNotFiniteIsNamedInTheLegend() {
    PrecisionResult result = test::smallResult();
    result.report.fixed_rule.loss = qInf();
    result.report.front[2].loss = qQNaN();
    FrontChart chart;
    draw(chart, result);
    QCOMPARE(chart.points(FrontChart::kFront).size(), 2U);
    QVERIFY(chart.points(FrontChart::kFixedRule).empty());
    QVERIFY(inView(chart, {2.1, 1.25}));
    QCOMPARE(chart.canvas().graph(2)->name(), FrontChart::kFixedRule + QString(": not finite"));
  }

  void thePointUnderThePointerIsReadOut() {
    FrontChart chart;
    draw(chart, test::smallResult());
    const QPointF pixel = chart.pixelOf({2.4, 6.25});
    QMouseEvent move(QEvent::MouseMove, pixel, pixel, Qt::NoButton, {}, {});
    QApplication::sendEvent(&chart.canvas(), &move);
    const auto* readOut = chart.canvas().findChild<QLabel*>();
    QVERIFY(readOut->isVisible());
    QVERIFY(readOut->text().contains("Fixed rule (all int8): 6.25% at 2.4×, 100% of MACs in int8"));
  }
};

ASSAY_SUITE_IN(FrontChartTest, QApplication)
#include "front_chart_test.moc"
