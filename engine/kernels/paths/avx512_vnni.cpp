#include "engine/kernels/paths/avx512_vnni_primitives.h"
// The primitives come first.
#include "engine/kernels/micro/vnni_table.h"
#include "engine/kernels/paths/paths.h"

constinit const assay::ProductKernels assay::kAvx512VnniProduct = kVnniTable;
