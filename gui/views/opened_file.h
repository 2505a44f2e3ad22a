#pragma once

#include <QString>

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
  QString study;       ///< Of a saved result. Empty for any other file.
};

}  // namespace assay::gui
