#pragma once

#include "gui/views/cache/cache_board.h"
#include "gui/views/cache/cache_controls.h"
#include "gui/views/played_view.h"

namespace assay::gui {

/// The cache study: opens its files, runs it, and plays what comes back on the board.
class CacheView : public PlayedView<CacheBoard, CacheMoment> {
 public:
  explicit CacheView(JobRunner& jobs);

  StudyInfo info() const override;
  bool canOpen(const OpenedFile& file) const override;
  /// A trace is replayed at once.
  void open(const std::vector<OpenedFile>& files) override;
  /// The next run builds it for the trace's shapes.
  void takeModel(const OpenModel& model) override;
  ViewState state() const override { return {"cache", controls_->settings()}; }
  void restoreState(const ViewState& state) override;
  QList<QAction*> editActions() const override { return {copySetting_}; }

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void run() override;
  std::pair<int, int> extentOf(const Result& result) const override;
  QString nameOf(const CacheMoment& run) const override;
  void load(const QString& trace, const QString& model, const QString& result);
  void adopt(const CacheInputs& inputs);
  void readOfferedModel();

  CacheControls* controls_ = new CacheControls;
  QAction* copySetting_ = new QAction("Copy the &Recommended Cache", this);
  JobSlot readingModel_;
  QString offered_;  ///< A model that was taken, and has not been read yet.
};

}  // namespace assay::gui
