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

 private:
  void run() override;
  std::pair<int, int> extentOf(const Result& result) const override;
  QString nameOf(const CacheMoment& run) const override;
  void load(const QString& trace, const QString& model, const QString& result);
  void adopt(const CacheInputs& inputs);

  CacheControls* controls_ = new CacheControls;
};

}  // namespace assay::gui
