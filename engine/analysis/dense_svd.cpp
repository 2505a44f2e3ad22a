#include "assay/analysis/dense_svd.h"

#include <Eigen/SVD>
#include <future>
#include <thread>

#include "assay/analysis/bidiagonal.h"

namespace assay {
namespace {

// A smaller matrix is decomposed in a fraction of a second.
constexpr int64_t kElementsWorthAThread = 1 << 18;
constexpr std::chrono::milliseconds kCancelPollInterval{20};

// Only the first half of Eigen's BDCSVD is used. In Eigen 3.4.0 the second half, divide and
// conquer, can be wrong in the first digit when singular values repeat, and reports success.
std::vector<double> decompose(const Tensor& matrix) {
  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const int64_t order = matrix.shape()[1];
  const Eigen::internal::UpperBidiagonalization<Eigen::MatrixXd> reduction(
      Eigen::Map<const RowMajor>(matrix.data<double>(), matrix.shape()[0], order));
  auto bands = reduction.bidiagonal();
  std::vector<double> entries;
  for (int64_t i = 0; i < order; ++i) {
    entries.push_back(std::abs(bands.diagonal()[i]));
    entries.push_back(i + 1 < order ? std::abs(bands.diagonal<1>()[i]) : 0);
  }
  return Bidiagonal(entries).singular_values();
}

}  // namespace

std::vector<double> dense_singular_values(const Tensor& matrix, const Monitor& monitor) {
  monitor.report("Decomposing", 0);
  if (!monitor.should_stop || matrix.size() < kElementsWorthAThread) return decompose(matrix);
  // Eigen cannot be interrupted, so it works on a thread that owns its data and can be left behind.
  std::packaged_task task([copy = matrix.clone()] { return decompose(copy); });
  auto values = task.get_future();
  std::thread(std::move(task)).detach();
  while (values.wait_for(kCancelPollInterval) != std::future_status::ready) monitor.check();
  return values.get();
}

}  // namespace assay
