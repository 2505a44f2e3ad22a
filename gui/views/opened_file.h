#pragma once

#include <QString>
#include <QStringList>
#include <vector>

namespace assay::gui {

/// Enough about a file to tell which view it belongs to.
struct OpenedFile {
  /// Reads the disk, so call it in a job. Throws InputError if the file is missing, or is a
  /// .json file that holds no result.
  static OpenedFile probe(const QString& path);

  QString path;
  QString extension;  ///< In lower case, with its dot. Empty for a folder.
  bool folder = false;
  bool layerList = false;  ///< A CSV with the columns of a list of convolutions.
  bool trace = false;  ///< A CSV with a header over a few columns of sizes. Others are matrices.
  QString study;       ///< Of a saved result, or "run" for an experiment's folder. Else empty.

  bool isFolderOfInputs() const { return folder && study.isEmpty(); }
};

QStringList pathsOf(const std::vector<OpenedFile>& files);

}  // namespace assay::gui
