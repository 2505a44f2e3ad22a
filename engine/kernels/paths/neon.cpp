#include "engine/kernels/paths/neon_primitives.h"
// The primitives come first.
#include "engine/kernels/micro/path_table.h"
#include "engine/kernels/paths/paths.h"

constinit const assay::VectorPath assay::kNeonPath = kPathTable;
