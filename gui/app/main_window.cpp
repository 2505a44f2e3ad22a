#include "gui/app/main_window.h"

#include <QCloseEvent>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QScreen>
#include <QStackedWidget>
#include <QTabWidget>
#include <algorithm>

#include "assay/core/version.h"
#include "gui/app/start_page.h"
#include "gui/app/study_views.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/themed_label.h"

namespace assay::gui {
namespace {

constexpr QSize kOpeningSize(1600, 960);  // Or the whole screen, if that is smaller.
constexpr int kNoticeMs = 6000;

QStringList localPaths(const QMimeData& mime) {
  QStringList paths;
  for (const QUrl& url : mime.urls()) {
    if (url.isLocalFile()) paths << url.toLocalFile();
  }
  return paths;
}

}  // namespace

MainWindow::MainWindow()
    : views_(makeStudyViews(jobs_)), pages_(new QStackedWidget), tabs_(new QTabWidget) {
  tabs_->setDocumentMode(true);
  tabs_->setTabBarAutoHide(true);
  std::vector<StudyInfo> studies;
  for (StudyView* view : views_) {
    studies.push_back(view->info());
    addView(view);
  }
  auto* start = new StartPage(studies);
  pages_->addWidget(start);
  pages_->addWidget(tabs_);
  setCentralWidget(pages_);
  addMenus();
  followCurrentView();
  setWindowTitle("Assay[*]");
  setAcceptDrops(true);
  resize(kOpeningSize.boundedTo(screen()->availableSize()));

  connect(start, &StartPage::openRequested, this, &MainWindow::askToOpen);
  connect(start, &StartPage::exampleChosen, this, &MainWindow::runExample);
  connect(tabs_, &QTabWidget::currentChanged, this, &MainWindow::followCurrentView);
  connect(&probing_, &JobSlot::failed, this,
          [this](const QString& cause) { showFailure(this, "The file cannot be opened.", cause); });
}

// The views' slots need the runner, which as a member would otherwise go before them.
MainWindow::~MainWindow() {
  tabs_->disconnect(this);
  delete pages_;
}

void MainWindow::openFiles(const QStringList& paths) {
  probing_.start(
      JobKind::Plain,
      [paths](JobLink& /*link*/) {
        std::vector<OpenedFile> files(paths.size());
        std::ranges::transform(paths, files.begin(), &OpenedFile::probe);
        return files;
      },
      [this](const std::vector<OpenedFile>& files) { handOut(files); });
}

void MainWindow::closeEvent(QCloseEvent* event) {
  const bool safe = closeConfirmed_ || std::ranges::none_of(views_, &StudyView::hasUnsavedOutput);
  event->setAccepted(safe);
  if (!safe) confirmClose(0);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!localPaths(*event->mimeData()).isEmpty()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) { openFiles(localPaths(*event->mimeData())); }

void MainWindow::addView(StudyView* view) {
  tabs_->addTab(view, view->info().title);
  connect(view, &StudyView::outputChanged, this, &MainWindow::followCurrentView);
  connect(view, &StudyView::layerRequested, this, [this](const ModelLayer& layer) {
    for (StudyView* taker : views_) {
      if (taker->openLayer(layer)) return;
    }
  });
  connect(view, &StudyView::opened, this, [this, view] {
    pages_->setCurrentWidget(tabs_);
    tabs_->setCurrentWidget(view);
    followCurrentView();
  });
}

void MainWindow::addMenus() {
  const auto open = [this](const QStringList& paths) { openFiles(paths); };
  QMenu* file = menuBar()->addMenu("&File");
  file->addAction("&Open…", QKeySequence::Open, this, &MainWindow::askToOpen);
  file->addAction("Open &Folder…", Qt::CTRL | Qt::SHIFT | Qt::Key_O, this,
                  [this, open] { askForFolder(this, "Open Folder", open); });
  for (const StudyView* view : views_) {
    file->addAction("Run the " + view->info().title + " Example", this,
                    [this, view] { runExample(view->info().title); })
        ->setEnabled(findExample(view->info()).has_value());
  }
  file->addSeparator();
  save_ = file->addAction("&Save Result…", QKeySequence::Save, this,
                          [this] { currentView()->saveResult(); });
  export_ = file->addAction("&Export Report…", Qt::CTRL | Qt::Key_E, this,
                            [this] { currentView()->exportReport(); });
  file->addSeparator();
  file->addAction("&Quit", Qt::CTRL | Qt::Key_Q, this, &QWidget::close);

  studyMenu_ = menuBar()->addMenu("&Study");
  menuBar()->addMenu("&Help")->addAction("&About Assay", this, [this] {
    QMessageBox::about(this, "About Assay",
                       "Assay " + toText(version()) + "\n\nFree software under GPL-3.0-or-later.");
  });

  // A notice shares the menu bar's row, which saves a status bar's height.
  auto* notice = new ThemedLabel({}, ThemedLabel::Tone::Muted);
  notice->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  notice->setContentsMargins(0, 0, 8, 0);
  notice->setFixedWidth(kOpeningSize.width() / 3);
  menuBar()->setCornerWidget(notice);
  auto* expiry = new QTimer(notice);
  expiry->setSingleShot(true);
  expiry->callOnTimeout(notice, &QLabel::clear);
  for (const StudyView* view : views_) {
    connect(view, &StudyView::fileWritten, notice, [notice, expiry](const QString& path) {
      notice->setText("Wrote " + path.section('/', -1));
      expiry->start(kNoticeMs);
    });
  }
}

void MainWindow::runExample(const QString& title) {
  for (StudyView* view : views_) {
    const auto paths = view->info().title == title ? findExample(view->info()) : std::nullopt;
    if (paths) paths->isEmpty() ? view->open({}) : openFiles(*paths);
  }
}

void MainWindow::askToOpen() {
  QStringList patterns{"*.json"};
  for (const StudyView* view : views_) patterns << view->info().patterns;
  patterns.removeDuplicates();
  askForFiles(this, "Open", "Inputs and results (" + patterns.join(' ') + ");;All files (*)",
              [this](const QStringList& paths) { openFiles(paths); });
}

void MainWindow::handOut(const std::vector<OpenedFile>& files) {
  // The view in front has the first say over a file that several can open.
  std::vector<StudyView*> views = views_;
  std::ranges::stable_partition(views, [this](StudyView* view) { return view == currentView(); });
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
      cause += "Assay opens a saved result (.json)";
      for (const StudyView* view : views_) cause += ", or " + view->info().inputs;
    } else {
      cause += "the window has no view for a result of \"" + file.study + '"';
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
  if (view != nullptr) studyMenu_->addActions(view->actions());
  setWindowModified(std::ranges::any_of(views_, &StudyView::hasUnsavedOutput));
}

void MainWindow::confirmClose(size_t firstView) {
  if (firstView == views_.size()) {
    closeConfirmed_ = true;
    close();
    return;
  }
  views_[firstView]->confirmDiscard([this, firstView] { confirmClose(firstView + 1); });
}

}  // namespace assay::gui
