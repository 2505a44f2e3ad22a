#pragma once

#include <QStackedWidget>

#include "gui/views/optimize/optimize_board.h"
#include "gui/views/optimize/optimize_controls.h"
#include "gui/views/optimize/stream_controls.h"
#include "gui/views/optimize/tensor_board.h"
#include "gui/views/played_view.h"

namespace assay::gui {

/// The optimize study: a stream is drawn and steered as it runs, and can be replayed afterwards.
/// It also shows a saved analysis of tensors.
class OptimizeView : public PlayedView<OptimizeBoard, StreamMoment> {
 public:
  explicit OptimizeView(JobRunner& jobs);

  StudyInfo info() const override;
  bool canOpen(const OpenedFile& file) const override;
  /// A matrix or a folder is run at once, and so is the default stream if there is no file.
  void open(const std::vector<OpenedFile>& files) override;
  /// Makes the model's layers the source of the next run.
  void takeModel(const OpenModel& model) override;
  /// Shows that layer's problem: now, or once a run on the open model has given it.
  void selectNode(std::optional<NodeId> node) override;
  ViewState state() const override;
  void restoreState(const ViewState& state) override;

 private:
  void run() override;
  void rest() override;
  std::pair<int, int> extentOf(const Result& result) const override;
  QString nameOf(const StreamMoment& run) const override { return runText(*run.result); }
  /// Keeps the board and the controls up with a running stream.
  void follow();
  /// Swaps the replay's commands for those that steer, whose shortcuts are the same.
  void setLive(bool live);
  /// Whether the problems on the board are of the model that the other views have.
  bool showsOpenModel() const;
  void showSelectedNode();
  void pickProblem(int number);
  void adopt(const Outcome& saved);
  void race(const std::vector<StreamMoment>& earlier);

  OptimizeControls* controls_;
  SteeringBar* steering_;
  StreamControls* stream_;
  Panel* streamPanel_;
  QStackedWidget* bars_ = new QStackedWidget;
  bool following_ = false;  ///< Until the running stream's whole result has come.
  size_t refusalsShown_ = 0;
  QString takenModel_;
  std::optional<NodeId> selected_;
  TensorBoard* tensors_ = new TensorBoard;
  QStackedWidget* boards_ = new QStackedWidget;
};

}  // namespace assay::gui
