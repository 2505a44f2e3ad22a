// How quickly the window draws a model, pans, plots live data and stops a job.
// Usage: assay-bench-window [MODEL.onnx... | --live [MODEL SAMPLES]]. It needs a display, or
// QT_QPA_PLATFORM=offscreen.

#include <onnx/onnx_pb.h>
#include <sys/resource.h>

#include <QApplication>
#include <QDeadlineTimer>
#include <QElapsedTimer>
#include <QMouseEvent>
#include <QPushButton>
#include <QTabWidget>
#include <QTemporaryDir>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <memory>
#include <random>

#include "assay/kernels/target.h"
#include "engine/cache/trace_generators.h"
#include "engine/formats/file.h"
#include "gui/app/main_window.h"
#include "gui/app/start_page.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/graph_canvas.h"
#include "gui/figures/plot.h"
#include "gui/views/dialogs.h"

namespace assay::gui {
namespace {

constexpr QSize kWindowSize(1920, 1080);
constexpr int kLargeNodes = 10'000;
constexpr int kPanFrames = 200;
constexpr int kLivePoints = 1'000'000;
constexpr int kLiveRequests = 10'000'000;
constexpr int kLiveBatch = 2'000;

double elapsedMs(const QElapsedTimer& timer) {
  return static_cast<double>(timer.nsecsElapsed()) / 1e6;
}

/// Runs the event loop until `done`, and returns the longest that a 1 ms timer was kept waiting.
double runUntil(const std::function<bool()>& done, int tickMs = 1) {
  QEventLoop loop;
  QElapsedTimer sinceTick;
  double longestMs = 0;
  QTimer ticks;
  ticks.callOnTimeout([&] {
    longestMs = std::max(longestMs, elapsedMs(sinceTick));
    sinceTick.start();
    if (done()) loop.quit();
  });
  sinceTick.start();
  ticks.start(tickMs);
  loop.exec();
  return longestMs;
}

void runFor(int ms, int tickMs = 1) {
  const QDeadlineTimer end(ms);
  runUntil([&] { return end.hasExpired(); }, tickMs);
}

void present(QWidget& window) {
  window.resize(kWindowSize);
  window.show();
  runFor(200);
}

/// Blocks of `arms` convolutions side by side, which are summed with the block's input. No node
/// is fused, so each has a box.
std::string largeModel(int arms) {
  onnx::ModelProto model;
  model.set_ir_version(8);
  model.add_opset_import()->set_version(17);
  onnx::GraphProto& graph = *model.mutable_graph();
  std::string last = "x";
  graph.add_input()->set_name(last);
  auto& type = *graph.mutable_input(0)->mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  onnx::TensorProto& weights = *graph.add_initializer();
  weights.set_name("w");
  weights.set_data_type(onnx::TensorProto::FLOAT);
  weights.add_float_data(1);
  for (const int extent : {1, 1, 8, 8}) {
    type.mutable_shape()->add_dim()->set_dim_value(extent);
    weights.add_dims(1);
  }
  const auto add = [&](const char* op, const std::string& name,
                       const std::vector<std::string>& inputs) {
    onnx::NodeProto& node = *graph.add_node();
    node.set_op_type(op);
    for (const std::string& input : inputs) node.add_input(input);
    node.add_output(name);
    return name;
  };
  for (int block = 0; graph.node_size() < kLargeNodes; ++block) {
    std::vector<std::string> terms(arms + 1, last);
    for (int arm = 0; arm < arms; ++arm) {
      const std::string scope = fmt::format("block{}/arm{}/", block, arm);
      terms[arm] = add("Softmax", scope + "softmax", {add("Conv", scope + "conv", {last, "w"})});
    }
    last = add("Sum", fmt::format("block{}/sum", block), terms);
  }
  graph.add_output()->set_name(last);
  return model.SerializeAsString();
}

/// Drags the graph to and fro. A frame lasts from the mouse's move until the window is repainted.
std::string panningText(GraphCanvas& canvas) {
  canvas.repaint();
  const auto send = [&](QEvent::Type type, QPointF place, Qt::MouseButtons held) {
    QMouseEvent event(type, place, place, Qt::LeftButton, held, {});
    QApplication::sendEvent(&canvas, &event);
  };
  std::vector<double> framesMs(kPanFrames);
  send(QEvent::MouseButtonPress, {}, Qt::LeftButton);
  for (int frame = 0; frame < kPanFrames; ++frame) {
    QElapsedTimer timer;
    timer.start();
    send(QEvent::MouseMove, {150 * std::sin(frame / 8.0), -25.0 * (frame + 1)}, Qt::LeftButton);
    QApplication::processEvents();
    framesMs[frame] = elapsedMs(timer);
  }
  send(QEvent::MouseButtonRelease, {}, {});
  std::ranges::sort(framesMs);
  return fmt::format("{:.1f} ({:.1f})", framesMs[kPanFrames / 2], framesMs.back());
}

void measureModel(const QString& name, const QString& path, bool pan) {
  MainWindow window;
  present(window);
  GraphCanvas& canvas = *window.findChild<GraphCanvas*>();
  QElapsedTimer timer;
  timer.start();
  window.openFiles({path});
  const double stallMs = runUntil([&] { return window.jobs().idle(); });
  if (!canvas.picture().diagram) refuse("{} did not open", path.toStdString());
  window.repaint();
  fmt::print("{:28}{:8}{:10.0f}{:10.0f}", name.toStdString(),
             canvas.picture().diagram->boxOfNode.size(), elapsedMs(timer), stallMs);
  if (pan) {
    for (QAction* action : window.findChildren<QAction*>()) {
      if (action->text() == "Open All Blocks") action->trigger();
    }
    runUntil([&] { return window.jobs().idle(); });
    for (const double zoom : {1.0, 0.37, 0.1, 0.0}) {
      canvas.fitToWindow();
      while (canvas.zoom() < zoom / 1.2) canvas.zoomIn();
      fmt::print("{:>14}", panningText(canvas));
    }
  }
  fmt::print("\n");
}

/// Noise, which is the dearest line to draw, sent from a job as a study's points are.
void measureLivePlot() {
  JobRunner jobs;
  JobSlot slot(jobs);
  Plot plot;
  plot.setAxes({"Step"}, {"Value"});
  const int series = plot.addSeries("Noise", "lru", Plot::Look::Line);
  present(plot);
  const auto produce = [&plot, series](JobLink& link) {
    std::mt19937 random(1);
    std::normal_distribution<double> noise;
    for (int first = 0; first < kLivePoints; first += kLiveBatch) {
      std::vector<QPointF> points(kLiveBatch);
      for (int i = 0; i < kLiveBatch; ++i) points[i] = QPointF(first + i, noise(random));
      link.post([&plot, series, points] {
        plot.addPoints(series, points);
        plot.redraw();
      });
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return true;
  };
  slot.start(JobKind::Plain, produce, [](bool /*done*/) {});
  const double stallMs = runUntil([&] { return jobs.idle(); });
  fmt::print("\nLive plot of {} points: the longest stall is {:.0f} ms\n",
             plot.points("Noise").size(), stallMs);
}

/// A file of ten million requests, served at full speed.
void measureLiveCache() {
  const QTemporaryDir folder;
  const QString path = folder.filePath("long.csv");
  QFile file(path);
  if (!file.open(QIODevice::WriteOnly)) refuse("{}: cannot be written", path.toStdString());
  const auto lengthOf = find_trace_generator("drifting").start({.shapes = 5000, .period = 200'000});
  for (int request = 0; request < kLiveRequests; ++request) {
    file.write((request == 0 ? "length\n" : "") + QByteArray::number(lengthOf(request)) + '\n');
  }
  file.close();

  MainWindow window;
  present(window);
  window.findChild<QPushButton*>("Live cache example")->click();
  QWidget* view = window.findChild<QTabWidget*>()->currentWidget();
  const Plot* chart = nullptr;
  for (QWidget* part : view->findChildren<QWidget*>()) {
    if (chart == nullptr) chart = dynamic_cast<Plot*>(part);
  }
  view->findChild<QPushButton*>("Cancel")->click();
  runUntil([&] { return window.jobs().idle(); });
  view->findChild<QLineEdit*>("Trace")->setText(path);
  view->findChild<QComboBox*>("Speed")->setCurrentText("Full speed");

  const auto peakMib = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
  };
  const auto served = [&] {
    const std::vector<QPointF> points = chart->points("LRU");
    return points.empty() ? 0 : points.back().x();
  };
  QElapsedTimer timer;
  timer.start();
  view->findChild<QPushButton*>("Start")->click();
  runUntil([&] { return served() > 0; });
  window.repaint();
  const double firstMs = elapsedMs(timer);
  double stallMs = runUntil([&] { return served() >= kLiveRequests / 10.0; });
  const int64_t earlyMib = peakMib();
  stallMs = std::max(stallMs, runUntil([&] { return window.jobs().idle(); }));
  fmt::print(
      "Live cache: the first point after {:.0f} ms, and {:.0f} requests after {:.1f} s. The "
      "longest "
      "stall is {:.0f} ms. Peak memory is {} MiB after a tenth, and {} at the end.\n",
      firstMs, served(), elapsedMs(timer) / 1000, stallMs, earlyMib, peakMib());
}

double threadCpuMs() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e3 * static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e6;
}

/// A new window, in which a study has just started: its example, or the one that opens `files`.
struct StartedStudy {
  StartedStudy(const QString& title, const QStringList& files) {
    qputenv("ASSAY_CACHE_DIR", QFile::encodeName(records.path()));
    window = std::make_unique<MainWindow>();
    present(*window);
    files.isEmpty() ? window->findChild<QPushButton*>(title + " example")->click()
                    : window->openFiles(files);
    cancelButtons = window->findChildren<QPushButton*>("Cancel");
    runUntil([this] { return cancelButton() != nullptr || isIdle(); });
    QApplication::processEvents();
  }

  /// Null once the study has ended.
  QPushButton* cancelButton() const {
    const auto enabled = std::ranges::find_if(cancelButtons, &QWidget::isEnabled);
    return enabled == cancelButtons.end() ? nullptr : *enabled;
  }
  bool isIdle() const { return window->jobs().idle(); }

  QTemporaryDir records;  // Or a second run would recall the first one's timings.
  std::unique_ptr<MainWindow> window;
  QList<QPushButton*> cancelButtons;
};

/// Runs a study to its end, and through any replay that follows.
void measureStalls(const QString& title, const QStringList& files = {}) {
  constexpr int kAfterwardsMs = 1500;
  const StartedStudy study(title, files);
  for (QComboBox* speed : study.window->findChildren<QComboBox*>("Speed"))
    speed->setCurrentText("Full speed");
  QElapsedTimer timer;
  timer.start();
  // The pause in which the result is first drawn is told apart from those before it.
  double lastMs = 0;
  double runningMs = 0;
  const double longestMs = runUntil([&] {
    const double nowMs = elapsedMs(timer);
    if (study.cancelButton() != nullptr) runningMs = std::max(runningMs, nowMs - lastMs);
    lastMs = nowMs;
    return study.isIdle();
  });
  const double seconds = elapsedMs(timer) / 1000;
  const QDeadlineTimer end(kAfterwardsMs);
  const double afterMs = runUntil([&] { return end.hasExpired(); });
  fmt::print("{:28}{:8.1f}{:14.0f}{:14.0f}\n", title.toStdString(), seconds, runningMs,
             std::max(longestMs, afterMs));
}

/// The cache's example ends at once, unless it has a model's skeletons to build.
std::optional<QStringList> cacheExample() {
  StudyInfo cache;
  cache.example = {"fashion_cnn/model.onnx"};
  std::optional<QStringList> files = findExample(cache);
  static const QTemporaryDir kFolder;
  Trace trace = find_trace_generator("drifting").generate({});
  trace.columns = {"batch"};  // The model's only open dimension.
  write_trace(toPath(kFolder.filePath("batches.csv")), trace);
  if (files) *files << kFolder.filePath("batches.csv");
  return files;
}

/// `files` are a further model and its samples, or none.
void measureLiveViews(const QStringList& files) {
  fmt::print("{}, {}\n", cpu_name(), QApplication::platformName().toStdString());
  measureLiveCache();
  fmt::print("\nThe longest stalls, in ms\n{:28}{:>8}{:>14}{:>14}\n", "study", "seconds", "running",
             "with the end");
  for (const char* title : {"Precision", "Convolution", "Optimiser"}) measureStalls(title);
  if (const auto example = cacheExample()) measureStalls("Cache, with a model", *example);
  if (!files.isEmpty()) measureStalls(shortPath(files.front()), files);
}

/// Cancels each example at several moments, unless it has ended by then.
void measureExample(const QString& title, const QStringList& files = {}) {
  double slowestMs = 0;
  double drawingMs = 0;
  double runningMs = 0;
  int cancels = 0;
  for (const int afterMs : {0, 300, 1000, 2500, 5000}) {
    const StartedStudy study(title, files);
    const double cpuBeforeMs = threadCpuMs();
    runFor(afterMs, 100);
    if (study.cancelButton() == nullptr) break;
    drawingMs += threadCpuMs() - cpuBeforeMs;
    runningMs += std::max(afterMs, 100);
    QElapsedTimer timer;
    timer.start();
    study.cancelButton()->click();
    runUntil([&] { return study.isIdle(); });
    slowestMs = std::max(slowestMs, elapsedMs(timer));
    ++cancels;
  }
  fmt::print("{:28}{:8}{:14.0f}{:14.1f}\n", title.toStdString(), cancels, slowestMs,
             100 * drawingMs / runningMs);
}

}  // namespace
}  // namespace assay::gui

int main(int argc, char** argv) try {
  using namespace assay;
  using namespace assay::gui;
  const QApplication application(argc, argv);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (QApplication::arguments().value(1) == "--live") {
    measureLiveViews(QApplication::arguments().mid(2));
    return 0;
  }
  fmt::print("Milliseconds. A pan's frames are the median, and in brackets the worst. {}, {}\n",
             cpu_name(), QApplication::platformName().toStdString());
  fmt::print("{:28}{:>8}{:>10}{:>10}{:>14}{:>14}{:>14}{:>14}\n", "model", "nodes", "drawn", "stall",
             "pan, 100%", "pan, 35%", "pan, 10%", "pan, whole");
  for (const QString& path : QApplication::arguments().mid(1)) {
    measureModel(shortPath(path), path, false);
  }
  const QTemporaryDir folder;
  for (const int arms : {1, 4, 50}) {
    write_file(toPath(folder.filePath("large.onnx")), largeModel(arms));
    measureModel(QString("generated, %1 wide").arg(arms), folder.filePath("large.onnx"), true);
  }
  measureLivePlot();
  fmt::print("\n{:28}{:>8}{:>14}{:>14}\n", "example", "cancels", "slowest stop", "UI, % of core");
  for (const char* title : {"Precision", "Convolution", "Optimiser"}) measureExample(title);
  if (const auto files = cacheExample()) measureExample("Cache, with a model", *files);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
