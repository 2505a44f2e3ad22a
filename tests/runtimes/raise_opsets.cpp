// raise_opsets FOLDER MODEL...: exports each model that Assay can run, as FOLDER/INDEX-OPSET.onnx,
// at each opset that a plan may raise it to.

#include "assay/onnx/export.h"
#include "assay/onnx/import.h"
#include "engine/formats/file.h"
#include "engine/ops/registry.h"

int main(int argc, char** argv) {
  using namespace assay;
  for (int index = 2; index < argc; ++index) {
    Graph graph;
    try {
      graph = import_onnx(argv[index]);
      require_runnable(graph);
    } catch (const InputError&) {
      continue;
    }
    for (const int opset : {0, 13, 21}) {
      write_file(fmt::format("{}/{}-{}.onnx", argv[1], index - 2, opset),
                 encode_onnx(graph, {}, {.least_opset = opset}));
    }
  }
}
