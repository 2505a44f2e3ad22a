#include "engine/formats/trace.h"

#include <QTemporaryDir>

#include "assay/core/error.h"
#include "engine/formats/file.h"
#include "engine/formats/trace_columns.h"
#include "engine/formats/trace_reader.h"
#include "tests/support/suite.h"

using namespace assay;

class TraceTest : public QObject {
  Q_OBJECT

  const std::vector<int64_t> sizes_{480, 640, 512, 1024};

 private slots:
  void reading_block_by_block_gives_the_same_requests_and_faults() {
    const QTemporaryDir folder;
    const std::string path = folder.filePath("long.csv").toStdString();
    std::string text = "A title\r\nh;w;notes\r\n";
    std::string quoted = text;
    for (int row = 0; row < 12'000; ++row) {
      text += fmt::format("{};{};all is well\r\n", 1 + row * 7 % 31, 1 + row % 5);
      quoted += fmt::format("{};3;\"on\r\nseveral\r\nlines\"\r\n", 1 + row % 31);
    }
    const auto read_all = [&] {
      TraceReader reader(path, {});
      Trace trace{reader.columns(), {}};
      for (auto row = reader.next(); !row.empty(); row = reader.next()) {
        trace.sizes.insert(trace.sizes.end(), row.begin(), row.end());
      }
      return trace;
    };
    for (const std::string& form : {text, quoted, text + "9;9;Total\r\n"}) {
      write_file(path, form);
      QCOMPARE(read_all(), read_trace(path));
    }
    write_file(path, text + "0;1;x\r\n");
    QCOMPARE(TraceReader(path, {}).next()[1], 1);  // It has not got there yet.
    ASSAY_VERIFY_REFUSED(read_all(), "line 12003, column 1");
  }

  void every_usual_way_of_saving_reads_the_same() {
    for (const char* text : {
             "h,w\n480,640\n512,1024\n",
             "\xEF\xBB\xBFh;w;\r\n480,0;640,0;\r\n;;\r\n512,0;1024,0;",
             "\"h\"\t\"w\"\n\"480\"\t 640 \n+512\t1024\n",
             "Image sizes, by arrival\nExported,2024-03-01\n\nh,w\n480.0,640.0\n512,\"1,024\"\n",
             "Sizes\nh,w\n\n480,640\n# a pause\n512,1024\n",
             "# h,w\n4.800000000000000000e+02,6.4e2\n5.12e2,1.024e3\n",
             ",h,w\n0,480,640\n7,512,1024\n",
             "Unnamed: 0,h,w\n0,480,640\n1,512,1024\n",
             ",,h,w\n,,480,640\n,,512,1024\n",
             "TIMESTAMP,h,w,Notes\n2024-03-01 10:00,480,640,first\n2024-03-01 10:01,512,1024,\n",
             "Image,Size\nh,w\n480,640\n512,1024\n",
             "h,w\npx,px\n480,640\n512,1024\n",
             "h;w\n-;-\n480;640\n512;1.024\n",
             "h;w\n４８０;640\n512;1\u00A0024\n",
             "```\nh w\n480 640\n512 1024\n```\n",
             "when,h,w\n2024-03-01 10:00,480,640\n2024-03-01 10:01,512,1024\nTotal,992,1664\n",
             "Exported,2024-03-01\n\npath,h,w\n/a,480,640\n/b,512,1024\n",
             "time_ms,h,userId,w,Latency (s)\n1,480,7,640,0.25\n18,512,9,1024,0.5\n",
             "time,h,w,created_at\n0.0,480,640,1709287200\n0.4,512,1024,1709287201\n",
             "h,w\n480,640\nh,w\n512,1024\n",
         }) {
      QVERIFY2(parse_trace(text) == (Trace{{"h", "w"}, sizes_}), text);
    }
  }

  void columns_with_no_header_are_numbered() {
    for (const char* text :
         {"480,640\n512,1024", "Image sizes\n\n480,640\n512,1024",
          "# from the log\n,480,640\n,512,1024", ",0,1\n0,480,640\n1,512,1024"}) {
      QVERIFY2(parse_trace(text) == (Trace{{"axis1", "axis2"}, sizes_}), text);
    }
  }

  void a_title_above_one_column_is_passed_over() {
    for (const char* text :
         {"Prompt lengths\ntokens\n7\n", "Lengths\n\ntokens\n7\n", "Lengths\n\"\"\ntokens\n7\n"}) {
      QVERIFY2(parse_trace(text) == (Trace{{"tokens"}, {7}}), text);
    }
  }

