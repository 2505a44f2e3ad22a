#include "gui/figures/plot.h"

#include <qcustomplot.h>

#include <QXmlStreamReader>

#include "experiments/document/render.h"
#include "gui/figures/drawing.h"
#include "gui/figures/palette.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::gui;

namespace {

void drawTwoSeries(Plot& plot) {
  plot.clearSeries();
  plot.setAxes({"Step"}, {"Time", " ms"});
  plot.addPoints(plot.addSeries("Low <&>", "lru", Plot::Look::Line), {{{1, 2}, {2, 3}}});
  plot.addPoints(plot.addSeries("High", "arc", Plot::Look::Line), {{{1, 100}}});
  plot.addPoints(plot.addSeries("High, before", "arc", Plot::Look::Faint), {{{1, 90}}});
  plot.resize(500, 300);
  plot.show();
  plot.redraw();
  plot.canvas().replot();
}

void clickLegendEntry(Plot& plot, int entry) {
  QTest::mouseClick(&plot.canvas(), Qt::LeftButton, {},
                    plot.canvas().legend->item(entry)->rect().center());
}

}  // namespace

class PlotTest : public QObject {
  Q_OBJECT

 private slots:
  void aClickInTheLegendHidesASeriesUntilTheNextClick() {
    Plot plot;
    drawTwoSeries(plot);
    clickLegendEntry(plot, 1);
    drawTwoSeries(plot);
    QVERIFY(plot.canvas().graph(0)->visible());
    QVERIFY(!plot.canvas().graph(1)->visible() && !plot.canvas().graph(2)->visible());
    QVERIFY(plot.canvas().legend->item(1)->font().strikeOut());
    QVERIFY(plot.canvas().yAxis->range().upper < 4);
    clickLegendEntry(plot, 1);
    QVERIFY(plot.canvas().graph(1)->visible() && plot.canvas().yAxis->range().upper > 100);
  }

  void theTableHasTheSeriesOnShowWithTheirUnits() {
    Plot plot;
    drawTwoSeries(plot);
    plot.setShown("High", false);
    QCOMPARE(QString::fromStdString(csv_of(plot.table())).remove('\r'),
             "series,Step,Time (ms)\nLow <&>,1,2\nLow <&>,2,3\n");
  }

  void anAxisThatCountsHasWholeTicks() {
    Plot plot;
    drawTwoSeries(plot);
    plot.setAxes({.label = "Step", .counts = true}, {"Time"});
    for (const double last : {2.0, 12.0}) {
      plot.canvas().xAxis->setRange(0, last);
      plot.canvas().replot();
      const QStringList ticks = plot.canvas().xAxis->tickVectorLabels();
      QVERIFY2(ticks.size() >= 3 && ticks.filter(".").isEmpty(), qPrintable(ticks.join(' ')));
    }
  }

  void theKeysZoomAndGoBack() {
    Plot plot;
    drawTwoSeries(plot);
    const double whole = plot.canvas().xAxis->range().size();
    QTest::keyClick(&plot, Qt::Key_Plus);
    QVERIFY(plot.canvas().xAxis->range().size() < whole);
    QTest::keyClick(&plot, Qt::Key_0);
    QCOMPARE(plot.canvas().xAxis->range().size(), whole);
  }

  void theSvgOfAZoomedChartClipsItsSeriesToTheAxes() {
    Plot plot;
    drawTwoSeries(plot);
    QTest::keyClick(&plot, Qt::Key_Plus);
    const QString stroke = Theme(plot.palette()).style("lru").color.name();
    QXmlStreamReader reader(plotSvg(plot));
    QList<QRect> clips;  // Of each layer that has a line in the series' colour.
    QRect clip;
    while (!reader.atEnd()) {
      if (reader.readNext() != QXmlStreamReader::StartElement) continue;
      const auto number = [&](const char* name) { return reader.attributes().value(name).toInt(); };
      if (reader.name() == u"clipPath" && reader.readNextStartElement()) {
        clip = {number("x"), number("y"), number("width"), number("height")};
      }
      if (reader.attributes().value("stroke") == stroke && !clips.contains(clip)) clips << clip;
    }
    // The first is the legend's.
    QCOMPARE(clips, QList({plot.canvas().rect(), plot.canvas().axisRect()->rect()}));
  }

  void timesOnAnAxisHaveFittingUnits() {
    Plot plot;
    plot.setAxes({"Step"}, {"Time", " ms"});
    plot.addPoints(plot.addSeries("Quick", "lru", Plot::Look::Line),
                   std::array{QPointF(1, 0.0074)});
    plot.redraw();
    plot.canvas().replot();
    const QStringList ticks = plot.canvas().yAxis->tickVectorLabels();
    QVERIFY2(ticks.contains("6 µs"), qPrintable(ticks.join(", ")));
  }

  void theSvgIsWellFormedAndKeepsItsTextAsText() {
    Plot plot;
    drawTwoSeries(plot);
    QXmlStreamReader reader(plotSvg(plot));
    QStringList texts;
    while (!reader.atEnd()) {
      if (reader.readNext() == QXmlStreamReader::Characters) texts << reader.text().toString();
    }
    QVERIFY(!reader.hasError());
    QVERIFY(texts.contains("Low <&>") && texts.contains("Step") && texts.contains("100 ms"));
  }
};

ASSAY_SUITE_IN(PlotTest, QApplication)
#include "plot_test.moc"
