#include "engine/onnx/dialects/dialect.h"
#include "experiments/studies/compare/compare_study.h"
#include "experiments/studies/phase_speeds.h"
#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/runnable_model.h"

namespace assay {

void fields(OptionList& list, CompareOptions& options) {
  list.input("model", options.model, "MODEL.onnx", "The original").positional();
  list.input("other", options.other, "OTHER.onnx", "What any tool has made of it").positional();
  add_samples_option(list, options.samples).required();
  list.add("max-loss", options.max_loss, "Exit with status 1 if the loss is greater");
  list.add("metric", options.metric, "What the loss is; auto takes the error in what varies")
      .recorded();
  RuntimeOptions& runtime = options.runtime;
  list.add(
          "runtime", "Where both are run and timed",
          [&runtime](const std::string& name) { runtime.name = dialect_of(name).runtime; },
          [&runtime] { return Words{runtime.name}; })
      .one_of(names_in(dialects(), &Dialect::runtime))
      .recorded();
  add_worker_options(list, runtime);
  fields(list, options.images);
  fields(list, options.sequences);
}

void fields(Fields& f, CompareResult& result) {
  header_fields(f, "compare", result.provenance);
  f.add("runtime", result.runtime, "Where the losses and times were measured", Required,
        runtime_fields);
  f.add("samples", result.samples, "How many there were");
  f.add("loss", result.loss, "Of the worst output", NullIsInfinite);
  f.add("exact_loss", result.exact_loss, "The same in Assay's engine, whose sums never saturate",
        NullIsInfinite);
  f.add("max_loss", result.max_loss, "As `--max-loss` has it");
  f.add("outputs", result.outputs, "In the original's order", Required,
        [](Fields& g, ComparedOutput& output) {
          g.add("name", output.name, "As in the original");
          g.add("loss", output.loss, "Of the whole or of its worst part", NullIsInfinite);
          g.add("judged_by", output.judged_by, "What its loss is");
        });
  f.add("layers", result.layers, "The tensors that both models have, worst first", Required,
        [](Fields& g, ComparedLayer& layer) {
          g.add("id", layer.id, "Of the original's node that answers for it");
          g.add("name", layer.name, "That node's name");
          g.add("op", layer.op, "Its operator");
          g.add("tensor", layer.tensor, "The tensor's name in the original");
          g.add("place", layer.place, "In the order in which these are made, from 0");
          g.add("own_loss", layer.own_loss,
                "Its relative L2 error, from the original's inputs to it", NullIsInfinite);
          g.add("accumulated_loss", layer.accumulated_loss, "The same from the model's inputs",
                NullIsInfinite);
        });
  f.add("speedup", result.speedup, "The original's time over the other's");
  f.add("speedup_noise", result.speedup_noise, "Its standard error");
  f.add("original_ms", result.original_ms, "The median time of a run");
  f.add("other_ms", result.other_ms, "The same for the other");
  phase_fields(f, result.phases);
  f.add("kernels", result.kernels, "The other's, by kind, costliest first", Required,
        [](Fields& g, KernelKind& kind) {
          g.add("kernel", kind.kernel, "In the runtime's words");
          g.add("count", kind.count, "How many there are");
          g.add("share", kind.share, "Of all kernels' time, from 0 to 1");
          g.add("converts", kind.converts, "Whether they only change a type or layout");
        });
  f.add("unfused", result.unfused,
        "The other's layers that are dequantised, and then run in floats");
  f.add("notes", result.notes, "Sentences on how the samples were prepared");
}

}  // namespace assay