  void a_bad_size_is_named_with_its_line_and_column() {
    const std::pair<std::string, std::string> cases[] = {
        {"-3", "\"-3\" is not positive"},       {"0", "\"0\" is not positive"},
        {"abc", "\"abc\" is not a number"},     {"NaN", "\"NaN\" is not a number"},
        {"#N/A", "\"#N/A\" is not a number"},   {"2.5", "\"2.5\" is not a whole number"},
        {"1e30", "\"1e30\" is past the limit"}, {"1.000", "\"1.000\" is ambiguous"},
        {"4 640", "\"4 640\" is not a number"}};
    for (const auto& [field, cause] : cases) {
      ASSAY_VERIFY_REFUSED(parse_trace("h,w\n1,2\n\n3," + field),
                           ("line 4, column 2 (w): " + cause).c_str());
      // Nor is a bad first request taken for the header.
      ASSAY_VERIFY_REFUSED(parse_trace("tokens\n" + field + "\n5\n"),
                           ("line 2, column 1 (tokens): " + cause).c_str());
      ASSAY_VERIFY_REFUSED(parse_trace(field + ",2\n3,4\n"),
                           ("line 1, column 1: " + cause).c_str());
    }
  }

  void a_table_of_the_wrong_form_is_refused() {
    ASSAY_VERIFY_REFUSED(parse_trace("h,w\n1,2\n3\n"), "line 3, column 2 (w): the size is missing");
    ASSAY_VERIFY_REFUSED(parse_trace("n\n\"\"\n3\n"), "line 2, column 1 (n): the size is missing");
    ASSAY_VERIFY_REFUSED(parse_trace("h,w\noops\n1,2\n"), "line 2, column 1 (h)");
    ASSAY_VERIFY_REFUSED(parse_trace("tokens\n1,024\n"), "line 2: has 2 fields, but the header");
    ASSAY_VERIFY_REFUSED(parse_trace("h;w\n1,024;2\n"), "ambiguous");
    ASSAY_VERIFY_REFUSED(parse_trace(",2\n3,4\n"), "line 2, column 1: has a value");
    ASSAY_VERIFY_REFUSED(parse_trace("h,h\n1,2\n"), "two columns are named \"h\"");
    ASSAY_VERIFY_REFUSED(parse_trace("id\n1\n"), "every column holds labels");
    ASSAY_VERIFY_REFUSED(parse_trace("h,w\n"), "no requests");
    ASSAY_VERIFY_REFUSED(parse_trace("\n"), "no requests");
  }

  void a_column_that_is_left_out_is_named() {
    QCOMPARE(parse_trace("time_ms,n\n1,8\n").notes,
             (std::vector<std::string>{
                 R"(The shapes leave out column 1 ("time_ms"), which labels the requests.)"}));
    ASSAY_VERIFY_REFUSED(parse_trace("n,shape\n1,480x640\n"), "column 2 (shape)");
    ASSAY_VERIFY_REFUSED(parse_trace("n,shape\n1,\"(480, 640)\"\n"), "column 2 (shape)");
  }

  void named_axes_are_read_whatever_they_are_called() {
    QVERIFY(parse_trace("time_ms,cost,n\n20,0.5,8\n", {"N", "time_ms"}) ==
            (Trace{{"n", "time_ms"}, {8, 20}}));
    ASSAY_VERIFY_REFUSED(parse_trace("a,b\n1,2\n", {"c"}), "choose from a, b");
  }

  void a_column_that_may_be_a_clock_needs_a_decision() {
    const auto check = [](const char* name, auto value_at) {
      Trace trace{{name, "n"}, {}};
      for (int64_t k = 0; k < 200; ++k)
        trace.sizes.insert(trace.sizes.end(), {value_at(k), 8 << k % 5});
      require_evident_axes(trace);
    };
    const auto looping = [](int64_t k) { return 1 + k % 50; };
    const auto rising = [](int64_t k) { return 1 + 17 * k; };
    ASSAY_VERIFY_REFUSED(check("wall", rising), "\"wall\" moves one way");
    ASSAY_VERIFY_REFUSED(check("wall", [](int64_t k) { return 900 - k / 20; }),
                         "--axes n to leave");
    ASSAY_VERIFY_REFUSED(
        check("wall", [](int64_t k) { return 50 + 9 * k - (k % 5 == 0 ? 20 : 0); }), "wall");
    ASSAY_VERIFY_REFUSED(check("duration_ms", looping), "is named as a time");
    check("time", looping);
    check("past_length", rising);
  }

  void columns_are_found_by_name() {
    const Trace trace{{"h", "w"}, sizes_};
    QCOMPARE(trace.column(trace.column_index("w")), (std::vector<int64_t>{640, 1024}));
    ASSAY_VERIFY_REFUSED(trace.column_index("c"), "choose from h, w");
  }

  void a_written_trace_reads_back_and_errors_name_the_file() {
    const QTemporaryDir folder;
    const std::string path = folder.filePath("shapes.csv").toStdString();
    const Trace trace{{"# rows", "a,\"b\""}, sizes_};
    write_trace(path, trace);
    QVERIFY(read_trace(path) == trace);
    write_file(path, "tokens\n-1\n");
    ASSAY_VERIFY_REFUSED(read_trace(path), "shapes.csv: line 2, column 1");
  }
};

ASSAY_SUITE(TraceTest)
#include "trace_test.moc"
