#include "assay/analysis/dense_svd.h"

#include <Eigen/SVD>
#include <future>
#include <thread>

namespace assay {
namespace {

// A smaller matrix is decomposed in a fraction of a second.
constexpr int64_t kElementsWorthAThread = 1 << 18;
constexpr std::chrono::milliseconds kCancelPollInterval{20};

std::optional<std::vector<double>> decompose(const Tensor& matrix) {
  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::MatrixXd copy =
      Eigen::Map<const RowMajor>(matrix.data<double>(), matrix.shape()[0], matrix.shape()[1]);
  const Eigen::BDCSVD<Eigen::MatrixXd> svd(copy);
  if (svd.info() != Eigen::Success) return std::nullopt;
  const Eigen::VectorXd& values = svd.singularValues();
  // The squares of the singular values add up to those of the elements.
  constexpr double kNormTolerance = 1e-9;
  if (!(std::abs(values.norm() - copy.norm()) <= kNormTolerance * copy.norm())) return std::nullopt;
  return std::vector<double>(values.begin(), values.end());
}

}  // namespace

std::optional<std::vector<double>> dense_singular_values(const Tensor& matrix,
                                                         const Monitor& monitor) {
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
