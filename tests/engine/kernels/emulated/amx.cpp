#include "tests/engine/kernels/emulated/intrinsics.h"
// Then the path's primitives, with a model in place of the tile instructions.
#include "engine/kernels/paths/avx512_primitives.h"
#include "tests/engine/kernels/emulated/tile_unit.h"

namespace assay {
namespace {

test::TileUnit& tiles() { return test::TileUnit::of_this_thread(); }

void load_tile_config(const void* config) { tiles().load_config(config); }

void store_tile_config(void* config) {
  std::memcpy(config, tiles().config().data(), tiles().config().size());
}

template <int Tile>
void load_tile(const void* source, int64_t stride) {
  tiles().load(Tile, source, stride);
}

template <int Tile>
void store_tile(void* target, int64_t stride) {
  tiles().store(Tile, target, stride);
}

template <int Sums, int Integers, int Weights>
void add_tile_product() {
  tiles().add_product(Sums, Integers, Weights);
}

template <int Sums, int Inputs, int Weights>
void add_bfloat_tile_product() {
  tiles().add_bfloat_product(Sums, Inputs, Weights);
}

}  // namespace
}  // namespace assay

// Then the micro-kernel over them.
#include "engine/kernels/micro/amx_product.h"
#include "tests/engine/kernels/emulated/tables.h"

constinit const assay::MultiplyKernel assay::test::kEmulatedAmxMultiply =
    assay::multiply_in_tiles<assay::TileFactors::Bytes, kEmulatedAvx512VnniProduct>;
constinit const assay::MultiplyKernel assay::test::kEmulatedAmxBFloatMultiply =
    assay::multiply_in_tiles<assay::TileFactors::BFloats, kEmulatedAvx512BFloatProduct>;
