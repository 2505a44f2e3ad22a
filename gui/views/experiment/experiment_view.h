#pragma once

#include <QTemporaryDir>
#include <memory>

#include "gui/jobs/jobs.h"
#include "gui/views/dialogs.h"
#include "gui/views/experiment/experiment_board.h"
#include "gui/views/study_view.h"

namespace assay::gui {

/// Opens an experiment file, runs the trials that its folder lacks, and compares them. Opening a
/// file runs nothing, since it may name commands.
class ExperimentView : public StudyView {
 public:
  explicit ExperimentView(JobRunner& jobs);

  StudyInfo info() const override;
  bool canOpen(const OpenedFile& file) const override;
  void open(const std::vector<OpenedFile>& files) override;
  ViewState state() const override;
  void restoreState(const ViewState& state) override;

 private:
  void openExample();
  /// Shows what the folder has of the experiment. With no folder, one beside the file is used.
  void survey(const QString& file, QString folder = {});
  void openResults(const std::vector<OpenedFile>& files);
  void run() override;
  void settle(const ExperimentScene::Pointer& scene);

  FileButton* file_ = new FileButton("Choose a file…");
  FileButton* folder_ = new FileButton("Choose a folder…");

  ExperimentBoard* board_ = new ExperimentBoard;
  std::shared_ptr<QTemporaryDir> example_;  ///< A run shares it, since a run may outlive the view.
};

}  // namespace assay::gui
