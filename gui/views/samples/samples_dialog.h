#pragma once

#include <QDialog>

#include "gui/jobs/job_slot.h"
#include "gui/views/samples/sample_source.h"

class QScrollArea;

namespace assay::gui {

class SamplePage;
class ThemedLabel;

/// Chooses a model's samples, and tries each edit on the first file. It deletes itself on closing.
class SamplesDialog : public QDialog {
  Q_OBJECT

 public:
  SamplesDialog(JobRunner& jobs, QString model, const SamplesChoice& choice, QWidget* parent);

  /// Prepares the samples, and closes once they are ready.
  void accept() override;

 signals:
  void chosen(const assay::gui::SamplesChoice& choice);

 private:
  void readSource(const SamplesChoice& start);
  void tryChoice();
  void report(const QString& text, bool failed);

  JobSlot work_;
  QString model_;
  SamplesChoice choice_;
  std::shared_ptr<const SampleSource> source_;
  ThemedLabel* path_;
  QScrollArea* scroller_;
  SamplePage* page_ = nullptr;
  ThemedLabel* status_;
  QPushButton* ok_;
};

}  // namespace assay::gui
