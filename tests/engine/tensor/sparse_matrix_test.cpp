#include "assay/tensor/sparse_matrix.h"

#include "tests/support/suite.h"
#include "tests/support/tensors.h"

using namespace assay;

class SparseMatrixTest : public QObject {
  Q_OBJECT

  using Doubles = std::vector<double>;

  // 0 2 5
  // 0 0 0
  // 7 0 0
  // 0 0 0
  const SparseMatrix matrix_ = SparseMatrix::from_triplets(
      4, 3,
      std::vector<Triplet>{{2, 0, 7}, {0, 2, 1}, {1, 1, 3}, {0, 1, 2}, {1, 1, -3}, {0, 2, 4}});

 private slots:
  void triplets_are_sorted_and_added_up_and_zeros_dropped() {
    QVERIFY(std::ranges::equal(matrix_.row_starts(), std::array{0, 2, 2, 3, 3}));
    QVERIFY(std::ranges::equal(matrix_.column_indices(), std::array{1, 2, 0}));
    QVERIFY(std::ranges::equal(matrix_.values(), std::array{2, 5, 7}));
  }

  void products_overwrite_their_result() {
    Doubles tall(4, 9);
    matrix_.multiply(Doubles{1, 10, 100}, tall);
    QCOMPARE(tall, (Doubles{520, 0, 7, 0}));
    Doubles wide(3, 9);
    matrix_.multiply_transposed(Doubles{1, 10, 100, 1000}, wide);
    QCOMPARE(wide, (Doubles{700, 2, 5}));
    QVERIFY_THROWS_EXCEPTION(Error, matrix_.multiply(tall, wide));
  }

  void a_tensor_is_its_first_axis_by_the_rest() {
    const Tensor tensor = test::counting_tensor({4, 3, 2}).transpose({2, 0, 1});
    const SparseMatrix matrix = SparseMatrix::from_dense(tensor);
    QCOMPARE(matrix.shape(), (Shape{2, 12}));
    QCOMPARE(matrix.nonzeros(), 23);
    QCOMPARE(matrix.to_dense().to_vector<double>(), tensor.to_vector<double>());
    QCOMPARE(matrix.transposed().to_dense().to_vector<double>(),
             matrix.to_dense().transpose({1, 0}).to_vector<double>());
  }

  void impossible_sides_and_indices_are_refused() {
    ASSAY_VERIFY_REFUSED(SparseMatrix::from_triplets(int64_t{1} << 40, 1, {}), "cannot be");
    ASSAY_VERIFY_REFUSED(SparseMatrix::from_triplets(2, 2, std::vector<Triplet>{{0, 2, 1}}),
                         "(0, 2) is outside");
  }
};

ASSAY_SUITE(SparseMatrixTest)
#include "sparse_matrix_test.moc"
