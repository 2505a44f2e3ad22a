#include <onnx/onnx_pb.h>

#include <algorithm>
#include <random>

#include "assay/onnx/import.h"
#include "assay/skeleton/samples.h"
#include "assay/skeleton/skeleton.h"
#include "engine/skeleton/input_layouts.h"
#include "tests/fuzz/onnx_mutator.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* bytes, size_t size, size_t most);

namespace {

using namespace assay;

// Beyond these a model is not wrong, only slow to run.
constexpr int64_t kMostRunBytes = 1 << 20;
constexpr int64_t kMostRunMacs = 10'000'000;

bool is_small(const GraphSummary& summary) {
  return std::ranges::all_of(summary.nodes, [](const NodeSummary& node) {
    return node.macs.value_or(0) < kMostRunMacs &&
           std::ranges::all_of(
               node.output_shapes,
               [](const std::optional<Shape>& shape) {
                 return !shape || Layout(DType::UInt8, *shape).size() < kMostRunBytes;
               });
  });
}

void exercise(std::string_view bytes) {
  const Graph graph = decode_onnx(bytes);
  const AssumedLayouts assumed = assume_layouts(graph, {});
  const GraphSummary summary = summarize(graph, assumed);
  const std::vector<Layout> layouts = assumed.require_all();
  const Skeleton skeleton(graph, layouts, {{best_isa(), 1}});
  const auto fits = [](const Layout& layout) { return layout.bytes() < kMostRunBytes; };
  if (is_small(summary) && skeleton.bytes() < kMostRunBytes && std::ranges::all_of(layouts, fits)) {
    skeleton.run(synthetic_samples(layouts, 1, 1).items[0].inputs());
  }
  stored_weights(graph);
}

}  // namespace

// A model is refused with an InputError, or else is summarised, compiled and, if small, run.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  try {
    exercise({reinterpret_cast<const char*>(bytes), size});
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}

// Most changes to bytes would only break the protobuf, so most changes are to its fields.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* bytes, size_t size, size_t most, unsigned seed) {
  onnx::ModelProto model;
  if (seed % 8 == 0 || !model.ParseFromArray(bytes, static_cast<int>(size))) {
    return LLVMFuzzerMutate(bytes, size, most);
  }
  test::OnnxMutator(seed).mutate(model);
  const std::string changed = model.SerializeAsString();
  if (changed.size() > most) return size;
  std::ranges::copy(changed, bytes);
  return changed.size();
}
