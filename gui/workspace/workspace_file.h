// A workspace file is a zip archive of a manifest, and of each view's result as `--save` writes it.
#pragma once

#include <QTemporaryDir>
#include <filesystem>
#include <map>
#include <memory>

#include "gui/workspace/workspace.h"

namespace assay::gui {

inline constexpr auto kWorkspaceExtension = ".assay";

bool isWorkspacePath(const QString& path);

/// Replaces the file in one step. Call it in a job. Throws InputError and Cancelled.
void writeWorkspace(const std::filesystem::path& path, const Workspace& workspace,
                    const Monitor& monitor = {});

/// A workspace that is ready for the views to open.
struct UnpackedWorkspace {
  Workspace workspace{};  ///< Its records have no results: those are among `files`.
  /// By view: its result, as a file in `folder`, or else its inputs.
  std::map<QString, std::vector<OpenedFile>> files{};
  QStringList missing{};  ///< Inputs that are neither where they were, nor where they would be now.
  std::unique_ptr<QTemporaryDir> folder{};
};

/// Checks all of it, so that a damaged file fails here and not half way through the views. It
/// writes only in its own temporary folder, and runs nothing. Call it in a job. Throws Cancelled,
/// or an InputError that names the file.
UnpackedWorkspace readWorkspace(const std::filesystem::path& path, const Monitor& monitor = {});

}  // namespace assay::gui
