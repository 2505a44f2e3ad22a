#include "gui/workspace/recovery.h"

#include <QDir>
#include <QStandardPaths>
#include <QUuid>

#include "gui/figures/figure_text.h"
#include "gui/workspace/workspace_file.h"

namespace assay::gui {
namespace {

constexpr int kRetryCopyMs = 30'000;  // A full disk may get room again.

// Others may not read it, since it holds the user's results and pictures of their samples.
void makePrivateFolder(const QString& folder) {
  QDir().mkpath(folder);
  QFile::setPermissions(folder, QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
}

std::pair<Recovery::Copy, QDateTime> newestAbandonedIn(const QString& folder) {
  const auto folders = QDir::Dirs | QDir::NoDotAndDotDot | QDir::NoSymLinks;
  for (const QFileInfo& entry : QDir(folder).entryInfoList(folders, QDir::Time)) {
    if (QUuid::fromString(entry.fileName()).isNull()) continue;  // Assay did not make it.
    const auto copy = std::make_shared<RecoveryCopy>(entry.filePath());
    if (!copy->lock()) continue;
    const QFileInfo file(copy->file());
    if (file.exists()) return {copy, file.lastModified()};
    copy->discard();  // The crash came before the first copy was whole.
  }
  return {};
}

}  // namespace

// The lock is beside the folder, so that it can be taken before the folder is there to be found.
RecoveryCopy::RecoveryCopy(const QString& folder) : folder_(folder), lock_(folder + ".lock") {
  lock_.setStaleLockTime(0);  // A lock is stale when its process has gone, and never by its age.
}

RecoveryCopy::~RecoveryCopy() {
  if (!discarded_ || !lock_.isLocked()) return;
  QDir(folder_).removeRecursively();
  lock_.unlock();
  QDir().rmdir(QFileInfo(folder_).path());  // It stays if another window has a copy there.
}

bool RecoveryCopy::lock() { return lock_.isLocked() || lock_.tryLock(); }

QString Recovery::usualFolder() {
  return QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/assay-recovery";
}

Recovery::Recovery(QString folder, QObject* parent) : QObject(parent), folder_(std::move(folder)) {
  connect(&writing_, &JobSlot::failed, this, [this](const QString& cause) {
    QTimer::singleShot(kRetryCopyMs, this, [this] { kept_.reset(); });
    failed(cause);
  });
}

void Recovery::findAbandoned(const std::function<void(const Copy&, const QDateTime&)>& found) {
  finding_.start([folder = folder_] { return newestAbandonedIn(folder); },
                 [found](const std::pair<Copy, QDateTime>& newest) {
                   if (newest.first) found(newest.first, newest.second);
                 });
}

void Recovery::keep(const Workspace& workspace) {
  if (writing_.busy()) return;
  if (!own_) {
    adopt(std::make_shared<RecoveryCopy>(folder_ + '/' +
                                         QUuid::createUuid().toString(QUuid::WithoutBraces)));
  }
  kept_ = workspace;
  writing_.start(
      JobKind::Plain,
      [copy = own_, workspace, folder = folder_](JobLink& link) {
        makePrivateFolder(folder);
        if (!copy->lock()) refuse("{}: cannot be written", folder.toStdString());
        makePrivateFolder(copy->folder());
        writeWorkspace(toPath(copy->file()), workspace, link.monitor());
        return true;
      },
      [](bool /*written*/) {});
}

// A job that is still writing has a share in the copy, which then goes when the job ends.
void Recovery::drop() {
  writing_.cancel();
  own_.reset();
  kept_.reset();
}

void Recovery::adopt(const Copy& copy) {
  drop();
  own_ = copy;
  own_->discard();
}

}  // namespace assay::gui
