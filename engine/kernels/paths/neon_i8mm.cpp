#include "engine/kernels/paths/neon_i8mm_primitives.h"
// The primitives come first.
#include "engine/kernels/micro/vnni_table.h"
#include "engine/kernels/paths/paths.h"

constinit const assay::ProductKernels assay::kNeonI8mmProduct = kVnniTable;
