#include "assay/kernels/paths/avx2_primitives.h"
// The primitives come first.
#include "assay/kernels/micro/path_table.h"

constinit const assay::VectorPath assay::kAvx2Path = kPathTable;
