#include "gui/app/main_window.h"

#include <QApplication>
#include <QClipboard>
#include <QCloseEvent>
#include <QDockWidget>
#include <QFileInfo>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QPointer>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QTimer>
#include <QToolButton>
#include <QWidget>
#include <algorithm>
#include <utility>

#include "assay/core/version.h"
#include "gui/app/appearance.h"
#include "gui/app/layout_memory.h"
#include "gui/app/study_tabs.h"
#include "gui/app/window_workspace.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/panel.h"

namespace assay::gui {
namespace {

constexpr auto kKeyHelp = R"(<table cellspacing=4>
<tr><td colspan=2><b>Graph</b></td></tr>
<tr><td>Up, Down</td><td>Follow an edge</td></tr>
<tr><td>Left, Right</td><td>Go to the node beside this one</td></tr>
<tr><td>Drag, Shift+arrows&nbsp;&nbsp;</td><td>Pan</td></tr>
<tr><td>Wheel</td><td>Zoom</td></tr>
<tr><td>Enter, double click</td><td>Open a block, or time a convolution</td></tr>
<tr><td>Right click</td><td>Fold a block, or pin a node</td></tr>
<tr><td colspan=2><br><b>Charts</b></td></tr>
<tr><td>Wheel, +, −</td><td>Zoom</td></tr>
<tr><td>Double click, 0</td><td>Show everything again</td></tr>
<tr><td>Click in the legend</td><td>Hide or show a series</td></tr>
<tr><td>Right click, Menu</td><td>Copy or export</td></tr>
<tr><td colspan=2><br><b>Loss against speed-up</b></td></tr>
<tr><td>Drag the budget</td><td>Choose a plan for another budget</td></tr>
<tr><td>Click, Left, Right</td><td>Colour the graph by a plan</td></tr>
</table>)";

/// Lists the gestures and keys that no menu shows.
void showKeyHelp(QWidget* parent) {
  auto* box =
      new QMessageBox(QMessageBox::NoIcon, "Mouse and Keys", kKeyHelp, QMessageBox::Close, parent);
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->open();
}

constexpr QSize kOpeningSize(1600, 960);  // Or what the screen has room for.
// The title bar and the borders, whose true size is not known until the window is shown.
constexpr QSize kFrameRoom(16, 48);
constexpr int kLeastPageHeight = 640;
constexpr auto kGeometryKey = "geometry";

QStringList localPaths(const QMimeData& mime) {
  QStringList paths;
  for (const QUrl& url : mime.urls()) {
    if (url.isLocalFile()) paths << url.toLocalFile();
  }
  return paths;
}

constexpr int kNoticeMs = 6000;
constexpr int kNoticeChars = 70;

}  // namespace

