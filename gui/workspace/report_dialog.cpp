#include "gui/workspace/report_dialog.h"

#include <QDialogButtonBox>
#include <QFormLayout>
#include <QScopedValueRollback>
#include <algorithm>

#include "gui/views/dialogs.h"
#include "gui/views/settings_form.h"
#include "gui/workspace/joint_report.h"

namespace assay::gui {
namespace {

constexpr QSize kReportDialogChars(88, 27);
constexpr int kIntroductionLines = 4;
constexpr int kViewListChars = 22;

}  // namespace

ReportDialog::ReportDialog(const ReportPlan& plan, const QStringList& viewsWithResults,
                           QWidget* parent)
    : QDialog(parent), plan_(completedPlan(plan, viewsWithResults)) {
  setWindowTitle("Compose Report");
  setAttribute(Qt::WA_DeleteOnClose);
  for (const ReportSection& section : plan_.sections) {
    if (!viewsWithResults.contains(section.view)) continue;
    (new QListWidgetItem(section.view, views_))
        ->setCheckState(section.included ? Qt::Checked : Qt::Unchecked);
  }
  title_->setText(plan_.title);
  title_->setPlaceholderText("Assay report");
  note_->setPlainText(plan_.note);
  note_->setFixedHeight(kIntroductionLines * fontMetrics().lineSpacing());
  QFormLayout& head = *newSettingsForm(new QWidget);
  addField(head, "Title", title_);
  addField(head, "Introduction", note_);

  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
  for (const char* format : {"HTML", "PDF"})
    buttons->addButton(newExportButton(format), QDialogButtonBox::ActionRole);
  layOutColumn(
      this,
      {head.parentWidget(),
       newHeading("Sections"),
       {newSectionEditor(), 1},
       layOutRow(new QWidget, {newCaption("Notes are kept in the workspace."), {buttons, 1}})},
      kBoardGap, QMargins() + 12);
  // Enter, in a title, must not press a button.
  for (QPushButton* button : findChildren<QPushButton*>()) button->setAutoDefault(false);
  resize(fontMetrics().horizontalAdvance('0') * kReportDialogChars.width(),
         fontMetrics().lineSpacing() * kReportDialogChars.height());
  views_->setCurrentRow(0);
  showSection();

  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  connect(views_, &QListWidget::currentRowChanged, this, &ReportDialog::showSection);
  connect(views_, &QListWidget::itemChanged, this, &ReportDialog::collect);
  for (QLineEdit* line : {title_, sectionTitle_})
    connect(line, &QLineEdit::textChanged, this, &ReportDialog::collect);
  for (QPlainTextEdit* box : {note_, sectionNote_}) {
    box->setTabChangesFocus(true);
    connect(box, &QPlainTextEdit::textChanged, this, &ReportDialog::collect);
  }
}

QWidget* ReportDialog::newSectionEditor() {
  up_ = newButton("Move Up", [this] { moveSection(-1); });
  down_ = newButton("Move Down", [this] { moveSection(1); });
  views_->setSpacing(2);
  views_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
  views_->setMinimumWidth(fontMetrics().horizontalAdvance('0') * kViewListChars);
  QWidget* order = layOutColumn(
      new QWidget,
      {{named(views_, "Views in the report"), 1}, layOutRow(new QWidget, {up_, down_})},
      kControlGap);
  sectionNote_->setPlaceholderText("Plain text, which comes before this view's result");
  QFormLayout& form = *newSettingsForm(new QWidget);
  addField(form, "Heading", sectionTitle_);
  addField(form, "Note", sectionNote_);
  return layOutRow(new QWidget, {order, {form.parentWidget(), 1}}, 12);
}

QPushButton* ReportDialog::newExportButton(const QString& format) {
  const QString extension = '.' + format.toLower();
  return exports_.emplace_back(newButton("Export " + format + "…", [this, format, extension] {
    askWhereToSave(this, "Export Report", format + " (*" + extension + ')', "report" + extension,
                   [this](const QString& path) {
                     exportRequested(path);
                     accept();
                   });
  }));
}

ReportSection& ReportDialog::sectionAt(int row) {
  return *std::ranges::find(plan_.sections, views_->item(row)->text(), &ReportSection::view);
}

void ReportDialog::showSection() {
  const int row = views_->currentRow();
  if (row < 0 || showing_) return;
  const QScopedValueRollback showing(showing_, true);
  const ReportSection& section = sectionAt(row);
  sectionTitle_->setText(section.title);
  sectionTitle_->setPlaceholderText(section.view);
  sectionNote_->setPlainText(section.note);
  up_->setEnabled(row > 0);
  down_->setEnabled(row + 1 < views_->count());
  followTicks();
}

void ReportDialog::followTicks() {
  bool any = false;
  for (int row = 0; row < views_->count(); ++row) any = any || sectionAt(row).included;
  for (QPushButton* button : exports_) button->setEnabled(any);
}

void ReportDialog::moveSection(int rows) {
  const int from = views_->currentRow();
  std::swap(sectionAt(from), sectionAt(from + rows));
  {
    const QScopedValueRollback showing(showing_, true);
    views_->insertItem(from + rows, views_->takeItem(from));
    views_->setCurrentRow(from + rows);
  }
  showSection();
  edited(plan_);
}

void ReportDialog::collect() {
  if (showing_) return;
  plan_.title = title_->text();
  plan_.note = note_->toPlainText();
  for (int row = 0; row < views_->count(); ++row)
    sectionAt(row).included = views_->item(row)->checkState() == Qt::Checked;
  ReportSection& section = sectionAt(views_->currentRow());
  section.title = sectionTitle_->text();
  section.note = sectionNote_->toPlainText();
  followTicks();
  edited(plan_);
}

}  // namespace assay::gui
