#pragma once

#include <QPushButton>

namespace assay::gui {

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
