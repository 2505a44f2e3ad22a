#include "engine/kernels/drivers/vector_path.h"

#include <algorithm>

#include "engine/core/bfloat_support.h"
#include "engine/kernels/drivers/product_check.h"
#include "engine/kernels/paths/paths.h"

namespace assay {
namespace {

/// Whether or not this CPU can run it. The portable path stands in for another architecture's.
const VectorPath& compiled_path([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  static const VectorPath avx_vnni = with_int8_product(kAvx2Path, kAvxVnniProduct);
  static const VectorPath avx512_vnni =
      with_bfloat_product(with_int8_product(kAvx512Path, kAvx512VnniProduct),
                          has_bfloat_vectors() ? kAvx512BFloatProduct : BFloatKernels{});
  static const VectorPath amx = [] {
    VectorPath path = with_int8_multiply(avx512_vnni, kAmxMultiply);
    // The tiles leave short tasks and the epilogue to the vectors.
    if (has_bfloat_vectors() && has_bfloat_tiles())
      path.bfloat_product.multiply = kAmxBFloatMultiply;
    return path;
  }();
  if (isa == Isa::Avx2) return kAvx2Path;
  if (isa == Isa::AvxVnni) return avx_vnni;
  if (isa == Isa::Avx512) return kAvx512Path;
  if (isa == Isa::Avx512Vnni) return avx512_vnni;
  if (isa == Isa::Amx) return amx;
#elif defined(__aarch64__)
  static const VectorPath neon_dot = with_int8_product(kNeonPath, kNeonDotProduct);
  static const VectorPath neon_i8mm = with_int8_product(kNeonPath, kNeonI8mmProduct);
  if (isa == Isa::Neon) return kNeonPath;
  if (isa == Isa::NeonDot) return neon_dot;
  if (isa == Isa::NeonI8mm) return neon_i8mm;
#endif
  return kPortablePath;
}

const std::vector<Isa>& offered_isas() {
  // Kept, because kernels that must not allocate come through here.
  static const std::vector<Isa> offered = [] {
    std::vector<Isa> isas = detected_isas();
    // Most machines can test the AMX kernels only against a model, so they prove themselves where
    // they run.
    std::erase_if(isas, [](Isa isa) {
      return isa == Isa::Amx && !products_agree_with_portable(compiled_path(isa));
    });
    return isas;
  }();
  return offered;
}

}  // namespace

VectorPath with_int8_product(VectorPath base, const ProductKernels& product) {
  base.int8_product = product;
  base.wide_int8_product.multiply = product.multiply_wide;
  base.int16_product.multiply = product.multiply_int16;
  return base;
}

VectorPath with_int8_multiply(VectorPath base, MultiplyKernel multiply) {
  base.int8_product.multiply = multiply;
  base.int8_product.skips_words = false;
  return base;
}

VectorPath with_bfloat_product(VectorPath base, const BFloatKernels& product) {
  base.bfloat_product = product;
  return base;
}

std::vector<Isa> supported_isas() { return offered_isas(); }

const VectorPath& vector_path(const Target& target) {
  if (target.path != nullptr) return *target.path;
  const std::vector<Isa>& offered = offered_isas();
  if (std::ranges::find(offered, target.isa) == offered.end()) require_supported(target.isa);
  return compiled_path(target.isa);
}

}  // namespace assay
