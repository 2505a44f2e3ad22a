#include "gui/views/cache/cache_inputs.h"

#include "experiments/studies/cache/cache_file.h"
#include "experiments/studies/runnable_model.h"
#include "gui/figures/figure_text.h"
#include "gui/views/column_list.h"
#include "gui/views/settings_form.h"

namespace assay::gui {
namespace {

TraceFile readTraceFile(const QString& path, const QString& axes = {}) {
  const Trace trace = read_trace(toPath(path), columnList(axes));
  return {path, trace.columns, trace.requests(), axes};
}

ModelFile readModelFile(const QString& path) {
  Provenance unused;
  const Graph graph = load_runnable_model(toPath(path), unused);
  return {path, located_at(path.toStdString(), [&] { return open_dimensions(graph); })};
}

template <class File, class Read>
std::optional<File> readIfPossible(const Provenance& provenance, std::string_view role,
                                   const Read& read) {
  for (const InputFile& input : provenance.inputs) {
    // It may have come from another machine, and name anything.
    std::error_code missing;
    if (input.role != role || !std::filesystem::is_regular_file(input.path, missing)) continue;
    try {
      return read(toText(input.path));
    } catch (const InputError&) {
      return std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace

CacheInputs CacheInputs::read(const QString& trace, const QString& model, const QString& result) {
  CacheInputs inputs;
  if (!result.isEmpty()) {
    inputs.result = std::make_shared<const CacheResult>(load_cache_result(toPath(result)));
    const QString axes = savedFlag(inputs.result->provenance.options, "axes");
    inputs.trace =
        readIfPossible<TraceFile>(inputs.result->provenance, "trace",
                                  [&](const QString& path) { return readTraceFile(path, axes); });
    inputs.model = readIfPossible<ModelFile>(inputs.result->provenance, "model", readModelFile);
  }
  if (!trace.isEmpty()) inputs.trace = readTraceFile(trace);
  if (!model.isEmpty()) inputs.model = readModelFile(model);
  return inputs;
}

}  // namespace assay::gui
