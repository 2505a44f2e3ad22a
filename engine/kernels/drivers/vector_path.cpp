#include "engine/kernels/drivers/vector_path.h"

#include <algorithm>

#include "engine/kernels/paths/paths.h"

namespace assay {

VectorPath with_int8_product(VectorPath base, const ProductKernels& product) {
  base.int8_product = product;
  return base;
}

const VectorPath& vector_path(const Target& target) {
  if (target.path != nullptr) return *target.path;
  // Kept, because kernels that must not allocate come through here.
  static const std::vector<Isa> supported = supported_isas();
  if (std::ranges::find(supported, target.isa) == supported.end()) require_supported(target.isa);
#if defined(__x86_64__)
  static const VectorPath avx_vnni = with_int8_product(kAvx2Path, kAvxVnniProduct);
  static const VectorPath avx512_vnni = with_int8_product(kAvx512Path, kAvx512VnniProduct);
  switch (target.isa) {
    case Isa::Avx2:
      return kAvx2Path;
    case Isa::AvxVnni:
      return avx_vnni;
    case Isa::Avx512:
      return kAvx512Path;
    case Isa::Avx512Vnni:
      return avx512_vnni;
    default:
      break;
  }
#elif defined(__aarch64__)
  static const VectorPath neon_dot = with_int8_product(kNeonPath, kNeonDotProduct);
  static const VectorPath neon_i8mm = with_int8_product(kNeonPath, kNeonI8mmProduct);
  switch (target.isa) {
    case Isa::Neon:
      return kNeonPath;
    case Isa::NeonDot:
      return neon_dot;
    case Isa::NeonI8mm:
      return neon_i8mm;
    default:
      break;
  }
#endif
  return kPortablePath;
}

}  // namespace assay
