#include "engine/formats/csv.h"

#include "assay/core/error.h"
#include "tests/support/suite.h"

using namespace assay;

class CsvTest : public QObject {
  Q_OBJECT

  // Each row as "line:field|field ".
  static QString outline(std::string_view text, CsvComments comments = CsvComments::Skip) {
    std::string rows;
    const auto append = [&](const CsvRow& row) {
      rows += std::to_string(row.line) + (row.is_comment ? '#' : ':');
      for (const std::string& field : row.fields) rows += field + '|';
      rows.back() = ' ';
    };
    for_each_csv_row(text, append, comments);
    return QString::fromStdString(rows).trimmed();
  }

 private slots:
  void rows_keep_their_line_numbers_with_any_line_ending() {
    for (const char* text : {"a,b\n\n1,2\n", "a,b\r\n\r\n1,2", "a,b\r\r1,2\r"}) {
      QCOMPARE(outline(text), "1:a|b 3:1|2");
    }
    QCOMPARE(outline("\"two\n#lines\",b\n1,2"), "1:two\n#lines|b 3:1|2");
  }

  void a_byte_order_mark_padding_and_empty_ends_are_dropped() {
    QCOMPARE(outline("\xEF\xBB\xBF x , \" y \",,\n,,,\n,\t2\xC2\xA0\n"), "1:x|y 3:|2");
  }

  void the_separator_is_the_one_that_most_rows_use() {
    QCOMPARE(outline("Sizes, March\nh;w\n1,5;2\n"), "1:Sizes, March 2:h|w 3:1,5|2");
    QCOMPARE(outline("Sizes; March\nh,w\n1,2\n"), "1:Sizes; March 2:h|w 3:1|2");
    QCOMPARE(outline("h\t\tw\n1,5\t\t2\n"), "1:h||w 2:1,5||2");
    QCOMPARE(outline("\"a;b\",c\n"), "1:a;b|c");
    QCOMPARE(outline("1,\t2\n3\t,4\n"), "1:1|2 2:3|4");
    QCOMPARE(outline("sep=;\n1,5\n"), "2:1,5");
  }

  void comments_are_skipped_unless_asked_for() {
    QCOMPARE(outline("# h,\"w\n1,2\n"), "2:1|2");
    QCOMPARE(outline("# h,\"w\n#\n1,2\n", CsvComments::Keep), "1#h|w 3:1|2");
  }

  void spreadsheet_errors_are_not_comments() {
    QCOMPARE(outline("#,n\n#N/A,1\n#REF!,2\n"), "1:#|n 2:#N/A|1 3:#REF!|2");
    QCOMPARE(outline("#SPILL!,1\n#12,2\n"), "1:#SPILL!|1 2:#12|2");
  }

  void broken_text_is_refused() {
    ASSAY_VERIFY_REFUSED(parse_csv("a\n\"b\nc\n"), "line 2: a quote is never closed");
    ASSAY_VERIFY_REFUSED(parse_csv(std::string_view("\xFF\xFEx\0", 4)), "UTF-16");
  }

  void only_a_whole_finite_field_is_a_number() {
    QCOMPARE(parse_csv_number("+5.12e2").value_or(0), 512.0);
    for (const char* field : {"", "12px", "1,5", "nan", "inf", "+-1", "1e999"}) {
      QVERIFY2(!parse_csv_number(field), field);
    }
  }

  void a_quoted_field_reads_back_unchanged() {
    for (const std::string text : {"plain", "a,b", "a;b", "say \"x\"", "# of tokens", "a\nb"}) {
      QCOMPARE(parse_csv(quote_csv_field(text)).at(0).fields, std::vector{text});
    }
  }
};

ASSAY_SUITE(CsvTest)
#include "csv_test.moc"
