#pragma once

#include <vector>

#include "engine/analysis/bidiagonal.h"
#include "engine/analysis/tall_matrix.h"

namespace assay {

/// Elements drawn evenly from -1 to 1, the same with every standard library.
std::vector<double> random_direction(int64_t length, uint64_t seed);

/// An iteration that grows a bidiagonal matrix by one row a step, and keeps only a few vectors. The
/// matrix must outlive it.
class LanczosProcess {
 public:
  enum class State {
    Running,
    Exact,   ///< The vectors span an invariant subspace, so the ends are exact.
    Broken,  ///< The matrix is not of the kind that the process needs.
  };

  virtual ~LanczosProcess() = default;

  /// Only while it is running.
  virtual void step() = 0;

  State state() const { return state_; }
  Bidiagonal bidiagonal() const { return Bidiagonal(entries_); }

 protected:
  void append(double diagonal, double above);
  bool is_negligible(double entry) const;
  void break_down() { state_ = State::Broken; }

 private:
  State state_ = State::Running;
  double largest_entry_ = 0;
  std::vector<double> entries_;
};

/// Golub and Kahan's, for any matrix. The bidiagonal's extreme singular values approach the
/// matrix's from inside, in about as many steps as its condition number. A step is one pass.
class BidiagonalProcess final : public LanczosProcess {
 public:
  BidiagonalProcess(const LinearMap& matrix, uint64_t seed);

  void step() override;

 private:
  const LinearMap& matrix_;
  std::vector<double> left_;
  std::vector<double> right_;
  double left_length_ = 1;
  double right_length_ = 1;
};

/// For a symmetric matrix whose eigenvalues have one sign. The bidiagonal is the Cholesky factor of
/// Lanczos's tridiagonal, so it tells the roots of the singular values, and the steps needed are
/// also a root. A step is one product.
class DefiniteProcess final : public LanczosProcess {
 public:
  DefiniteProcess(const LinearMap& matrix, uint64_t seed);

  void step() override;

 private:
  const LinearMap& matrix_;
  std::vector<double> previous_;
  std::vector<double> current_;
  double previous_length_ = 1;
  double current_length_ = 1;
  double sign_ = 0;
  double above_ = 0;
};

}  // namespace assay
