#include "engine/core/printable.h"

#include "tests/support/suite.h"

using namespace assay;

class PrintableTest : public QObject {
  Q_OBJECT

  static std::string between_letters(char32_t code) {
    return 'a' + QString::fromUcs4(&code, 1).toStdString() + 'b';
  }

 private slots:
  void every_control_is_replaced_and_nothing_else_is() {
    for (char32_t code = 0; code < 0x3000; ++code) {
      const QChar::Direction direction = QChar::direction(code);
      const bool is_mark = code == 0x061C || code == 0x200E || code == 0x200F;
      const bool steers =
          (direction >= QChar::DirLRE && direction <= QChar::DirPDF && direction != QChar::DirAL) ||
          direction >= QChar::DirLRI;
      const bool control = is_mark || steers || QChar::category(code) == QChar::Other_Control ||
                           code == QChar::LineSeparator || code == QChar::ParagraphSeparator;
      QCOMPARE(printable(between_letters(code)), control ? "a?b" : between_letters(code));
    }
    QCOMPARE(printable(between_letters(0x1F600)), between_letters(0x1F600));
  }

  void bytes_that_are_not_utf8_are_replaced() {
    QCOMPARE(printable("\x9b[2J"), "?[2J");
    QCOMPARE(printable("\xc0\x9b"), "??");  // A long spelling of ESC.
    QCOMPARE(printable("a\xe2\x80"), "a??");
    QCOMPARE(printable("\xed\xa0\x80\xff"), "????");
  }

  void lines_keep_their_ends_and_tabs() {
    QCOMPARE(printable_lines("a\tb\r\nc\rd\x1b\n"), "a\tb\nc?d?\n");
  }

  void json_loses_nothing() {
    QCOMPARE(with_controls_escaped("[\n\"é\x7f" + between_letters(0x202E) + "\"]"),
             "[\n\"é\\u007fa\\u202eb\"]");
  }
};

ASSAY_SUITE(PrintableTest)
#include "printable_test.moc"
