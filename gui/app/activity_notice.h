#pragma once

#include <QPointer>
#include <QTimer>
#include <QWidget>

#include "gui/jobs/jobs.h"

class QToolButton;

namespace assay::gui {

class ThemedLabel;

/// One line of news: a file that is being read or written, with a button that cancels it, or for a
/// few seconds what has just happened.
class ActivityNotice : public QWidget {
 public:
  ActivityNotice();

  /// Follows the slot's present job until it ends, or another is watched.
  void watch(JobSlot* slot, const QString& activity);
  void announce(const QString& text);

  /// A menu bar places its corner by the hint alone.
  QSize sizeHint() const override { return size(); }

 private:
  void forget();

  ThemedLabel* text_;
  QToolButton* cancel_;
  QPointer<JobSlot> watched_;
  QTimer expiry_;
};

}  // namespace assay::gui
