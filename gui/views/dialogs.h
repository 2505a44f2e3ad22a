#pragma once

#include <QPushButton>
#include <QStringList>
#include <functional>

class QWidget;

// These dialogs return at once, and call back only if the user accepts. With no nested event
// loop, jobs keep reporting behind them, and a job's callback may open one.

namespace assay::gui {

/// `cause` is shown as plain text, whatever it holds.
void showFailure(QWidget* parent, const QString& what, const QString& cause);

using PathsCallback = std::function<void(const QStringList&)>;

void askForFiles(QWidget* parent, const QString& title, const QString& filter,
                 const PathsCallback& onChosen);
void askForFolder(QWidget* parent, const QString& title, const PathsCallback& onChosen);
/// A name typed with no extension gets that of `suggestedName`.
void askWhereToSave(QWidget* parent, const QString& title, const QString& filter,
                    const QString& suggestedName,
                    const std::function<void(const QString&)>& onChosen);

/// A button that shows the end of a chosen file's path.
class FileButton : public QPushButton {
 public:
  /// `emptyText` is shown while there is no path.
  explicit FileButton(QString emptyText);

  void setPath(const QString& path);
  const QString& path() const { return path_; }

  QSize sizeHint() const override;
  QSize minimumSizeHint() const override;

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  QString emptyText_;
  QString path_;
};

/// A file's name with its folder, since many models are named model.onnx.
QString shortPath(const QString& path);

}  // namespace assay::gui
