// A workspace holds results, but only names the models, samples and traces that they came from.
// This finds those names, so that they can follow a folder that has moved.
#pragma once

#include <QJsonObject>
#include <filesystem>
#include <functional>
#include <string>

#include "gui/workspace/workspace.h"

namespace assay::gui {

/// May change the path. `isInput` is false for a file that nothing needs, such as a trial's own
/// result. Returns whether the file is there.
using PathVisitor = std::function<bool(std::string& path, bool isInput)>;

/// Those of the views' files and states, and of the open model. Any that is not there is taken out.
void visitPaths(Workspace::Work& work, const PathVisitor& visit);

/// Those of a stored result, which must be intact. It keeps them all, as its record.
void visitPaths(Json& result, const PathVisitor& visit);

/// Takes out what would let a stranger's workspace run a command or choose a file to write, and
/// any option that the study lacks.
ViewState harmlessPartOf(ViewState state);

/// For each file that a workspace names, the way to it from the workspace's own folder.
class RelativePaths {
 public:
  explicit RelativePaths(const std::filesystem::path& workspace, QJsonObject ways = {});

  /// A file in an unrelated place has no way, and is later looked for only where it is now.
  void add(const std::string& path);
  const QJsonObject& ways() const { return ways_; }

  /// Where the way leads, if the file is there, and else where it was.
  std::string locate(const std::string& path) const;

 private:
  std::filesystem::path folder_;
  QJsonObject ways_;
};

}  // namespace assay::gui
