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

QString readOutAt(FrontChart& chart, QPointF point) {
  const QPointF pixel = chart.pixelOf(point);
  QMouseEvent move(QEvent::MouseMove, pixel, pixel, Qt::NoButton, {}, {});
  QApplication::sendEvent(&chart.canvas(), &move);
  const auto* readOut = chart.canvas().findChild<QLabel*>();
  return readOut->isVisible() ? readOut->text() : QString();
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
    QCOMPARE(chart.points(FrontChart::kParetoFront), Points({{1, 0}, {2.1, 1.25}, {2.4, 6.25}}));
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
    QVERIFY(readOutAt(chart, {2.4, 6.25})
                .contains("Fixed rule (all 8-bit): 6.25% at 2.40×, 100% of MACs in 8 bits"));
  }

  void aReadOutHasThePlansNoiseAndVerdict() {
    FrontChart chart;
    draw(chart, test::foreignResult());
    QVERIFY(readOutAt(chart, {2.1, 1.25}).contains("Chosen: 1.25% at 2.10× ± 0.04,"));
    QVERIFY(readOutAt(chart, {2.4, 6.25}).contains("Not chosen: it is <b>over</b> the budget."));
  }

  void theAxisNamesTheRuntimeItsVersionAndItsCpu() {
    FrontChart chart;
    draw(chart, test::foreignResult());
    QVERIFY(chart.canvas().xAxis->label().endsWith("ONNX Runtime 1.2.3\non <i>Far</i> CPU"));
  }

  void noiseIsDrawnAsABarThatStaysInView() {
    PrecisionResult result = test::smallResult();
    result.report.front[2].speedup_noise = 0.5;
    FrontChart chart;
    draw(chart, result);
    QVERIFY(inView(chart, {2.9, 6.25}));
    const QImage image = chart.canvas().grab().toImage();
    const QPoint onBar = chart.pixelOf({2.83, 6.25}).toPoint();
    const auto shade = [&](int down) { return qGray(image.pixel(onBar + QPoint(0, down))); };
    QVERIFY(std::min({shade(-1), shade(0), shade(1)}) < shade(6) - 40);
  }

  void aPlanThatBeatsTheChosenOneHasItsVerdictOnTheChart() {
    PrecisionResult result = test::foreignResult();
    FrontChart chart;
    draw(chart, result);
    QCOMPARE(chart.objection(), "");

    result.report.front.push_back({0.01, 2.3, 0.9, {}, 0.1});
    draw(chart, result);
    QVERIFY(chart.objection().endsWith("the result does not say why."));
    const QImage unexplained = chart.canvas().grab().toImage();
    result.report.front.back().verdict = "it lost 3% on the held-out samples";
    draw(chart, result);
    QCOMPARE(chart.objection(),
             "2.30× ± 0.10 with no more loss, but not chosen: it lost 3% on the held-out samples.");
    QVERIFY(chart.canvas().grab().toImage() != unexplained);
  }

  void aRuleThatTheRuntimeRefusedIsNamedButNotPlotted() {
    PrecisionResult result = test::foreignResult();
    result.report.fixed_rule.speedup = 0;
    FrontChart chart;
    draw(chart, result);
    QVERIFY(chart.seriesTitles().contains(FrontChart::kRefusedRule));
    QVERIFY(chart.points(FrontChart::kFixedRule).empty() && !inView(chart, {0, 0}));
  }
};

ASSAY_SUITE_IN(FrontChartTest, QApplication)
#include "front_chart_test.moc"
