#include "gui/views/dialogs.h"

#include <QFileDialog>
#include <QMessageBox>

namespace assay::gui {
namespace {

QFileDialog* newFileDialog(QWidget* parent, const QString& title, const QString& filter,
                           const PathsCallback& onChosen) {
  auto* dialog = new QFileDialog(parent, title, {}, filter);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  QObject::connect(dialog, &QFileDialog::filesSelected, parent, onChosen);
  return dialog;
}

}  // namespace

void showFailure(QWidget* parent, const QString& what, const QString& cause) {
  auto* box = new QMessageBox(QMessageBox::Warning, "Assay", {}, QMessageBox::Ok, parent);
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->setTextFormat(Qt::PlainText);
  box->setTextInteractionFlags(Qt::TextSelectableByMouse);
  box->setText(what + "\n\n" + cause);
  box->open();
}

void askForFiles(QWidget* parent, const QString& title, const QString& filter,
                 const PathsCallback& onChosen) {
  QFileDialog* dialog = newFileDialog(parent, title, filter, onChosen);
  dialog->setFileMode(QFileDialog::ExistingFiles);
  dialog->open();
}

void askForFolder(QWidget* parent, const QString& title, const PathsCallback& onChosen) {
  QFileDialog* dialog = newFileDialog(parent, title, {}, onChosen);
  dialog->setFileMode(QFileDialog::Directory);
  dialog->open();
}

void askWhereToSave(QWidget* parent, const QString& title, const QString& filter,
                    const QString& suggestedName,
                    const std::function<void(const QString&)>& onChosen) {
  QFileDialog* dialog = newFileDialog(
      parent, title, filter, [onChosen](const QStringList& paths) { onChosen(paths.front()); });
  dialog->setAcceptMode(QFileDialog::AcceptSave);
  dialog->setDefaultSuffix(QFileInfo(suggestedName).suffix());
  dialog->selectFile(suggestedName);
  dialog->open();
}

}  // namespace assay::gui
