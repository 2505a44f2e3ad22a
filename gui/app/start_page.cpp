#include "gui/app/start_page.h"

#include <QApplication>
#include <QBoxLayout>
#include <QDir>
#include <QListWidget>
#include <QPushButton>
#include <QScrollArea>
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
  auto* card = new Panel;
  card->setPreferredSize({card->fontMetrics().horizontalAdvance('0') * widthChars, 0});
  card->body().setContentsMargins(20, 11, 20, 11);
  card->body().setSpacing(6);
  card->body().addWidget((new ThemedLabel(title))->emphasise(1.3));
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

StartPage::StartPage(const std::vector<StudyView*>& views, const RecentFiles& recent) {
  auto* icon = new QLabel;
  icon->setPixmap(QApplication::windowIcon().pixmap(kIconPixels));
  QWidget* masthead =
      layOutRow(new QWidget, {icon, (new ThemedLabel("Assay"))->emphasise(2.4)}, 12, {0, 0, 0, 2});

  auto* cards = new QGridLayout(new QWidget);
  cards->setContentsMargins({});
  cards->setSpacing(10);
  for (int i = 0; i < std::ssize(views); ++i) {
    const int span = i + 1 == std::ssize(views) ? kCardColumns - i % kCardColumns : 1;
    cards->addWidget(cardFor(views[i]), i / kCardColumns, i % kCardColumns, 1, span);
  }
  cards->addWidget(recentCard(recent), 0, kCardColumns, cards->rowCount(), 1);

  QWidget* column = layOutColumn(
      new QWidget,
      {{nullptr, 2},
       {masthead, 0, Qt::AlignHCenter},
       cards->parentWidget(),
       {newCaption(
            "You can also drop inputs, a saved result (.json) or a workspace (.assay) here."),
        0, Qt::AlignHCenter},
       {nullptr, 3}});
  // It scrolls, or else its height would be the least that the whole window can have.
  QWidget* page =
      layOutRow(new QWidget, {kSpareRoom, column, kSpareRoom}, 0, QMargins() + kBoardGap);
  layOutColumn(this, {newScroller(page)});
}

QWidget* StartPage::cardFor(StudyView* const& view) {
  const StudyInfo study = view->info();
  const bool found = findExample(study).has_value();
  QPushButton* example = newButton(
      study.start, [this, &view] { exampleChosen(view); },
      found ? study.example.join('\n') : "The datasets folder was not found near the program");
  example->setObjectName(study.title + " example");
  example->setAccessibleName(study.title + ": " + study.start);
  example->setDefault(true);
  example->setEnabled(found);
  QPushButton* open = newButton("Open files…", [this, &view] { openRequested(view); });
  open->setObjectName(study.title + " files");
  open->setAccessibleName("Open files for the " + study.title + " view");

  Panel* card = newCard(study.title, kCardWidthChars);
  card->body().addWidget(newNote(study.purpose, Tone::Normal));
  const QString inputs =
      study.inputs.isEmpty() ? "the results that no other view shows" : study.inputs;
  card->body().addWidget(newNote("It takes " + inputs + '.'));
  card->body().addStretch();
  card->body().addWidget(layOutRow(new QWidget, {example, open, kSpareRoom}));
  return card;
}

QWidget* StartPage::recentCard(const RecentFiles& recent) {
  QListWidget* list = named(new QListWidget, "Recent files");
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
