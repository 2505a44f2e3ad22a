#include "tests/engine/kernels/emulated/intrinsics.h"
// Then the path's own source, primitives first.
#include "engine/kernels/paths/avx512_vnni_primitives.h"
// Then the micro-kernels over them.
#include "engine/kernels/micro/vnni_table.h"
#include "tests/engine/kernels/emulated/tables.h"

constinit const assay::ProductKernels assay::test::kEmulatedAvx512VnniProduct = assay::kVnniTable;
