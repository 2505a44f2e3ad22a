#include <QXmlStreamReader>

#include "experiments/document/format.h"
#include "experiments/document/render.h"
#include "tests/support/suite.h"

using namespace assay;

class DocumentTest : public QObject {
  Q_OBJECT

 private slots:
  void figures_have_fitting_units() {
    QCOMPARE(format_time(0.00737), "7.37 µs");
    QCOMPARE(format_time(0.9996), "1 ms");
    QCOMPARE(format_time(42.5), "42.5 ms");
    QCOMPARE(format_time(5630), "5.63 s");
    QCOMPARE(measure_cell("first_token_ms", 0.5).text, "500 µs");
    QCOMPARE(format_count(999'600), "1 M");
    QCOMPARE(format_number(-1234567), "-1,234,567");
  }

  void a_table_is_shown_by_its_text_and_stored_by_its_numbers() {
    Table table{{"name", ">time"}};
    table.add({"=a,b", measure_cell("time_ms", 0.25)});
    table.add({"longer name"});
    QCOMPARE(text_of(table), "  name           time\n  =a,b         250 µs\n  longer name\n");
    QCOMPARE(csv_of(table), "name,time\n\"'=a,b\",0.25\nlonger name,\n");
  }

  void a_line_ends_between_words_and_never_before_a_unit() {
    const std::string start(93, 'x');
    const Document document{.title = std::string(120, 'y') + ' ' + start + " 1.2 ms ± 22.3 µs."};
    QCOMPARE(text_of(document), std::string(120, 'y') + '\n' + start + "\n1.2 ms ± 22.3 µs.\n");
  }

  void users_text_stays_text_in_every_renderer() {
    const std::string hostile =
        "<script>\"\x1b[2J\xe2\x80\xae";  // NOLINT(misc-misleading-bidirectional)
    Document document{Detail::Full, hostile, hostile, {{hostile, hostile}}, hostile};
    document.add_table(hostile, {{hostile}, {{hostile}}});
    document.add_commands({hostile});
    document.add_figures("", {{hostile, hostile, {hostile}, {hostile}, {{hostile, {{1, 2}}}}}});
    const std::string html = html_of(document);
    QVERIFY(html.find("<script") == std::string::npos &&
            html.find("&lt;script") != std::string::npos);
    for (const std::string& shown : {html, text_of(document)}) {
      QVERIFY(shown.find_first_of("\x1b\xae") == std::string::npos);
    }
  }

  void a_chart_keeps_its_points_inside_whatever_their_range() {
    const std::vector<std::vector<double>> ranges{
        {5}, {0, 0}, {-3, 1e-320}, {1, 1 + 1e-15}, {-1e299, 1e299}, {1, NAN, HUGE_VAL, 1e-40}};
    for (const std::vector<double>& values : ranges) {
      Chart chart{"", "", {}, {"", values.size() > 2}, {{"", {}, false}}};
      for (const double value : values) chart.series[0].points.emplace_back(value, value);
      QXmlStreamReader svg(QString::fromStdString(svg_of(chart)));
      int markers = 0;
      while (!svg.atEnd()) {
        if (svg.readNext() != QXmlStreamReader::StartElement || svg.name() != u"circle") continue;
        const double x = svg.attributes().value("cx").toDouble();
        const double y = svg.attributes().value("cy").toDouble();
        QVERIFY(x > 0 && x < 690 && y > 0 && y < 280);
        ++markers;
      }
      QVERIFY(!svg.hasError());
      QCOMPARE(markers, std::min<int>(values.size(), 2) + 1);  // The legend has one too.
    }
    QCOMPARE(svg_of({"", "", {}, {}, {{"", {{NAN, 1}}}}}), "");
  }
};

ASSAY_SUITE(DocumentTest)
#include "document_test.moc"
