#include "gui/views/dialogs.h"

#include <QDir>
#include <QFileDialog>
#include <QMessageBox>

#include "gui/figures/figure_text.h"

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

FileButton::FileButton(QString emptyText) : emptyText_(std::move(emptyText)) {
  setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
  setPath({});
}

void FileButton::setPath(const QString& path) {
  path_ = path;
  const int room = width() - (menu() != nullptr ? 30 : 14);
  const QString shown = path.isEmpty()
                            ? fontMetrics().elidedText(emptyText_, Qt::ElideRight, room)
                            : fontMetrics().elidedText(shortPath(path), Qt::ElideLeft, room);
  setText(literalCaption(shown));
  setToolTip(literalToolTip(path));
}

QSize FileButton::sizeHint() const {
  return {fontMetrics().horizontalAdvance('0') * 26, QPushButton::sizeHint().height()};
}

QSize FileButton::minimumSizeHint() const { return {sizeHint().width() / 2, sizeHint().height()}; }

void FileButton::resizeEvent(QResizeEvent* /*event*/) { setPath(path_); }

QString shortPath(const QString& path) { return QDir::cleanPath(path).section('/', -2); }

}  // namespace assay::gui
