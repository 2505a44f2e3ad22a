#pragma once

#include "gui/jobs/job_slot.h"
#include "gui/views/precision/precision_document.h"
#include "gui/views/study_view.h"

namespace assay::gui {

class PrecisionBoard;
class PrecisionControls;
class RunBar;

/// The precision study: opens its files, runs it, and hands what comes back to the board.
class PrecisionView : public StudyView {
 public:
  explicit PrecisionView(JobRunner& jobs);

  StudyInfo info() const override;
  bool canOpen(const OpenedFile& file) const override;
  /// A model opened together with samples is analysed at once.
  void open(const std::vector<OpenedFile>& files) override;
  QList<QAction*> editActions() const override;

 private:
  /// Any may be empty.
  struct Paths {
    QString model{};
    QString samples{};
    QString result{};
  };

  void load(const Paths& paths);
  void adopt(const Paths& paths, const PrecisionDocument& document);
  void chooseSamples();
  void analyse();
  void requestLayer();
  /// Shows `document`, and makes it what a failed or cancelled analysis goes back to.
  void settle(const PrecisionDocument& document, bool saved);

  JobSlot loading_;
  JobSlot analysis_;
  PrecisionControls* controls_;
  RunBar* runBar_;
  PrecisionBoard* board_;
  PrecisionDocument settled_;
};

}  // namespace assay::gui
