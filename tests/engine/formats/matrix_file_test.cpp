#include "assay/formats/matrix_file.h"

#include <fmt/format.h>

#include <QTemporaryDir>

#include "assay/formats/npz.h"
#include "engine/formats/file.h"
#include "tests/support/suite.h"

using namespace assay;

class MatrixFileTest : public QObject {
  Q_OBJECT

  // Such as "2x2: 1 2 3 4", row by row.
  static QString outline(const MatrixFile& file) {
    const auto* sparse = std::get_if<SparseMatrix>(&file.data);
    const Tensor dense = sparse != nullptr ? sparse->to_dense() : std::get<Tensor>(file.data);
    return QString::fromStdString(fmt::format("{}: {}", format_shape(dense.shape()),
                                              fmt::join(dense.to_vector<double>(), " ")));
  }
  static QString market(const std::string& text) {
    return outline(parse_matrix_market("%%MatrixMarket matrix " + text));
  }
  static QString libsvm(const char* text) { return outline(parse_libsvm(text)); }
  static QString csv(const char* text) { return outline(parse_csv_matrix(text)); }

 private slots:
  void market_coordinates_are_mirrored_as_declared() {
    QCOMPARE(market("coordinate real general\n% c\n\n2 3 3\n1 3 1.5D1\n2 1 -2\n2 1 1e-999"),
             "2x3: 0 0 15 -2 0 0");
    QCOMPARE(market("coordinate Integer SYMMETRIC\r\n2 2 2\r\n1 1 3\r\n2 1 4\r\n"), "2x2: 3 4 4 0");
    QCOMPARE(market("coordinate real skew-symmetric\n2 2 1\n2 1 4\n"), "2x2: 0 -4 4 0");
    QCOMPARE(market("coordinate pattern symmetric\n2 2 1\n1 2"), "2x2: 0 1 1 0");
  }

  void market_text_is_read_as_people_save_it() {
    QCOMPARE(market("coordinate unsigned-integer general\n1 2 1\n1 2 255\n"), "1x2: 0 255");
    QCOMPARE(market("array unsigned-integer general\n1 2\n3\n4\n"), "1x2: 3 4");
    QCOMPARE(market("coordinate\u00A0real general\n1 2 1\n1.0e+00\u00A02.0e+00 \u22123\n```\n"),
             "1x2: 0 -3");
    ASSAY_VERIFY_REFUSED(market("coordinate real general\n2 2 1\n1.5 1 1"), "expected a row index");
  }

  void market_arrays_are_read_by_column() {
    QCOMPARE(market("array real general\n2 3\n1\n2\n3\n4\n5\n6"), "2x3: 1 3 5 2 4 6");
    QCOMPARE(market("array real symmetric\n2 2\n1\n2\n3\n"), "2x2: 1 2 2 3");
    QCOMPARE(market("array real skew-symmetric\n3 3\n1\n2\n3\n"), "3x3: 0 -1 -2 1 0 -3 2 3 0");
    QCOMPARE(market("array real general\n0 5\n"), "0x5: ");
  }

  void a_malformed_market_file_names_its_line() {
    ASSAY_VERIFY_REFUSED(parse_matrix_market("2 2 0\n"), "line 1: a Matrix Market file starts");
    ASSAY_VERIFY_REFUSED(market("coordinate complex general\n1 1 0"), "line 1: complex matrices");
    ASSAY_VERIFY_REFUSED(market("coordinate real symmetric\n2 3 0"), "line 2: a symmetric matrix");
    const std::string general = "coordinate real general\n2 2 2\n1 1 1.000000000\n";
    ASSAY_VERIFY_REFUSED(market(general), "line 3: the file ends after 1 of its 2 entries");
    ASSAY_VERIFY_REFUSED(market(general + "0 1 1"), "line 4: the entry (0, 1) is outside");
    ASSAY_VERIFY_REFUSED(market(general + "2 1 1,5"), "line 4: expected a number");
    ASSAY_VERIFY_REFUSED(market(general + "2 1 1e999"), "line 4: expected a number");
    ASSAY_VERIFY_REFUSED(market(general + "2 1 1 1"), "line 4: expected the line to end");
    ASSAY_VERIFY_REFUSED(market(general + "2 1 1\n2 2 1"), "line 5: the file goes on");
    ASSAY_VERIFY_REFUSED(market("coordinate pattern symmetric\n2 2 2\n2 1\n1 2"), "line 4: a symm");
    ASSAY_VERIFY_REFUSED(market("coordinate real skew-symmetric\n2 2 1\n1 1 1"), "line 3: a skew");
  }

