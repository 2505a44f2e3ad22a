#include "gui/views/cache/simulate_view.h"

#include <fmt/ranges.h>

#include <QMenu>
#include <QSplitter>
#include <algorithm>

#include "assay/cache/policies.h"
#include "gui/figures/cache_charts.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"

namespace assay::gui {
namespace {

constexpr std::chrono::milliseconds kLivePace(100);
constexpr int kMostLiveEntries = 1'000'000;
constexpr int kMostLiveBuckets = 4096;
constexpr auto kLiveRequests = "1000000";  // Some minutes' worth, at 1×.
constexpr auto kInjectedRequests = "2000";
constexpr size_t kMostLiveFigures = 6;

std::string shapesText(const std::vector<Shape>& shapes) {
  return fmt::to_string(
      fmt::join(names_in(shapes, [](const Shape& shape) { return format_shape(shape); }), ", "));
}

Table holdingsOf(const SimulateResult& result) {
  Table table{
      {"policy", "hits so far", "evictions", "entries", "just evicted", "holds, smallest first"}};
  for (const SimulatedCache& cache : result.caches) {
    if (cache.is_dropped) continue;
    const double percent = percent_of(cache.hits, cache.requests);
    table.add({simulatedCacheText(cache).toStdString(),
               {hitRateText(percent).toStdString(), percent},
               {format_number(cache.evictions), cache.evictions},
               cache.entries,
               shapesText(cache.evicted),
               shapesText(cache.held) + (cache.entries > std::ssize(cache.held) ? " …" : "")});
  }
  return table;
}

HeadlineText liveHeadlineOf(const SimulateResult& result) {
  HeadlineText text{{{numberText(result.requests), "requests"}}};
  for (const SimulatedCache& cache : result.caches) {
    const auto rates = result.hit_rates(cache);
    if (cache.is_dropped || rates.empty() || text.figures.size() > kMostLiveFigures) continue;
    text.figures.push_back(
        {hitRateText(rates.back().second), policyText(cache.policy) + ", latest"});
  }
  text.finding = "Serving " + toText(result.source) + " with " + entriesText(result.capacity);
  if (!result.edges.empty()) {
    text.finding += ", and " + pluralText(std::ssize(result.edges), "bucket") + " that pad by " +
                    hitRateText(result.padding_percent);
  }
  text.finding += '.';
  for (const std::string& note : result.notes) text.finding += ' ' + toText(note);
  return text;
}

}  // namespace

SimulateView::SimulateView(JobRunner& jobs)
    : StudyView(jobs, "The trace cannot be served.", "Start"),
      steering_(new SteeringBar(study_, kLivePace)),
      source_(OptionForm::of<SimulateOptions>({{"trace"},
                                               {"axes"},
                                               {"generate"},
                                               {"requests"},
                                               {"shapes"},
                                               {"skew"},
                                               {"period"},
                                               {"seed"},
                                               {"step"}})),
      capacity_(newCountBox(1, kMostLiveEntries, SimulateOptions().capacity)),
      buckets_(newCountBox(0, kMostLiveBuckets, 0)) {
  source_->setArguments({{"generate", {"zipf"}}, {"requests", {kLiveRequests}}});
  chart_->setMinimumSize(240, 150);
  QWidget* controls = layOutColumn(new QWidget, {newCacheControls(), newTrafficControls()},
                                   kControlGap, {10, 6, 10, 6});
  QSplitter* figures = splitterOf(
      Qt::Vertical,
      {{new Panel("Hit rate", chart_), 66}, {new Panel("What each cache holds", holdings_), 34}});
  layOutWithSidebar({source_},
                    layOutColumn(new QWidget, {new Panel({}, controls), headline_, {figures, 1}}),
                    captioned("While it runs", steering_));
  addActions(steering_->actions());
  runBar_->setReady(true);
  rest();
}

StudyInfo SimulateView::info() const {
  return {.title = "Live cache",
          .purpose =
              "Serves requests through several caches, while you change their capacity, policies "
              "and traffic.",
          .inputs = "a trace (.csv), or generates its requests",
          .patterns = {"*.csv", "*.tsv"},
          .start = "Start a simulation"};
}

bool SimulateView::canOpen(const OpenedFile& file) const {
  return file.trace || file.study == "simulate";
}

void SimulateView::open(const std::vector<OpenedFile>& files) {
  if (refusesSeveral(pathsOf(files), "Open one trace or result at a time.")) return;
  if (!files.empty() && !files.front().trace) {
    return loadResult(files.front().path, [this](const Outcome& outcome) {
      source_->setArguments(resumed_arguments(outcome.study(), outcome.provenance()));
      setOutput(outcome, true);
      rest();
    });
  }
  opened(pathsOf(files));
  if (!files.empty() && study_.busy()) return steering_->change("trace", files.front().path);
  if (!files.empty()) source_->setArguments({{"trace", {files.front().path.toStdString()}}});
  if (!study_.busy()) run();
}

ViewState SimulateView::state() const {
  Arguments arguments = source_->arguments();
  arguments["capacity"] = {std::to_string(capacity_->value())};
  arguments["policy"] = tickedPolicies();
  return {"simulate", arguments};
}

void SimulateView::restoreState(const ViewState& state) {
  Arguments arguments = state.arguments;
  source_->setArguments(arguments);
  const QSignalBlocker quiet(capacity_);
  capacity_->setValue(firstWord(arguments, "capacity").toInt());
  for (QCheckBox* box : policies_) {
    box->setChecked(std::ranges::count(arguments["policy"], box->objectName().toStdString()) > 0);
  }
}

Words SimulateView::tickedPolicies() const {
  Words names;
  for (const QCheckBox* box : policies_) {
    if (box->isChecked()) names.push_back(box->objectName().toStdString());
  }
  return names;
}

QWidget* SimulateView::newCacheControls() {
  std::vector<Part> parts;
  for (const NamedPolicy& policy : named_policies()) {
    if (policy.is_oracle) continue;
    const QString name = toText(policy.name);
    QCheckBox* box = policies_.emplace_back(new QCheckBox(toText(policy.title)));
    box->setObjectName(name);
    box->setToolTip(toText(policy.summary));
    box->setChecked(std::ranges::count(kUsualLivePolicies, policy.name) > 0);
    connect(box, &QCheckBox::clicked, this,
            [this, name](bool on) { steering_->change(on ? "add" : "drop", name); });
    parts.emplace_back(box);
  }
  parts.push_back(kSpareRoom);
  return layOutRow(new QWidget, parts, 12);
}

QWidget* SimulateView::newTrafficControls() {
  buckets_->setSpecialValueText("None");
  for (const auto& [box, name] : {std::pair(capacity_, "capacity"), {buckets_, "buckets"}}) {
    box->setKeyboardTracking(false);  // Typing 128 must not first shrink the caches to 1.
    connect(box, &QSpinBox::valueChanged, this, [this, setting = name](int value) {
      steering_->change(setting, QString::number(value));
    });
  }
  auto* sources = new QMenu(this);
  for (const TraceGenerator& generator : trace_generators()) {
    const QString name = toText(generator.name);
    sources->addAction("Generate " + name, this,
                       [this, name] { steering_->change("generate", name); });
  }
  sources->addAction("Open a file…", this, [this] {
    askForFiles(this, "Open Trace", "Traces (*.csv *.tsv);;All files (*)",
                [this](const QStringList& paths) { steering_->change("trace", paths.front()); });
  });
  auto* traffic = new QPushButton("Switch trace");
  traffic->setMenu(sources);
  const auto injector = [this](const QString& text, const char* name, const QString& help) {
    return newButton(
        text, [this, name] { steering_->change(name, kInjectedRequests); },
        "Inject " + QString(kInjectedRequests) + " requests " + help);
  };
  QWidget* running = layOutRow(
      new QWidget,
      {new ThemedLabel("Buckets"),
       named(buckets_, "Buckets",
             "Round the last axis up to this many sizes, learnt from the latest requests"),
       traffic, injector("Burst", "burst", "for a few new shapes"),
       injector("Scan", "scan", "for shapes that never come again")});
  running->setEnabled(false);
  connect(&study_, &JobSlot::busyChanged, running, &QWidget::setEnabled);
  return layOutRow(new QWidget, {new ThemedLabel("Capacity"),
                                 named(capacity_, "Capacity", "In entries"), running, kSpareRoom});
}

void SimulateView::run() {
  confirmDiscard([this] { start(); });
}

void SimulateView::start() try {
  auto options = options_from<SimulateOptions>(source_->arguments());
  if (!options.trace.empty()) {
    options.generator.clear();
    options.generation = {};  // A command that names a file cannot have them.
  }
  options.capacity = capacity_->value();
  options.policies = tickedPolicies();
  if (options.policies.empty()) refuse("tick at least one policy");
  buckets_->setValue(0);
  chart_->resetZoom();
  refusalsShown_ = 0;
  study_.start(
      JobKind::Plain,
      [this, options, steering = steering_->begin()](JobLink& link) {
        const auto post = [&](const SimulateResult& growing) {
          link.postLatest(
              [this, copy = std::make_shared<const SimulateResult>(growing)] { present(copy); });
        };
        return std::make_shared<const SimulateResult>(
            run_simulate(options, link.monitor(), post, steering.get()));
      },
      [this](const Result& result) {
        setOutput(Outcome("simulate", result), false);
        rest();
      });
} catch (const InputError& error) {
  showFailure(this, failure_, toText(error.what()));
}

void SimulateView::rest() {
  if (output() == nullptr) {
    chart_->setResult(nullptr);
    holdings_->setTable(nullptr);
    return headline_->setText(
        {.finding = "Press Start, and then change anything above while the caches run."});
  }
  const Result result = resultOf<SimulateResult>(*output());
  refusalsShown_ = result->refusals.size();
  present(result);
  showSettingsOf(*result);
  HeadlineText text = liveHeadlineOf(*result);
  text.finding = toText(output()->document(Detail::Brief).finding);
  for (const std::string& note : result->notes) text.finding += ' ' + toText(note);
  headline_->setText(text);
}

void SimulateView::present(const Result& result) {
  chart_->setResult(result.get());
  holdings_->setTable(std::make_shared<const Table>(holdingsOf(*result)));
  headline_->setText(liveHeadlineOf(*result));
  if (std::exchange(refusalsShown_, result->refusals.size()) == result->refusals.size()) return;
  showSettingsOf(*result);
  showFailure(this, "The change was not made.", toText(result->refusals.back()));
}

void SimulateView::showSettingsOf(const SimulateResult& result) {
  const QSignalBlocker quietCapacity(capacity_);
  const QSignalBlocker quietBuckets(buckets_);
  capacity_->setValue(static_cast<int>(std::min<int64_t>(result.capacity, kMostLiveEntries)));
  buckets_->setValue(static_cast<int>(result.edges.size()));
  for (QCheckBox* box : policies_) {
    box->setChecked(std::ranges::any_of(result.caches, [&](const SimulatedCache& cache) {
      return !cache.is_dropped && toText(cache.policy) == box->objectName();
    }));
  }
}

}  // namespace assay::gui
