// Each window keeps a copy of its workspace in a folder of its own, which it locks, and removes as
// it closes. So a copy whose lock can be taken was left by a crash.
#pragma once

#include <QDateTime>
#include <QLockFile>
#include <QObject>
#include <atomic>
#include <functional>
#include <memory>

#include "gui/jobs/jobs.h"
#include "gui/workspace/workspace.h"

namespace assay::gui {

/// One window's folder, and the lock on it.
class RecoveryCopy {
 public:
  /// Touches no file.
  explicit RecoveryCopy(const QString& folder);
  RecoveryCopy(const RecoveryCopy&) = delete;
  RecoveryCopy& operator=(const RecoveryCopy&) = delete;
  ~RecoveryCopy();

  /// False if a window that is still running has it.
  bool lock();
  /// Has the folder removed with this object. Otherwise it stays, to be offered again.
  void discard() { discarded_ = true; }

  const QString& folder() const { return folder_; }
  QString file() const { return folder_ + "/workspace.assay"; }

 private:
  QString folder_;
  QLockFile lock_;
  std::atomic<bool> discarded_ = false;
};

/// Writes a window's copy, and finds those of windows that crashed.
class Recovery : public QObject {
  Q_OBJECT

 public:
  using Copy = std::shared_ptr<RecoveryCopy>;

  /// Where the program keeps them.
  static QString usualFolder();

  Recovery(QString folder, QObject* parent);

  /// Looks in a job, and calls `found` with the newest, locked, if there is any.
  void findAbandoned(const std::function<void(const Copy&, const QDateTime& written)>& found);

  /// What the copy holds, or is being made to. Empty if there is no copy.
  const std::optional<Workspace>& kept() const { return kept_; }
  /// Writes it in a job. While the last is still being written, it does nothing.
  void keep(const Workspace& workspace);
  /// Removes the copy, since there is nothing to recover.
  void drop();
  /// Goes on in an abandoned copy, so that at no moment is there none.
  void adopt(const Copy& copy);

 signals:
  void failed(const QString& cause);

 private:
  QString folder_;
  Copy own_;
  std::optional<Workspace> kept_;
  JobRunner jobs_;  ///< Its own, so that the window can tell when its studies are idle.
  JobSlot writing_{jobs_};
  JobSlot finding_{jobs_};
};

}  // namespace assay::gui
