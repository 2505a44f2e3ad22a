#pragma once

#include <QTabWidget>
#include <functional>
#include <memory>
#include <vector>

#include "gui/workspace/workspace_file.h"

namespace assay::gui {

/// A tab for each study's view. It passes the open model and the selected node from one view to the
/// others, and turns them all into a workspace and back.
class StudyTabs : public QTabWidget {
  Q_OBJECT

 public:
  using Restored = std::function<void(const QStringList& problems)>;

  /// `jobs` must outlive it.
  explicit StudyTabs(JobRunner& jobs);

  /// The list lasts, but restore() may put new views in it.
  const std::vector<StudyView*>& views() const { return views_; }
  /// Null if there is none.
  StudyView* viewNamed(const QString& name) const;

  /// With no report.
  Workspace::Work work() const;

  /// Makes the views show the workspace and nothing else. It takes many turns of the event loop,
  /// so that none is long.
  void restore(const std::shared_ptr<const UnpackedWorkspace>& unpacked, const Restored& done);
  bool isRestoring() const { return restoring_; }

 signals:
  /// `view` has taken the place of one that was deleted.
  void viewReplaced(assay::gui::StudyView* view);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void makeView(size_t index);
  void shareModel(const StudyView* source, const OpenModel& model);
  void shareSelection(const StudyView* source, std::optional<NodeId> node);
  void restoreFrom(size_t index, const std::shared_ptr<const UnpackedWorkspace>& unpacked,
                   const QStringList& problems, const Restored& done);
  void finishRestoring(const Workspace::Work& work, QStringList problems, const Restored& done);

  JobRunner& jobs_;
  std::vector<StudyView*> views_;
  OpenModel model_;
  bool used_ = false;  ///< Some view may no longer be as it was made.
  bool restoring_ = false;
};

}  // namespace assay::gui
