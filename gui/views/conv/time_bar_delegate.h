#pragma once

#include <QStyledItemDelegate>

namespace assay::gui {

/// Draws one algorithm's column of a LayerTableModel: the time over a bar, and the picks' marks.
class TimeBarDelegate : public QStyledItemDelegate {
 public:
  /// `style` names the algorithm, as Theme::style() takes it.
  TimeBarDelegate(QString style, QObject* parent);

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override;

 private:
  QString style_;
};

}  // namespace assay::gui
