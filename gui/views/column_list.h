#pragma once

#include <QStringList>
#include <string>
#include <vector>

namespace assay::gui {

/// The names in a list of a table's columns, as it is typed or saved: "height, width".
inline std::vector<std::string> columnList(const QString& text) {
  std::vector<std::string> names;
  for (const QString& name : text.split(',')) {
    if (!name.trimmed().isEmpty()) names.push_back(name.trimmed().toStdString());
  }
  return names;
}

}  // namespace assay::gui
