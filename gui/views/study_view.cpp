#include "gui/views/study_view.h"

#include <QMessageBox>
#include <algorithm>
#include <nlohmann/json.hpp>

#include "experiments/studies/report_file.h"
#include "gui/figures/figure_text.h"
#include "gui/jobs/job_slot.h"
#include "gui/views/dialogs.h"

namespace assay::gui {

StudyView::StudyView(JobRunner& jobs) : jobs_(jobs) {}

void StudyView::saveResult(const std::function<void()>& onSaved) {
  if (!output_) return;
  const FileWriter writer = [output = output_](const auto& path, const Monitor& /*monitor*/) {
    const Json result = output->json();
    unlist_result_of_same_study(path, result);
    save_result(path, result, output->arrays());
  };
  const auto onWritten = [this, output = output_, onSaved] {
    if (output == output_) saved_ = true;
    outputChanged();
    if (onSaved) onSaved();
  };
  askWhereToSave(
      this, "Save Result", "Assay results (*.json)", output_->name + ".json",
      [this, writer, onWritten](const QString& path) { writeInJob(path, writer, onWritten); });
}

void StudyView::exportReport() {
  if (!output_) return;
  const FileWriter writer = [output = output_](const auto& path, const Monitor& monitor) {
    write_report(path, output->json(), output->table(), monitor);
  };
  askWhereToSave(
      this, "Export Report", "Web pages (*.html);;PDF documents (*.pdf);;CSV tables (*.csv)",
      output_->name + ".html", [this, writer](const QString& path) { writeInJob(path, writer); });
}

void StudyView::writeInJob(const QString& path, const FileWriter& writer,
                           const std::function<void()>& onWritten) {
  // A slot for each file, so that one write never cancels another.
  auto* slot = new JobSlot(jobs_, this);
  connect(slot, &JobSlot::cancelled, slot, &QObject::deleteLater);
  connect(slot, &JobSlot::failed, this, [this, slot](const QString& message) {
    slot->deleteLater();
    showFailure(this, "The file was not written.", message);
  });
  slot->start(
      JobKind::Plain,
      [writer, path](JobLink& link) {
        writer(toPath(path), link.monitor());
        return path;
      },
      [this, slot, onWritten](const QString& written) {
        slot->deleteLater();
        fileWritten(written);
        if (onWritten) onWritten();
      });
  fileJobStarted(slot, "Writing");
}

bool StudyView::isWriting() const {
  return std::ranges::any_of(findChildren<JobSlot*>(Qt::FindDirectChildrenOnly), &JobSlot::busy);
}

void StudyView::watchLoading(JobSlot& slot) {
  connect(&slot, &JobSlot::busyChanged, this, [this, &slot](bool busy) {
    if (busy) fileJobStarted(&slot, "Opening");
  });
  connect(&slot, &JobSlot::failed, this,
          [this](const QString& cause) { showFailure(this, "The file cannot be opened.", cause); });
}

void StudyView::confirmDiscard(const std::function<void()>& proceed) {
  if (!hasUnsavedOutput()) {
    proceed();
    return;
  }
  auto* question = new QMessageBox(
      QMessageBox::Question, "Unsaved Result",
      QString("The %1 result has not been saved. Save it first?").arg(info().title.toLower()),
      QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, this);
  question->setAttribute(Qt::WA_DeleteOnClose);
  question->setDefaultButton(QMessageBox::Save);
  connect(question, &QDialog::finished, this, [this, proceed](int answer) {
    if (answer == QMessageBox::Save) saveResult(proceed);
    if (answer == QMessageBox::Discard) proceed();
  });
  question->open();
}

void StudyView::setOutput(StudyOutput output, bool saved) {
  output_ = std::make_shared<const StudyOutput>(std::move(output));
  saved_ = saved;
  outputChanged();
}

void StudyView::clearOutput() {
  output_.reset();
  outputChanged();
}

}  // namespace assay::gui
