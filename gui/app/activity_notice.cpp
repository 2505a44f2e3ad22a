#include "gui/app/activity_notice.h"

#include <QBoxLayout>
#include <QToolButton>

#include "gui/figures/figure_text.h"
#include "gui/views/panel.h"

namespace assay::gui {
namespace {

constexpr int kNoticeMs = 6000;
constexpr int kNoticeChars = 70;

}  // namespace

ActivityNotice::ActivityNotice() : text_(newCaption()->elide()), cancel_(new QToolButton) {
  setFixedSize(fontMetrics().horizontalAdvance('0') * kNoticeChars, fontMetrics().height() + 4);
  text_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  cancel_->setText("Cancel");
  cancel_->setObjectName("Cancel the file");
  cancel_->hide();
  layOutRow(this, {{text_, 1}, cancel_}, kControlGap, {0, 0, 8, 0});

  expiry_.setSingleShot(true);
  expiry_.callOnTimeout(text_, &QLabel::clear);
  connect(cancel_, &QToolButton::clicked, this, [this] {
    if (watched_) watched_->cancel();
  });
}

void ActivityNotice::watch(JobSlot* slot, const QString& activity) {
  forget();
  watched_ = slot;
  text_->setText(activity + "…");
  cancel_->show();
  window()->setCursor(Qt::BusyCursor);
  connect(slot, &JobSlot::progressed, this,
          [this, activity](const QString& /*stage*/, double fraction) {
            text_->setText(activity + "… " + percentText(fraction));
          });
  connect(slot, &JobSlot::busyChanged, this, [this](bool busy) {
    if (!busy) forget();
  });
}

void ActivityNotice::announce(const QString& text) {
  text_->setText(text);
  expiry_.start(kNoticeMs);
}

void ActivityNotice::forget() {
  if (watched_) watched_->disconnect(this);
  watched_.clear();
  expiry_.stop();
  text_->clear();
  cancel_->hide();
  window()->unsetCursor();
}

}  // namespace assay::gui