/// One line of news: a file that is being read or written, with a button that cancels it, or for a
/// few seconds what has just happened.
class ActivityNotice : public QWidget {
 public:
  ActivityNotice() {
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

  /// Follows the slot's present job until it ends, or another is watched.
  void watch(JobSlot* slot, const QString& activity) {
    forget();
    watched_ = slot;
    text_->setText(activity + "…");
    cancel_->show();
    window()->setCursor(Qt::BusyCursor);
    connect(slot, &JobSlot::progressed, this,
            [this, activity](const QString& /*stage*/, double fraction, const QString& timeLeft) {
              text_->setText(activity + "… " + percentText(fraction) +
                             (timeLeft.isEmpty() ? "" : ", " + timeLeft));
            });
    connect(slot, &JobSlot::busyChanged, this, [this](bool busy) {
      if (!busy) forget();
    });
  }

  void announce(const QString& text) {
    text_->setText(text);
    expiry_.start(kNoticeMs);
  }

  /// A menu bar places its corner by the hint alone.
  QSize sizeHint() const override { return size(); }

 private:
  void forget() {
    if (watched_) watched_->disconnect(this);
    watched_.clear();
    expiry_.stop();
    text_->clear();
    cancel_->hide();
    window()->unsetCursor();
  }

  ThemedLabel* text_ = newCaption()->elide();
  QToolButton* cancel_ = new QToolButton;
  QPointer<JobSlot> watched_;
  QTimer expiry_;
};

MainWindow::MainWindow(QSettings* settings)
    : settings_(settings),
      recent_(settings),
      pages_(new QStackedWidget),
      tabs_(new StudyTabs(jobs_)),
      views_(tabs_->views()),
      notice_(new ActivityNotice),
      layouts_(new LayoutMemory(settings, this)),
      workspace_(std::make_unique<WindowWorkspace>(*this, *tabs_, *layouts_, jobs_)) {
  for (StudyView* view : views_) connectView(view);
  connectWorkspace();
  auto* start = new StartPage(views_, recent_);
  pages_->addWidget(start);
  pages_->addWidget(tabs_);
  // Left to Qt, the tallest view would keep the whole window from fitting on a laptop's screen.
  pages_->setMinimumHeight(kLeastPageHeight);
  setCentralWidget(pages_);
  addFileMenu();
  editMenu_ = menuBar()->addMenu("&Edit");
  copyCommand_ = addAction("&Copy as Command", Qt::CTRL | Qt::SHIFT | Qt::Key_C, this,
                           &MainWindow::copyCommand);
  addViewMenu();
  studyMenu_ = menuBar()->addMenu("&Study");
  addHelpMenu();
  menuBar()->setCornerWidget(notice_);  // This saves a status bar's height.
  followCurrentView();
  setAcceptDrops(true);
  resize(kOpeningSize.boundedTo(screen()->availableSize() - kFrameRoom));
  if (settings_ != nullptr) restoreGeometry(settings_->value(kGeometryKey).toByteArray());

  connect(start, &StartPage::openRequested, this, &MainWindow::askToOpen);
  connect(start, &StartPage::exampleChosen, this, &MainWindow::runExample);
  connect(start, &StartPage::filesChosen, this, &MainWindow::openFiles);
  connect(tabs_, &QTabWidget::currentChanged, this, &MainWindow::followCurrentView);
  connect(tabs_, &StudyTabs::viewReplaced, this, &MainWindow::connectView);
  connect(&probing_, &JobSlot::failed, this,
          [this](const QString& cause) { showFailure(this, "The file cannot be opened.", cause); });
}

// The views' slots need the runner, which as a member would otherwise go before them.
MainWindow::~MainWindow() {
  tabs_->disconnect(this);
  workspace_.reset();
  delete pages_;
}

void MainWindow::openFiles(const QStringList& paths) { openFor(currentView(), paths); }

void MainWindow::keepRecoverable(const QString& folder) { workspace_->keepRecoverable(folder); }

bool MainWindow::isRestoring() const { return tabs_->isRestoring(); }

void MainWindow::closeEvent(QCloseEvent* event) {
  const bool confirmed = std::exchange(closeConfirmed_, false);
  event->ignore();
  if (workspace_->refusesWhileWriting()) return;
  if (!confirmed && workspace_->hasUnsavedWork()) {
    return workspace_->confirmDiscard([this] {
      closeConfirmed_ = true;
      close();
    });
  }
  event->accept();
  layouts_->save();
  if (settings_ != nullptr) settings_->setValue(kGeometryKey, saveGeometry());
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!localPaths(*event->mimeData()).isEmpty()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) { openFiles(localPaths(*event->mimeData())); }

void MainWindow::connectView(StudyView* view) {
  connect(view, &StudyView::outputChanged, this, &MainWindow::followCurrentView);
  connect(view, &StudyView::opened, this, [this, view](const QStringList& files) {
    if (isRestoring()) return;
    recent_.add(files);
    showView(view);
  });
  connect(view, &StudyView::openRequested, this, &MainWindow::openFiles);
  connect(view, &StudyView::fileJobStarted, notice_, &ActivityNotice::watch);
  connect(view, &StudyView::fileWritten, this, [this](const QString& path) {
    notice_->announce("Wrote " + path.section('/', -1));
    if (path.endsWith(".json")) recent_.add({path});
  });
  layouts_->track(view->info().title, *view);
}

void MainWindow::connectWorkspace() {
  const WindowWorkspace* workspace = workspace_.get();
  connect(workspace, &WindowWorkspace::changed, this, &MainWindow::followWorkspace);
  connect(workspace, &WindowWorkspace::viewRequested, this, &MainWindow::showView);
  connect(workspace, &WindowWorkspace::fileUsed, this,
          [this](const QString& path) { recent_.add({path}); });
  connect(workspace, &WindowWorkspace::fileJobStarted, notice_, &ActivityNotice::watch);
  connect(workspace, &WindowWorkspace::announced, notice_, &ActivityNotice::announce);
}

void MainWindow::addFileMenu() {
  QMenu* file = menuBar()->addMenu("&File");
  file->addAction("&Open…", QKeySequence::Open, this, [this] { askToOpen(currentView()); });
  file->addAction("Open &Folder…", Qt::CTRL | Qt::SHIFT | Qt::Key_O, this, [this] {
    askForFolder(this, "Open Folder", [this](const QStringList& paths) { openFiles(paths); });
  });
  QMenu* recent = file->addMenu("Open &Recent");
  connect(recent, &QMenu::aboutToShow, this, [this, recent] {
    recent->clear();
    for (const QStringList& paths : recent_.entries()) {
      recent->addAction(literalCaption(RecentFiles::titleOf(paths)), this,
                        [this, paths] { openFiles(paths); });
    }
    recent->addSeparator();
    recent->addAction("&Clear the List", &recent_, &RecentFiles::clear)
        ->setEnabled(!recent_.entries().isEmpty());
  });
  QMenu* examples = file->addMenu("Run an E&xample");
  for (StudyView* const& view : views_) {
    if (view->info().inputs.isEmpty()) continue;
    examples->addAction(view->info().title, this, [this, &view] { runExample(view); })
        ->setEnabled(findExample(view->info()).has_value());
  }
  file->addSeparator();
  addWorkspaceEntries(*file);
  file->addSeparator();
  save_ = file->addAction("&Save Result…", QKeySequence::Save, this,
                          [this] { currentView()->saveResult(); });
  export_ = file->addAction("&Export Report…", Qt::CTRL | Qt::Key_E, this,
                            [this] { currentView()->exportReport(); });
  compose_ = file->addAction("&Compose Report…", Qt::CTRL | Qt::SHIFT | Qt::Key_R, this,
                             [this] { workspace_->composeReport(); });
  file->addSeparator();
  file->addAction("&Quit", Qt::CTRL | Qt::Key_Q, this, &QWidget::close);
}

void MainWindow::addWorkspaceEntries(QMenu& menu) {
  menu.addAction("&New Workspace", QKeySequence::New, this, [this] { workspace_->startAfresh(); });
  menu.addAction("Open &Workspace…", this, [this] { workspace_->askToOpen(); });
  menu.addAction("Sa&ve Workspace", Qt::CTRL | Qt::SHIFT | Qt::Key_S, this,
                 [this] { workspace_->save(); });
  menu.addAction("Save Workspace &As…", this, [this] { workspace_->saveAs(); });
}

void MainWindow::addViewMenu() {
  QMenu* menu = menuBar()->addMenu("&View");
  menu->addAction("&Start Page", Qt::ALT | Qt::Key_Home, this, [this] { showView(nullptr); });
  int number = 0;
  for (StudyView* const& view : views_) {
    menu->addAction(view->info().title, QKeySequence(QString("Ctrl+%1").arg(++number)), this,
                    [this, &view] { showView(view); });
  }
  menu->addSeparator();
  panelsMenu_ = menu->addMenu("&Panels");
  menu->addAction("&Reset the Layout", layouts_, &LayoutMemory::reset);
  menu->addMenu(newThemeMenu(settings_, this));
  menu->addAction("&Full Screen", Qt::Key_F11, this,
                  [this] { setWindowState(windowState() ^ Qt::WindowFullScreen); });
}

void MainWindow::addHelpMenu() {
  QMenu* help = menuBar()->addMenu("&Help");
  help->addAction("&Mouse and Keys", QKeySequence::HelpContents, this,
                  [this] { showKeyHelp(this); });
  help->addAction("&About Assay", this, [this] {
    QMessageBox::about(this, "About Assay",
                       "Assay " + toText(version()) + "\n\nFree software under GPL-3.0-or-later.");
  });
}

void MainWindow::showView(StudyView* view) {
  if (isRestoring()) return;
  // The tab first, so that no other view is shown on the way.
  if (view != nullptr) tabs_->setCurrentWidget(view);
  pages_->setCurrentIndex(view != nullptr ? pages_->indexOf(tabs_) : 0);
  followCurrentView();
}

void MainWindow::copyCommand() {
  const QString command = currentView()->command();
  if (!command.isEmpty()) QApplication::clipboard()->setText(command);
  notice_->announce(command.isEmpty() ? "There is no result to copy the command of"
                                      : "Copied: " + command);
}

void MainWindow::runExample(StudyView* view) {
  if (isRestoring()) return;
  if (const auto paths = findExample(view->info()))
    paths->isEmpty() ? view->open({}) : openFor(view, *paths);
}

void MainWindow::askToOpen(StudyView* favoured) {
  QStringList patterns{"*.json", QString("*") + kWorkspaceExtension};
  for (const StudyView* view : views_) patterns << view->info().patterns;
  patterns.removeDuplicates();
  askForFiles(this, "Open",
              "Inputs, results and workspaces (" + patterns.join(' ') + ");;All files (*)",
              [this, favoured](const QStringList& paths) { openFor(favoured, paths); });
}

void MainWindow::openFor(StudyView* favoured, const QStringList& paths) {
  if (paths.isEmpty()) return;
  if (const auto workspace = std::ranges::find_if(paths, isWorkspacePath);
      workspace != paths.end()) {
    QStringList others = paths;
    others.removeAll(*workspace);
    if (std::ranges::none_of(others, isWorkspacePath))
      return workspace_->open(*workspace, [this, others] { openFiles(others); });
    return showFailure(this, "Open one workspace at a time.",
                       paths.filter(kWorkspaceExtension, Qt::CaseInsensitive).join('\n'));
  }
  probing_.start(
      [paths] {
        std::vector<OpenedFile> files(paths.size());
        std::ranges::transform(paths, files.begin(), &OpenedFile::probe);
        return files;
      },
      [this, favoured](const std::vector<OpenedFile>& files) {
        workspace_->whenRestored([this, favoured, files] { handOut(favoured, files); });
      });
  notice_->watch(&probing_, "Opening");
}

void MainWindow::handOut(StudyView* favoured, const std::vector<OpenedFile>& files) {
  std::vector<StudyView*> views = views_;
  std::ranges::stable_partition(views, [favoured](StudyView* view) { return view == favoured; });
  // Files that come together, such as a trace and a model, stay together if one view takes them
  // all.
  std::ranges::stable_partition(views, [&](StudyView* view) {
    return std::ranges::all_of(files,
                               [view](const OpenedFile& file) { return view->canOpen(file); });
  });
  std::vector<std::vector<OpenedFile>> shares(views.size());
  for (const OpenedFile& file : files) {
    const auto taker =
        std::ranges::find_if(views, [&](StudyView* view) { return view->canOpen(file); });
    if (taker != views.end()) {
      shares[taker - views.begin()].push_back(file);
      continue;
    }
    QString cause = file.path + ": ";
    if (file.study.isEmpty()) {
      cause += "Assay opens a workspace (.assay), or a saved result (.json)";
      for (const StudyView* view : views_) {
        if (!view->info().inputs.isEmpty()) cause += ", or " + view->info().inputs;
      }
    } else {
      cause += "this version of Assay has no study \"" + file.study + '"';
    }
    showFailure(this, "The file cannot be opened.", cause + '.');
    return;
  }

  for (size_t i = 0; i < views.size(); ++i) {
    if (!shares[i].empty()) views[i]->open(shares[i]);
  }
}

StudyView* MainWindow::currentView() const {
  return pages_->currentWidget() == tabs_ ? views_[tabs_->currentIndex()] : nullptr;
}

void MainWindow::followCurrentView() {
  const StudyView* view = currentView();
  save_->setEnabled(view != nullptr && view->hasOutput());
  export_->setEnabled(save_->isEnabled());
  studyMenu_->clear();
  studyMenu_->setEnabled(view != nullptr);
  editMenu_->clear();
  panelsMenu_->clear();
  if (view != nullptr) {
    studyMenu_->addActions(view->actions());
    editMenu_->addActions(view->editActions());
    for (const auto* dock : view->findChildren<QDockWidget*>()) {
      panelsMenu_->addAction(dock->toggleViewAction());
    }
  }
  editMenu_->addSeparator();
  editMenu_->addAction(copyCommand_);
  copyCommand_->setEnabled(view != nullptr);
  panelsMenu_->setEnabled(!panelsMenu_->isEmpty());
  followWorkspace();
}

void MainWindow::followWorkspace() {
  // Qt takes "[*]" for the place of the mark that says that there is unsaved work.
  const QString name = QFileInfo(workspace_->path()).fileName().replace("[*]", "[*][*]");
  setWindowTitle(name.isEmpty() ? "Assay[*]" : name + "[*] – Assay");
  setWindowModified(workspace_->hasUnsavedWork());
  compose_->setEnabled(std::ranges::any_of(views_, &StudyView::hasOutput));
}

}  // namespace assay::gui
