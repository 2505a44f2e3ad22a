#include "experiments/studies/optimize/table_targets.h"

#include <fmt/format.h>

#include "assay/formats/matrix_file.h"
#include "tests/support/suite.h"

using namespace assay;

class TableTargetsTest : public QObject {
  Q_OBJECT

  // The data row by row, and then the labels.
  static QString split(const char* text, const OptimizeOptions& options = {}) {
    MatrixFile table = parse_csv_matrix(text);
    split_table(table, options);
    return QString::fromStdString(
        fmt::format("{} | {}", fmt::join(std::get<Tensor>(table.data).to_vector<double>(), " "),
                    fmt::join(table.labels, " ")));
  }

 private slots:
  void a_column_named_as_the_target_is_no_feature() {
    for (const char* text :
         {"a,b,label\n1,2,7\n3,4,8", "Target,a,b\n7,1,2\n8,3,4", "a,y,b\n1,7,2\n3,8,4",
          "# a,b,class\n1,2,7\n3,4,8", "0,1,target\n1,2,7\n3,4,8", "a,b,label\n-,kg,\n1,2,7\n3,4,8",
          "a,b,y\nann,1,2,7\nbob,3,4,8", "a,b,label,notes\n1,2,7,\n3,4,8,"}) {
      QCOMPARE(split(text), "1 2 3 4 | 7 8");
    }
    QCOMPARE(split("x,y,z\n1,2,3"), "1 2 3 | ");
    QCOMPARE(split("a,label\n1,7\n3,8", {.rhs = "b.csv"}), "1 3 | ");
    ASSAY_VERIFY_REFUSED(split("class,a,label\n1,2,3"), "name one with --target");
  }

  void two_kinds_of_text_are_the_classes() {
    QCOMPARE(split("a,label\n1,Yes\n2,no\n3,yes"), "1 2 3 | 1 -1 1");
    QCOMPARE(split("a,label\n1,th\u00E9\n2,eau\n3,The\u0301"), "1 2 3 | 1 -1 1");
    QCOMPARE(split("1,R\n2,M\n3,R", {.objective = ObjectiveKind::Hinge}), "1 2 3 | 1 -1 1");
    ASSAY_VERIFY_REFUSED(split("a,label\n1,x\n2,y\n3,z"), "column 2 (\"label\") holds 3 kinds");
    ASSAY_VERIFY_REFUSED(split("a,label\n1,x\n2,\n3,x"), "row 2 of the table has no value");
  }

  void a_column_of_categories_is_never_dropped_unasked() {
    constexpr auto kPassengers = "name,sex,age,survived\nAnn,f,30,1\nBob,m,40,0\nCy,m,50,1";
    ASSAY_VERIFY_REFUSED(split(kPassengers, {.objective = ObjectiveKind::Logistic}),
                         "column 2 (\"sex\") holds 2 kinds of text");
    ASSAY_VERIFY_REFUSED(split(kPassengers, {.target = "survived"}), "--ignore sex");
    QCOMPARE(split(kPassengers, {.target = "Survived", .ignore = {"2"}}), "30 40 50 | 1 0 1");
    QCOMPARE(split(kPassengers, {.target = "sex", .ignore = {"survived"}}), "30 40 50 | -1 1 1");
    ASSAY_VERIFY_REFUSED(split(kPassengers, {.target = "fare"}), "name, sex, age, survived");
  }

  void the_target_may_be_named_like_an_index() {
    QCOMPARE(split("a,class_id\n1,7\n3,8", {.target = "class_id"}), "1 3 | 7 8");
  }
};

ASSAY_SUITE(TableTargetsTest)
#include "table_targets_test.moc"
