#include "gui/workspace/workspace_file.h"

#include <QDir>
#include <array>

#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "experiments/studies/result_paths.h"
#include "gui/figures/figure_text.h"
#include "gui/workspace/manifest.h"
#include "gui/workspace/named_files.h"
#include "gui/workspace/zip_archive.h"

namespace assay::gui {
namespace {

constexpr auto kManifestEntry = "workspace.json";
constexpr uint64_t kMostManifestBytes = uint64_t{16} << 20;
constexpr uint64_t kMostResultBytes = uint64_t{1} << 30;

std::unique_ptr<QTemporaryDir> newScratchFolder(const QString& pattern) {
  auto folder = std::make_unique<QTemporaryDir>(pattern);
  if (!folder->isValid())
    refuse("no temporary folder can be made: {}", folder->errorString().toStdString());
  return folder;
}

// The draft is beside the workspace, as write_file()'s is: that disk is known to be writable.
std::string npzOf(const NamedTensors& arrays, const std::filesystem::path& workspace) {
  const auto draft =
      newScratchFolder(toText((absolute(workspace).parent_path() / ".assay-XXXXXX.tmp").string()));
  const std::filesystem::path file = toPath(draft->filePath("arrays.npz"));
  write_npz(file, arrays);
  return read_output_file(file);
}

/// Stores the result in `entry`, with its arrays and with its paths moved, as `file`.
OpenedFile unpackResult(ZipReader& archive, const std::string& entry,
                        const std::filesystem::path& file, const PathVisitor& relocate) {
  const std::optional<std::string> text = archive.read(entry, kMostResultBytes);
  if (!text) refuse("it lacks {}", entry);
  write_file(file, *text);
  if (const auto arrays = archive.read(arrays_path(entry), kMaxFileBytes))
    write_file(arrays_path(file), *arrays);

  StoredResult stored;
  std::string study;
  try {
    stored = load_stored_result(file);
    study = open_result(stored).study();
  } catch (const InputError& error) {
    refuse("{}: {}", entry, without_prefixes(error.what(), std::array{file.string() + ": "}));
  }
  bool moved = false;
  visitPaths(stored.json, [&](std::string& path, bool isInput) {
    const std::string before = path;
    const bool found = relocate(path, isInput);
    moved = moved || path != before;
    return found;
  });
  unlist_input(file);
  if (moved) write_file(file, format_result(stored.json));
  return {.path = toText(file.string()), .extension = ".json", .study = toText(study)};
}

UnpackedWorkspace unpack(const std::filesystem::path& path, const Monitor& monitor) {
  ZipReader archive(path);
  const std::optional<std::string> text = archive.read(kManifestEntry, kMostManifestBytes);
  if (!text) refuse("this is not a workspace that Assay saved: it has no {}", kManifestEntry);
  const Manifest manifest = parseManifest(*text);

  UnpackedWorkspace unpacked{.workspace = manifest.workspace,
                             .folder = newScratchFolder(QDir::tempPath() + "/assay-XXXXXX")};
  const RelativePaths paths(path, manifest.relativePaths);
  const PathVisitor relocate = [&](std::string& file, bool isInput) {
    file = paths.locate(file);
    std::error_code unreadable;
    const bool found = std::filesystem::exists(file, unreadable);
    if (!found && isInput) unpacked.missing << toText(file);
    return found;
  };
  std::vector<ViewRecord>& views = unpacked.workspace.work.views;
  for (ViewRecord& view : views) view.state = harmlessPartOf(view.state);
  visitPaths(unpacked.workspace.work, relocate);
  for (size_t i = 0; i < views.size(); ++i) {
    monitor.report("Unpacking", static_cast<double>(i) / static_cast<double>(views.size()));
    std::vector<OpenedFile>& files = unpacked.files[views[i].name];
    if (const auto entry = manifest.results.find(views[i].name); entry != manifest.results.end()) {
      const QString file = unpacked.folder->filePath(QString("%1.json").arg(i));
      files.push_back(unpackResult(archive, entry->second.toStdString(), toPath(file), relocate));
      continue;
    }
    for (const QString& file : views[i].files) {
      try {
        files.push_back(OpenedFile::probe(file));
      } catch (const InputError&) {
        unpacked.missing << file;  // One that cannot be read is no reason to lose the rest.
      }
    }
  }
  unpacked.missing.removeDuplicates();
  return unpacked;
}

}  // namespace

bool isWorkspacePath(const QString& path) {
  return path.endsWith(kWorkspaceExtension, Qt::CaseInsensitive);
}

void writeWorkspace(const std::filesystem::path& path, const Workspace& workspace,
                    const Monitor& monitor) {
  require_room_for(path);
  RelativePaths paths(path);
  const PathVisitor note = [&](const std::string& file, bool /*isInput*/) {
    paths.add(file);
    return true;
  };
  Manifest manifest{workspace};
  std::vector<ViewRecord>& views = manifest.workspace.work.views;
  std::vector<ZipEntry> entries;
  for (size_t i = 0; i < views.size(); ++i) {
    monitor.report("Packing", static_cast<double>(i) / static_cast<double>(views.size()));
    views[i].state = harmlessPartOf(views[i].state);
    if (!views[i].result) continue;
    StoredResult stored = views[i].result->stored();
    visitPaths(stored.json, note);
    const std::string entry = fmt::format("results/{}-{}.json", i + 1, views[i].result->study());
    manifest.results[views[i].name] = toText(entry);
    entries.push_back({entry, format_result(stored.json)});
    if (!stored.arrays.empty())
      entries.push_back({arrays_path(entry), npzOf(stored.arrays, path), false});
  }
  visitPaths(manifest.workspace.work, note);
  manifest.relativePaths = paths.ways();
  entries.insert(entries.begin(), {kManifestEntry, textOf(manifest)});
  const std::string bytes = zipOf(entries);
  monitor.check();
  write_file(path, bytes);
}

UnpackedWorkspace readWorkspace(const std::filesystem::path& path, const Monitor& monitor) {
  return located_at(path.string(), [&] { return unpack(path, monitor); });
}

}  // namespace assay::gui
