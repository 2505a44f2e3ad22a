#include "engine/kernels/paths/avx2_primitives.h"
// The primitives come first.
#include "engine/kernels/micro/path_table.h"
#include "engine/kernels/paths/paths.h"

constinit const assay::VectorPath assay::kAvx2Path = kPathTable;
