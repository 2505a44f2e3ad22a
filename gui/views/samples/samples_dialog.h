#pragma once

#include <QDialog>
#include <QScrollArea>

#include "gui/jobs/jobs.h"
#include "gui/views/panel.h"
#include "gui/views/samples/sample_source.h"

namespace assay::gui {

class SamplePage;

/// Chooses a model's samples, and tries each edit on the first file. It deletes itself on closing.
class SamplesDialog : public QDialog {
  Q_OBJECT

 public:
  SamplesDialog(JobRunner& jobs, QString model, const SamplesChoice& choice, QWidget* parent);

  /// Prepares the samples, and closes once they are ready.
  void accept() override;

 signals:
  /// `shapes` are those of the first sample's inputs. Inputs of a fixed shape may be left out.
  void chosen(const assay::gui::SamplesChoice& choice,
              const std::map<std::string, assay::Shape>& shapes);

 private:
  void readSource(const SamplesChoice& start);
  void tryChoice();
  void report(const QString& text, bool failed);

  JobSlot work_;
  QString model_;
  SamplesChoice choice_;
  std::map<std::string, Shape> shapes_;
  std::shared_ptr<const SampleSource> source_;
  ThemedLabel* path_ = new ThemedLabel;
  QScrollArea* scroller_ = new QScrollArea;
  SamplePage* page_ = nullptr;
  ThemedLabel* status_ = newNote();
  QPushButton* ok_;
};

}  // namespace assay::gui
