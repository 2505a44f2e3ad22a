#include "gui/views/samples/prepared_samples.h"

#include <QDateTime>
#include <QDirIterator>
#include <QRegularExpression>
#include <QTemporaryDir>

#include "assay/formats/file.h"
#include "assay/formats/npy.h"
#include "assay/tuning/tuning_store.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

namespace fs = std::filesystem;

constexpr qint64 kOldestDraftSeconds = 86'400;  // No window is still writing one this old.

/// Returns a hash of what it has written.
std::string writeCopy(const SampleSource& source, const SamplesChoice& choice,
                      const fs::path& folder, const Monitor& monitor) {
  std::string hash = folder.filename().string();
  for (const auto& [input, array] : choice.arrays) hash += fmt::format(" {}={}", input, array);
  for (size_t index = 0; index < source.files.size(); ++index) {
    monitor.report("Preparing",
                   static_cast<double>(index) / static_cast<double>(source.files.size()));
    const fs::path& file = source.files[index];
    const std::string bytes = read_file(file);
    hash =
        content_hash(fmt::format("{} {} {}", hash, file.filename().string(), content_hash(bytes)));
    fs::path copy = folder / file.filename();
    // "a.npy" and "a.npz" must not become one file.
    if (extension_of(file) != ".npz") copy.concat(".npz");
    const NamedTensors arrays = source.arraysIn(file);
    write_npz(copy, located_at(file.string(), [&] { return choice.renamed(arrays); }));
  }
  return hash.substr(hash.find(':') + 1);
}

uintmax_t bytesUnder(const QString& folder) {
  uintmax_t bytes = 0;
  for (QDirIterator files(folder, QDir::Files, QDirIterator::Subdirectories); files.hasNext();) {
    bytes += files.nextFileInfo().size();
  }
  return bytes;
}

/// Touches only folders that have the names of copies and drafts.
void deleteOldCopies(const QDir& home, const QString& newest, uintmax_t mostBytes) {
  static const QRegularExpression copyName("^[0-9a-f]{32}$");
  static const QRegularExpression draftName("^draft[A-Za-z]{6}$");
  uintmax_t bytes = bytesUnder(home.filePath(newest));
  for (const QFileInfo& entry : home.entryInfoList(QDir::Dirs | QDir::NoSymLinks, QDir::Time)) {
    bool stale = draftName.match(entry.fileName()).hasMatch() &&
                 entry.lastModified().secsTo(QDateTime::currentDateTime()) > kOldestDraftSeconds;
    if (entry.fileName() != newest && copyName.match(entry.fileName()).hasMatch()) {
      bytes += bytesUnder(entry.filePath());
      stale = bytes > mostBytes;
    }
    if (stale) QDir(entry.filePath()).removeRecursively();
  }
}

}  // namespace

QString prepareSamples(const SampleSource& source, const SamplesChoice& choice,
                       const Monitor& monitor, uintmax_t mostBytes) {
  if (choice.arrays.empty()) return {};
  if (default_tuning_file().empty()) refuse("there is no cache folder: set ASSAY_CACHE_DIR");
  const fs::path home = absolute(default_tuning_file()).parent_path() / "samples";
  create_directories(home);
  // The copy gets its name, a hash of what it holds, only once it is whole.
  const QTemporaryDir draft(toText((home / "draft").string()));
  if (!draft.isValid()) refuse("{}: {}", home.string(), draft.errorString().toStdString());
  const fs::path name =
      toPath(QFileInfo(QDir::cleanPath(choice.path)).completeBaseName() + "-prepared");
  const fs::path folder = toPath(draft.path()) / name;
  create_directory(folder);
  const std::string hash = writeCopy(source, choice, folder, monitor);

  const fs::path whole = home / hash / name;
  create_directories(whole.parent_path());
  if (!exists(whole)) rename(folder, whole);
  last_write_time(whole.parent_path(), fs::file_time_type::clock::now());
  deleteOldCopies(toText(home.string()), toText(hash), mostBytes);
  return toText(whole.string());
}

}  // namespace assay::gui
