#include "assay/kernels/gemm.h"

#include "assay/tensor/tensor.h"
#include "tests/engine/kernels/harness.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"

using namespace assay;
using namespace assay::test;

namespace {

/// Of shape [2, batch, rows, columns]: plain, transposed, reversed with gaps, or broadcast.
Tensor strided_matrices(int64_t batch, int64_t rows, int64_t columns, Dice& dice) {
  const auto seed = static_cast<uint64_t>(dice.between(0, 1000));
  switch (dice.between(0, 4)) {
    case 0:
      return random_tensor({batch, 2, columns, rows}, seed).transpose({1, 0, 3, 2});
    case 1:
      return random_tensor({2, batch, rows, 2 * columns}, seed)
          .slice(2, rows - 1, rows, -1)
          .slice(3, 1, columns, 2);
    case 2:
      return random_tensor({batch, 1, columns}, seed).broadcast_to({2, batch, rows, columns});
    default:
      return random_tensor({2, batch, rows, columns}, seed);
  }
}

std::vector<double> naive_products(const Tensor& a, const Tensor& b) {
  const int64_t m = a.shape()[2];
  const int64_t k = a.shape()[3];
  const int64_t n = b.shape()[3];
  const auto left = a.to_vector<double>();
  const auto right = b.to_vector<double>();
  std::vector<double> result(a.size() / k * n);
  for (int64_t row = 0; row < a.size() / k; ++row) {
    for (int64_t i = 0; i < k; ++i) {
      for (int64_t column = 0; column < n; ++column) {
        result[row * n + column] += left[row * k + i] * right[(row / m * k + i) * n + column];
      }
    }
  }
  return result;
}

}  // namespace

class GemmTest : public QObject {
  Q_OBJECT

 private slots:
  void initTestCase_data() { add_path_rows(); }

  void products_match_the_reference_for_any_strides() {
    QFETCH_GLOBAL(Target, target);
    Dice dice(1);
    for (int i = 0; i < 140; ++i) {
      const int64_t batch = dice.between(1, 2);
      const int64_t m = dice.among({1, 1, 2, 5, 6, 9, 16, 251});
      const int64_t k = dice.among({1, 3, 32, m > 100 ? 7 : 530});
      const int64_t n = dice.among({1, 7, 16, 25, 48, 67, m == 1 ? 301 : 1});
      const Tensor a = strided_matrices(batch, m, k, dice);
      const Tensor b = strided_matrices(batch, k, n, dice);
      const auto results = on_any_threads(target, [&](const Target& threaded) {
        const Gemm gemm(a.layout(), b.layout(), threaded);
        return run_kernel(2 * batch * m * n, gemm.scratch_bytes(),
                          [&](float* output, std::byte* scratch) {
                            gemm.run(a.data<float>(), b.data<float>(), output, scratch);
                          });
      });
      ASSAY_VERIFY_CLOSE(i, results, naive_products(a, b), 1e-7 * (k + 1));
    }
  }
};

ASSAY_SUITE(GemmTest)
#include "gemm_test.moc"
