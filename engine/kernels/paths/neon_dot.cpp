#include "engine/kernels/paths/neon_dot_primitives.h"
// The primitives come first.
#include "engine/kernels/micro/vnni_table.h"
#include "engine/kernels/paths/paths.h"

namespace assay {
namespace {

/// (x − 128) − (zero_point − 128) is x − zero_point, so finished sums are those of every path.
void multiply_shifted(const ProductTask& task) {
  Epilogue epilogue = *task.epilogue;
  epilogue.input_zero_point -= kQuadInputShift;
  ProductTask shifted = task;
  shifted.epilogue = &epilogue;
  kVnniTable.multiply(shifted);
}

}  // namespace

constinit const ProductKernels kNeonDotProduct = [] {
  ProductKernels kernels = kVnniTable;
  kernels.multiply = multiply_shifted;
  kernels.input_shift = kQuadInputShift;
  // These two count on a byte of zero adding nothing.
  kernels.depthwise = nullptr;
  kernels.skips_words = false;
  return kernels;
}();

}  // namespace assay