  void sizes_out_of_proportion_to_the_file_are_refused() {
    ASSAY_VERIFY_REFUSED(market("coordinate real general\n9 9 9000000000000000000\n1 1 1"),
                         "line 2: the header declares");
    ASSAY_VERIFY_REFUSED(market("array real general\n30000 30000\n1\n"), "line 2: the header decl");
    ASSAY_VERIFY_REFUSED(market("coordinate real general\n2000000000 1 0"), "too much memory");
    ASSAY_VERIFY_REFUSED(libsvm("1 1:1\n1 2000000000:1"), "line 2: 2000000000 rows or columns");
  }

  void libsvm_gives_labels_and_keeps_rows_without_features() {
    const MatrixFile file = parse_libsvm("+1 qid:7 3:2 1:.5 # c\r\n\r\n-1\r\n4 4:0\r\n");
    QCOMPARE(outline(file), "3x4: 0.5 0 2 0 0 0 0 0 0 0 0 0");
    QCOMPARE(file.labels, (std::vector<double>{1, -1, 4}));
    QCOMPARE(libsvm("1 1:2\n1 0:3"), "2x2: 0 2 3 0");
  }

  void a_malformed_libsvm_file_names_its_line() {
    ASSAY_VERIFY_REFUSED(libsvm("1 1:1\n2:1"), "line 2: expected a label");
    ASSAY_VERIFY_REFUSED(libsvm("1 1:1\n1 2"), "line 2: expected index:value");
    ASSAY_VERIFY_REFUSED(libsvm("1 1:1\n1 2:"), "line 2: expected a feature's value");
    ASSAY_VERIFY_REFUSED(libsvm("1 2:1 1:1 2:3"), "line 1: feature 2 appears twice");
  }

  void what_surrounds_a_csv_table_is_left_out() {
    for (const char* text :
         {"1.5,2\n3,4", "a,b\n1.5,2\n3,4\n", "Results\nRun,7,\n\nx,a,b\nr1,1.5,2\nr2,3,4",
          ",0,1\n0,1.5,2\n1,3,4", "0,1\n1.5,2\n3,4", "\"\",\"V1\",\"V2\"\n\"1\",1.5,2\n\"2\",3,4",
          "V1,V2\n1,1.5,2\n2,3,4", "ID,a,b\n17,1.5,2\n12,3,4", "a,b,kind\n1.5,2,x\n3,4,y",
          "name,2023,2024\nx,1.5,2\ny,3,4", ",,\n,1.5,2,\n,3,4,", "a,b\n1.5,2\na,b\n3,4",
          "x,1.5,2\ny,3,4\nTotal,4.5,6"}) {
      QCOMPARE(csv(text), "2x2: 1.5 2 3 4");
    }
    QCOMPARE(parse_csv_matrix(",a\n0,5\n").notes.size(), 2U);
  }

  void a_table_is_read_as_people_save_it() {
    for (const char* text :
         {"```csv\na,b\n-1.5,1\n3,0\n```\n", "(1.5),1\n3,0", "1.5-,1\n３,0",
          "a,b\nkg,-\n-1.5,True\n3,FALSE", "(1),(2)\n-1.5,1\n3,0",
          "# a b\n-1.5e+00 1.0e+00\n 3.0e+00   0.0e+00\n", "a,b,Date\n-1.5,1,45352\n3,0,45353",
          "a;b;when\n-1,5;1;31.01.2024\n3;0;01.02.2024", "a,b\n-1.5,1\n\uFEFFa,b\n3,0"}) {
      QCOMPARE(csv(text), "2x2: -1.5 1 3 0");
    }
  }

  void a_column_that_is_left_out_is_named_and_kept() {
    const MatrixFile table = parse_csv_matrix("a,kind\n1,x\n2,y\n");
    QCOMPARE(table.notes.back(),
             R"(The matrix leaves out column 2 ("kind"): it holds text, such as "x".)");
    QCOMPARE(table.columns.at(1).text, (std::vector<std::string>{"x", "y"}));
    for (const char* text : {"a,b\n1,12%\n2,3%", "a,b\n1,$3.50", "a,b\n1,-2 kg"}) {
      ASSAY_VERIFY_REFUSED(csv(text), "in column 2 (\"b\") has a unit");
    }
  }

