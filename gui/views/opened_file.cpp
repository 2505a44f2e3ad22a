#include "gui/views/opened_file.h"

#include <QFileInfo>
#include <nlohmann/json.hpp>

#include "assay/core/error.h"
#include "assay/formats/file.h"
#include "assay/formats/matrix_file.h"
#include "assay/formats/trace.h"
#include "assay/tuning/layer_list.h"
#include "experiments/studies/experiment/trial_store.h"
#include "experiments/studies/result_file.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

constexpr size_t kMostTraceColumns = 8;  // More than a request's shape has axes.

bool readsAsLayerList(const QString& path) {
  QFile file(path);
  return file.open(QIODevice::ReadOnly) &&
         is_layer_list(file.read(kLayerHeaderBytes).toStdString());
}

bool readsAsTrace(const QString& path) {
  try {
    const Trace trace = read_trace(toPath(path));
    const bool headed = !trace.columns.front().starts_with("axis");  // The reader's own names.
    return headed && trace.columns.size() <= kMostTraceColumns;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

OpenedFile OpenedFile::probe(const QString& path) {
  const QFileInfo info(path);
  if (!info.exists()) refuse("{}: no such file or folder", path.toStdString());
  OpenedFile file;
  file.path = info.absoluteFilePath();
  file.folder = info.isDir();
  if (!file.folder) file.extension = toText(extension_of(toPath(path)));
  if (!file.folder && is_libsvm_file(toPath(path))) file.extension = ".libsvm";  // As "a9a" is.
  if (file.extension == ".csv" || file.extension == ".tsv") {
    file.layerList = readsAsLayerList(path);
    file.trace = !file.layerList && readsAsTrace(path);
  }
  if (file.folder && TrialStore(toPath(path)).has_manifest()) file.study = "run";
  if (file.extension == ".json") {
    file.study = toText(load_result(toPath(path)).at("study").get<std::string>());
  }
  return file;
}

QStringList pathsOf(const std::vector<OpenedFile>& files) {
  QStringList paths;
  for (const OpenedFile& file : files) paths << file.path;
  return paths;
}

}  // namespace assay::gui
