#pragma once

#include <map>

#include "gui/views/document_board.h"
#include "gui/views/panel.h"
#include "gui/views/settings_form.h"
#include "gui/views/study_view.h"

namespace assay::gui {

class OptionForm;

/// Offers every study of studies(), with a form of all its options, and shows its Document. It
/// names no study and no option, so a new one is here at once.
class AnyStudyView : public StudyView {
 public:
  /// It leaves to `others` the saved results that they can open.
  AnyStudyView(JobRunner& jobs, std::vector<StudyView*> others);

  StudyInfo info() const override;
  bool canOpen(const OpenedFile& file) const override;
  void open(const std::vector<OpenedFile>& files) override;

 private:
  using Described = std::pair<Outcome, std::shared_ptr<const Document>>;

  void run() override;
  /// Keeps what was set for the last study, and shows the form of the chosen one.
  void offerOptions();
  void settle(const Described& described, bool saved);

  std::vector<StudyView*> others_;
  QComboBox* choice_ = newNarrowChoice();
  ThemedLabel* summary_ = newNote();
  QFormLayout* settings_ = newSettingsForm(new QWidget);
  OptionForm* form_ = nullptr;
  DocumentBoard* board_ = new DocumentBoard;
  const Study* chosen_ = nullptr;
  std::map<const Study*, Arguments> kept_;
};

}  // namespace assay::gui
