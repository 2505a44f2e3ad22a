#include "gui/views/earlier_runs.h"

#include <QBoxLayout>
#include <QPushButton>

#include "gui/views/themed_label.h"

namespace assay::gui {

EarlierRuns::EarlierRuns() : list_(new ThemedLabel({}, ThemedLabel::Tone::Muted)) {
  auto* title = new ThemedLabel("Earlier runs, drawn faint");
  title->emphasise();
  list_->setWordWrap(true);
  auto* clear = new QPushButton("Clear");
  clear->setObjectName("Clear");
  connect(clear, &QPushButton::clicked, this, &EarlierRuns::clearRequested);

  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 8, 0, 0);
  layout->setSpacing(4);
  layout->addWidget(title);
  layout->addWidget(list_);
  layout->addWidget(clear, 0, Qt::AlignLeft);
  hide();
}

void EarlierRuns::setRuns(const QStringList& names) {
  QStringList lines;
  for (const QString& name : names) lines << QString::number(lines.size() + 1) + ". " + name;
  list_->setText(lines.join('\n'));
  setVisible(!names.isEmpty());
}

}  // namespace assay::gui
