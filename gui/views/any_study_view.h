#pragma once

#include <map>

#include "gui/views/document_board.h"
#include "gui/views/panel.h"
#include "gui/views/settings_form.h"
#include "gui/views/study_view.h"

namespace assay::gui {

class OptionForm;

/// Offers every study of studies(), with a form of all its options, and shows its Document. It
/// names no study, so a new one is here at once.
class AnyStudyView : public StudyView {
 public:
  /// It leaves to the other `views` the saved results that they can open. The list must outlive it.
  AnyStudyView(JobRunner& jobs, const std::vector<StudyView*>& views);

  StudyInfo info() const override;
  bool canOpen(const OpenedFile& file) const override;
  void open(const std::vector<OpenedFile>& files) override;
  /// Fills it into the form of every study that takes a model.
  void takeModel(const OpenModel& model) override;
  ViewState state() const override;
  void restoreState(const ViewState& state) override;
  /// It can run any study, and so may have had any result.
  bool canRestore(const OpenedFile& file) const override { return !file.study.isEmpty(); }

 private:
  using Described = std::pair<Outcome, std::shared_ptr<const Document>>;

  void run() override;
  /// Keeps what was set for the last study, and shows the form of the chosen one.
  void offerOptions();
  void settle(const Described& described, bool saved);

  const std::vector<StudyView*>& views_;
  QComboBox* choice_ = newNarrowChoice();
  ThemedLabel* summary_ = newNote();
  QFormLayout* settings_ = newSettingsForm(new QWidget);
  OptionForm* form_ = nullptr;
  DocumentBoard* board_ = new DocumentBoard;
  const Study* chosen_ = nullptr;
  std::map<const Study*, Arguments> kept_;
};

}  // namespace assay::gui