  void csv_data_that_looks_like_an_index_is_kept() {
    QCOMPARE(csv("0,1\n2,3"), "2x2: 0 1 2 3");
    QCOMPARE(csv("t,x\n0,5\n1,6"), "2x2: 0 5 1 6");
    QCOMPARE(csv("NaN,-inf\n1,2"), "2x2: nan -inf 1 2");
  }

  void csv_numbers_follow_the_file_s_style() {
    for (const char* text : {"1234,5;-2000", "1.234,5;-2.000", "1 234,5\t-2 000", "1'234.5;-2'000",
                             R"("1,234.5","-2,000")", "1,2345E3;−2000"}) {
      QCOMPARE(csv(text), "1x2: 1234.5 -2000");
    }
    QCOMPARE(csv("1.234,2"), "1x2: 1.234 2");
    ASSAY_VERIFY_REFUSED(csv("1;2\n1,234;5"), "line 2: \"1,234\" may have a decimal mark or");
    ASSAY_VERIFY_REFUSED(csv("1,5;2\n1.5;2"), "line 2: \"1.5\" and \"1,5\" on line 1");
  }

  void a_malformed_csv_table_names_its_line() {
    ASSAY_VERIFY_REFUSED(csv("1,2\n3\n4,5"), "line 2: column 2 has no value");
    ASSAY_VERIFY_REFUSED(csv(",2\n3,4\n5,6"), "line 1: column 1 has no value");
    ASSAY_VERIFY_REFUSED(csv("1,2\n3,4,5\n6,7"), "line 2: this row has 3 values");
    ASSAY_VERIFY_REFUSED(csv("1,x\n3,4\n5,6"), "line 1: \"x\" in column 2 is not a number");
    ASSAY_VERIFY_REFUSED(csv("a,b\nc,d"), "line 2: expected plain numbers");
  }

  void a_broken_first_row_is_not_taken_for_a_header() {
    for (const std::string value : {"n/a", "#DIV/0!", "about 1.5", "\"\""}) {
      ASSAY_VERIFY_REFUSED(csv(("b\n" + value + "\n2\n3").c_str()), "line 2: ");
    }
    ASSAY_VERIFY_REFUSED(csv("NA,NA\n1,2"), "line 1: \"NA\" in column 1");
    QCOMPARE(csv("My results\n\"\"\n2\n3"), "2x1: 2 3");
  }

  void files_are_read_by_extension_and_named() {
    const QTemporaryDir folder;
    const std::filesystem::path path = folder.path().toStdString();
    write_file(path / "table.CSV", "1,2\n");
    const MatrixFile table = read_matrix_file(path / "table.CSV").at(0);
    QCOMPARE(table.name, "table");
    QCOMPARE(table.file_hash, content_hash("1,2\n"));
    write_npz(path / "two.npz", {{"a", Tensor::from_scalar(1.0)}, {"b", Tensor::from_scalar(2)}});
    QCOMPARE(read_matrix_file(path / "two.npz").at(1).name, "b");
  }

  void a_file_of_any_other_name_is_read_as_what_it_starts_as() {
    const QTemporaryDir folder;
    const auto read = [&](const char* name, std::string_view text) {
      write_file(folder.filePath(name).toStdString(), text);
      return outline(read_matrix_file(folder.filePath(name).toStdString()).at(0));
    };
    QCOMPARE(read("a9a", "-1\n+1 2:5 \n"), "2x2: 0 0 0 5");
    QCOMPARE(read("a9a.t", "# test\n1 qid:3 1:5\n"), "1x1: 5");
    QCOMPARE(read("m.mm", "%%MatrixMarket matrix array real general\n1 1\n5\n"), "1x1: 5");
    QCOMPARE(read("iris.data", "1,2,x\n"), "1x2: 1 2");
    QVERIFY(is_libsvm_file(folder.filePath("a9a").toStdString()));
    QVERIFY(!is_libsvm_file(folder.filePath("iris.data").toStdString()));
    ASSAY_VERIFY_REFUSED(read("a9a.bz2", "BZh9"), "a9a.bz2: it is compressed");
    ASSAY_VERIFY_REFUSED(read("m.mat", std::string_view("\0\1", 2)),
                         "m.mat: this is not a matrix file");
  }
};

ASSAY_SUITE(MatrixFileTest)
#include "matrix_file_test.moc"
