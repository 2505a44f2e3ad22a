#pragma once

#include <QWidget>

namespace assay::gui {

class ThemedLabel;

/// Names the runs whose curves are drawn faint, and has the button that clears them. Hidden while
/// there are none.
class EarlierRuns : public QWidget {
  Q_OBJECT

 public:
  EarlierRuns();

  void setRuns(const QStringList& names);

 signals:
  void clearRequested();

 private:
  ThemedLabel* list_;
};

}  // namespace assay::gui
