#include "engine/kernels/integer_gemm.h"

#include <algorithm>
#include <numeric>

#include "assay/core/aligned_buffer.h"
#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/drivers/workers.h"
#include "engine/kernels/strided_matrix.h"

namespace assay {
namespace {

/// Their quantised values stay in the cache while the panels pass over them.
constexpr int64_t kIntegerBlockRows = 8 * kTileRows;

}  // namespace

IntegerGemm::IntegerGemm(const Layout& a, const Layout& b, const ProductQuantization& quantization,
                         const Target& target)
    : a_(a),
      b_(b),
      rows_(a.extent(a.rank() - 2)),
      matrices_(
          std::reduce(a.shape().begin(), a.shape().end() - 2, int64_t{1}, std::multiplies<>())),
      workers_(
          workers_for(a.size() / kWordBytes * ceil_div(b.shape().back(), vector_path(target).lanes),
                      target.threads)),
      product_({a, b, quantization}, std::min(rows_, kIntegerBlockRows), vector_path(target)) {}

void IntegerGemm::run(const float* a, const float* b, float* result, std::byte* scratch) const {
  const int64_t columns = b_.shape().back();
  parallel_for(matrices_, workers_, [&](int64_t matrix, int worker) {
    std::byte* own = scratch + worker * product_.scratch_bytes();
    product_.pack(b + matrix_offset(b_, matrix), own);
    for (int64_t first = 0; first < rows_; first += kIntegerBlockRows) {
      product_.multiply(a + matrix_offset(a_, matrix) + first * a_.stride(a_.rank() - 2),
                        std::min(rows_ - first, kIntegerBlockRows),
                        result + (matrix * rows_ + first) * columns, columns, own);
    }
  });
}

}  // namespace assay
