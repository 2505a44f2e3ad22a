#include "gui/app/start_page.h"

#include <QApplication>
#include <QBoxLayout>
#include <QDir>
#include <QListWidget>
#include <QPushButton>
#include <QSettings>
#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/panel.h"

namespace assay::gui {
namespace {

constexpr auto kRecentKey = "recent";
constexpr int kMostRecentEntries = 10;

constexpr int kCardWidthChars = 56;
constexpr int kRecentWidthChars = 42;
constexpr int kCardColumns = 2;  // One column would not fit on a laptop's screen.
constexpr int kIconPixels = 48;
constexpr int kFoldersAbove = 2;  // From build/bin to the top of the tree.

Panel* newCard(const QString& title, int widthChars) {
  auto* heading = new ThemedLabel(title);
  heading->emphasise(1.3);
  auto* card = new Panel;
  card->setPreferredSize({card->fontMetrics().horizontalAdvance('0') * widthChars, 0});
  card->body().setContentsMargins(20, 16, 20, 16);
  card->body().setSpacing(8);
  card->body().addWidget(heading);
  return card;
}

}  // namespace

RecentFiles::RecentFiles(QSettings* settings) : settings_(settings) {
  if (settings_ == nullptr) return;
  for (const QVariant& entry : settings_->value(kRecentKey).toList()) {
    if (!entry.toStringList().isEmpty()) entries_ << entry.toStringList();
  }
}

void RecentFiles::add(QStringList paths) {
  paths.removeAll(QString());
  if (paths.isEmpty()) return;
  entries_.removeAll(paths);
  entries_.prepend(paths);
  entries_ = entries_.mid(0, kMostRecentEntries);
  store();
}

void RecentFiles::clear() {
  entries_.clear();
  store();
}

QString RecentFiles::titleOf(const QStringList& paths) {
  QStringList names;
  for (const QString& path : paths)
    names << (names.isEmpty() ? shortPath(path) : path.section('/', -1));
  return names.join(" + ");
}

void RecentFiles::store() {
  if (settings_ != nullptr) {
    settings_->setValue(kRecentKey, QVariantList(entries_.begin(), entries_.end()));
  }
  changed();
}

StartPage::StartPage(const std::vector<StudyInfo>& studies, const RecentFiles& recent) {
  auto* icon = new QLabel;
  icon->setPixmap(QApplication::windowIcon().pixmap(kIconPixels));
  auto* name = new ThemedLabel("Assay");
  name->emphasise(2.4);

  auto* column = new QVBoxLayout;
  column->setSpacing(10);
  column->addStretch(2);
  auto* masthead = new QHBoxLayout;
  masthead->setSpacing(12);
  masthead->addStretch();
  masthead->addWidget(icon);
  masthead->addWidget(name);
  masthead->addStretch();
  column->addLayout(masthead);
  column->addSpacing(10);
  auto* cards = new QGridLayout;
  for (int i = 0; i < std::ssize(studies); ++i) {
    const int span = i + 1 == std::ssize(studies) ? kCardColumns - i % kCardColumns : 1;
    cards->addWidget(cardFor(studies[i]), i / kCardColumns, i % kCardColumns, 1, span);
  }
  cards->addWidget(recentCard(recent), 0, kCardColumns, cards->rowCount(), 1);
  column->addLayout(cards);
  column->addWidget(new ThemedLabel("You can also drop inputs or a saved result (.json) here.",
                                    ThemedLabel::Tone::Muted),
                    0, Qt::AlignHCenter);
  column->addStretch(3);

  auto* layout = new QHBoxLayout(this);
  layout->addStretch();
  layout->addLayout(column);
  layout->addStretch();
}

QWidget* StartPage::cardFor(const StudyInfo& study) {
  auto* example = new QPushButton(study.start);
  example->setObjectName(study.title + " example");
  example->setAccessibleName(study.title + ": " + study.start);
  example->setDefault(true);
  const bool found = findExample(study).has_value();
  example->setEnabled(found);
  example->setToolTip(found ? study.example.join('\n')
                            : "The datasets folder was not found near the program");
  connect(example, &QPushButton::clicked, this, [this, study] { exampleChosen(study.title); });
  auto* open = new QPushButton("Open files…");
  open->setObjectName(study.title + " files");
  open->setAccessibleName("Open files for the " + study.title + " view");
  connect(open, &QPushButton::clicked, this, [this, study] { openRequested(study.title); });
  auto* buttons = new QHBoxLayout;
  buttons->addWidget(example);
  buttons->addWidget(open);
  buttons->addStretch();

  Panel* card = newCard(study.title, kCardWidthChars);
  card->body().addWidget(newNote(study.purpose, ThemedLabel::Tone::Normal));
  const QString inputs =
      study.inputs.isEmpty() ? "the results that no other view shows" : study.inputs;
  card->body().addWidget(newNote("It takes " + inputs + '.'));
  card->body().addStretch();
  card->body().addLayout(buttons);
  return card;
}

QWidget* StartPage::recentCard(const RecentFiles& recent) {
  auto* list = new QListWidget;
  list->setObjectName("Recent files");
  list->setAccessibleName("Recent files");
  list->setFrameShape(QFrame::NoFrame);
  list->setSpacing(3);
  list->setTextElideMode(Qt::ElideMiddle);
  list->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  list->viewport()->setCursor(Qt::PointingHandCursor);
  ThemedLabel* none = newNote("The files that you open or save are listed here.");
  none->setAlignment(Qt::AlignTop);
  const auto fill = [list, none, &recent] {
    list->clear();
    for (const QStringList& paths : recent.entries()) {
      auto* item = new QListWidgetItem(RecentFiles::titleOf(paths), list);
      item->setToolTip(literalToolTip(paths.join('\n')));
      item->setData(Qt::UserRole, paths);
    }
    list->setHidden(list->count() == 0);
    none->setHidden(list->count() > 0);
  };
  const auto choose = [this](const QListWidgetItem* item) {
    filesChosen(item->data(Qt::UserRole).toStringList());
  };
  connect(&recent, &RecentFiles::changed, list, fill);
  connect(list, &QListWidget::itemClicked, this, choose);
  connect(list, &QListWidget::itemActivated, this, choose);

  Panel* card = newCard("Recent files", kRecentWidthChars);
  card->body().addWidget(list, 1);
  card->body().addWidget(none, 1);
  fill();
  return card;
}

std::optional<QStringList> findExample(const StudyInfo& study) {
  QDir folder(QCoreApplication::applicationDirPath());
  for (int above = 0; above <= kFoldersAbove; ++above, folder.cdUp()) {
    QStringList paths;
    for (const QString& file : study.example) paths << folder.filePath("datasets/" + file);
    if (std::ranges::all_of(paths, qOverload<const QString&>(&QFileInfo::exists))) return paths;
  }
  return std::nullopt;
}

}  // namespace assay::gui
