// workspace.json, which docs/formats.md describes.
#pragma once

#include <QJsonObject>
#include <map>
#include <string>

#include "gui/workspace/workspace.h"

namespace assay::gui {

struct Manifest {
  Workspace workspace{};                 ///< Its views' results are not part of it.
  std::map<QString, QString> results{};  ///< By view: the archive's entry that holds its result.
  QJsonObject relativePaths{};
};

std::string textOf(const Manifest& manifest);

/// Throws InputError for text that is no manifest, or is a newer Assay's.
Manifest parseManifest(const std::string& text);

}  // namespace assay::gui
