#include "gui/views/opened_file.h"

#include <QFileInfo>
#include <nlohmann/json.hpp>

#include "assay/core/error.h"
#include "assay/formats/file.h"
#include "experiments/studies/result_file.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {

OpenedFile OpenedFile::probe(const QString& path) {
  const QFileInfo info(path);
  if (!info.exists()) refuse("{}: no such file or folder", path.toStdString());
  OpenedFile file;
  file.path = info.absoluteFilePath();
  file.folder = info.isDir();
  if (!file.folder) file.extension = toText(extension_of(toPath(path)));
  if (file.extension == ".json") {
    file.study = toText(load_result(toPath(path)).at("study").get<std::string>());
  }
  return file;
}

}  // namespace assay::gui
