// Runs an expression and reads a model, through the engine's public headers alone.

#include <assay/onnx/import.h>
#include <assay/precision/precision_selector.h>
#include <assay/skeleton/dynamic_skeleton.h>

int main(int argc, char** argv) {
  using namespace assay;
  if (argc != 2) return 2;
  UnboundedDynamicSkeleton doubled(0, [](std::span<const Layout> inputs) {
    SkeletonSlot a(inputs[0]);
    return (a * 2.0F).into_skeleton({a});
  });
  const float six = doubled.run({Tensor::from_scalar(3.0F, {4})})[0].data<float>()[0];
  const auto advice = AutomaticPrecisionSelector().analyze_graph(import_onnx(argv[1]));
  fmt::print("2 × 3 = {}, and the plan covers {} nodes\n", six, advice.size());
  return six == 6 && !advice.empty() ? 0 : 1;
}
