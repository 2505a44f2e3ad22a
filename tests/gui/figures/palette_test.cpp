#include "gui/figures/palette.h"

#include <QApplication>
#include <set>

#include "tests/support/suite.h"

using namespace assay::gui;

class PaletteTest : public QObject {
  Q_OBJECT

 private slots:
  void schemesKeepTheColoursOfEarlierReports() {
    const Theme theme(QPalette(QColor(240, 240, 240)));
    QStringList colors;
    for (const char* name : {"fp32", "int8", "int16", "dynamic"})
      colors << theme.style(name).color.name();
    QCOMPARE(colors.join(' '), "#0072b2 #e69f00 #009e73 #cc79a7");
  }

  void thingsShownTogetherDifferInColourAndMarkerAndStandOut() {
    const QList<QStringList> groups{
        {"fp32", "int8", "int16", "dynamic"},
        {"direct", "im2col", "winograd", "fft"},
        {"gd", "momentum", "adam", "lbfgs", "cg"},
        {"rule-regret", "single-regret", "adaptive-regret"},
        {"unbounded", "lru", "fifo", "lfu", "sieve", "arc", "s3fifo", "tinylfu", "gdsf", "belady"},
        {"front", "chosen", "held-out", "fixed-rule", "oracle"}};
    for (const bool dark : {false, true}) {
      const Theme theme(QPalette(dark ? QColor(45, 45, 45) : QColor(240, 240, 240)));
      QCOMPARE(theme.dark, dark);
      for (const QStringList& group : groups) {
        std::set<QRgb> colors;
        std::set<Marker> markers;
        for (const QString& name : group) {
          const SeriesStyle style = theme.style(name);
          QVERIFY2(colors.insert(style.color.rgb()).second, qPrintable(name));
          QVERIFY2(markers.insert(style.marker).second, qPrintable(name));
          QVERIFY(std::abs(qGray(style.color.rgb()) - qGray(theme.background.rgb())) > 64);
        }
      }
    }
  }
};

ASSAY_SUITE_IN(PaletteTest, QApplication)
#include "palette_test.moc"
