#include "gui/views/optimize/optimize_board.h"

#include <QAbstractButton>
#include <QAbstractItemView>
#include <QComboBox>
#include <QGridLayout>
#include <QScrollArea>
#include <QSplitter>
#include <algorithm>
#include <cmath>

#include "engine/core/printable.h"
#include "experiments/studies/optimize/optimize_regret.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

QString objectiveText(const ProblemOutcome& problem) {
  return toText(kObjectiveNames.name(problem.objective)).replace('-', ' ');
}

constexpr size_t kMostMarksNamed = 5;  // The pointer reads out any others.

Tone toneOfRegret(double regret) {
  constexpr double kBadRegret = 2;
  return regret <= kGoodRegret ? Tone::Good : regret < kBadRegret ? Tone::Normal : Tone::Bad;
}

HeadlineText streamHeadline(StreamMoment moment) {
  // In full, which the list of layers has no room for.
  const QString layer = moment.isOfLayers() && moment.latest() != nullptr
                            ? "On show: " + toText(printable(moment.latest()->name)) + ". "
                            : QString();
  // To look at a layer is not to go back in time.
  if (moment.isOfLayers()) moment.played = static_cast<int>(moment.result->problems.size());
  const ProblemOutcome* problem = moment.latest();
  const bool known = problem != nullptr && problem->regret;
  const RunningRegret regret = known ? *problem->regret : RunningRegret{};
  const auto shown = [known](double value) { return known ? ratioText(value) : "–"; };
  const auto tone = [known](double value) { return known ? toneOfRegret(value) : Tone::Normal; };
  const auto problems = moment.problems();
  const double recent =
      regret_over(problems.last(std::min(problems.size(), kRecentProblems))).adaptive;
  return {
      {{shown(regret.adaptive), "selector's regret", tone(regret.adaptive)},
       {shown(recent), QString("in the last %1").arg(kRecentProblems), tone(recent)},
       {shown(regret.best_single),
        known ? "best single: " + optimizerText(regret.best_algorithm) : "best single"},
       {shown(regret.fixed_rule), "fixed rule"},
       {QString("%1 of %2").arg(moment.played).arg(moment.result->planned_problems), "problems"}},
      "Regret is a choice's passes over the best optimiser's (geometric mean). " + layer +
          marksText(*moment.result, kMostMarksNamed),
      toTexts(moment.result->model_notes).join(' ')};
}

HeadlineText problemHeadline(const ProblemOutcome& problem, const Provenance& provenance) {
  const RunSummary& run = *std::ranges::find(problem.runs, problem.chosen, &RunSummary::algorithm);
  HeadlineText text{{{optimizerTitle(problem.chosen), "chosen"},
                     {outcomeText(run), "in " + durationText(run.time_ms),
                      run.converged() ? Tone::Normal : Tone::Bad},
                     {QString::number(run.objective, 'g', 7), "objective reached"}},
                    toText(problem.name) + ": " + toText(run.finding),
                    toText(describe_machine(provenance))};
  if (problem.oracle) {
    const double regret = regret_of(problem, problem.chosen);
    text.figures.insert(text.figures.begin() + 1,
                        {ratioText(regret), "regret; best: " + optimizerText(*problem.oracle),
                         toneOfRegret(regret)});
  }
  return text;
}

/// The running regrets of a stream, or how a single problem went.
HeadlineText headlineOf(const StreamMoment& moment) {
  if (moment.isStream()) return streamHeadline(moment);
  if (moment.latest() != nullptr) {
    return problemHeadline(*moment.latest(), moment.result->provenance);
  }
  return {{{"–", "no result yet"}}, "Choose a stream or a matrix file, and run it."};
}

/// Such as "200×40 lasso, batches of 16".
QString problemText(const ProblemOutcome& problem) {
  const QString text =
      QString("%1×%2 ").arg(problem.rows).arg(problem.columns) + objectiveText(problem);
  return problem.batch == 0 ? text : text + QString(", batches of %1").arg(problem.batch);
}

/// The characteristics, as the selector saw them.
QString characteristicsText(const ProblemOutcome& problem) {
  const TensorCharacteristics& found = problem.characteristics;
  return QString("%1\nCondition %2 · sparsity %3\nPrecision %4 · layout %5 · %6 flops a pass")
      .arg(problemText(problem), conditionText(found), percentText(found.sparsity),
           QString::number(found.numerical_precision, 'f', 2),
           numberText(found.memory_layout_score), countText(found.computational_complexity));
}

QString notesText(const ProblemOutcome& problem) {
  if (!problem.layer) return toTexts(problem.notes).join(' ');
  const LayerFit& fit = *problem.layer;
  return QString(fit.error_after < fit.error_before
                     ? "Filter %1: the fit cuts its error from %2 to %3. "
                     : "Filter %1: no gain. Its error of %2 would be %3 if fitted. ")
             .arg(fit.filter)
             .arg(percentText(fit.error_before), percentText(fit.error_after)) +
         toTexts(problem.notes).join(' ');
}

constexpr int kReplayMs = 2500;
constexpr int kListMargin = 32;  // For its scroll bar.

}  // namespace

/// The selector's reasons for one choice, and how each optimiser then fared.
class ChoiceInspector : public QScrollArea {
 public:
  ChoiceInspector() {
    auto* grid = new QGridLayout(table_);
    grid->setContentsMargins({});
    grid->setVerticalSpacing(0);
    grid->addWidget(newCaption("Expected"), 0, 1, Qt::AlignRight);
    grid->addWidget(newCaption("Outcome"), 0, 2, Qt::AlignRight);
    grid->setColumnMinimumWidth(2, fontMetrics().horizontalAdvance("best: 9999 passes"));
    int line = 0;
    for (Row& row : rows_) {
      row = {new ThemedLabel, new ThemedLabel, new ThemedLabel};
      grid->addWidget(row.name, ++line, 0);
      grid->addWidget(row.expected, line, 1, Qt::AlignRight);
      grid->addWidget(row.outcome, line, 2, Qt::AlignRight);
    }

    setWidget(
        layOutColumn(new QWidget, {table_, reasoning_, kSpareRoom}, kControlGap, {10, 4, 10, 4}));
    setWidgetResizable(true);
    setFrameShape(QFrame::NoFrame);
    setBackgroundRole(QPalette::Base);
    setAccessibleName("The selector's reasons");
  }

  /// Null for none.
  void setProblem(const ProblemOutcome* problem) {
    table_->setVisible(problem != nullptr);
    reasoning_->setTone(problem != nullptr ? Tone::Normal : Tone::Muted);
    reasoning_->setText(problem != nullptr ? toText(problem->reasoning)
                                           : "The selector explains each choice here.");
    if (problem == nullptr) return;
    for (const OptimizationAlgorithm algorithm : kOptimizationAlgorithms) {
      const Row& row = rows_[index_of(algorithm)];
      QFont weight = font();
      weight.setBold(algorithm == problem->chosen);
      row.name->setFont(weight);
      row.name->setText(optimizerTitle(algorithm));
      row.expected->setText(QString::number(problem->expected_scores[index_of(algorithm)], 'f', 2));
      const auto run = std::ranges::find(problem->runs, algorithm, &RunSummary::algorithm);
      const bool ran = run != problem->runs.end();
      const QString best = algorithm == problem->oracle ? "best: " : "";
      row.outcome->setText(ran ? best + outcomeText(*run) : "not run");
      row.outcome->setToolTip(ran ? literalToolTip(toText(run->finding)) : QString());
      const Tone plain = ran && run->converged() ? Tone::Normal : Tone::Muted;
      row.outcome->setTone(algorithm == problem->oracle ? Tone::Good : plain);
    }
  }

 private:
  struct Row {
    ThemedLabel* name;
    ThemedLabel* expected;
    ThemedLabel* outcome;
  };

  ThemedLabel* reasoning_ = newNote();
  QWidget* table_ = new QWidget;
  PerAlgorithm<Row> rows_{};
};

OptimizeBoard::OptimizeBoard() : inspector_(new ChoiceInspector) {
  characteristics_->setContentsMargins(10, 4, 4, 0);
  characteristics_->setMinimumWidth(1);
  notes_->setContentsMargins(10, 0, 4, 0);
  QWidget* tensorPage = layOutColumn(new QWidget, {characteristics_, notes_, {spectrum_, 1}}, 0);
  racePanel_->addTool(replay_);
  regretPages_->addWidget(regrets_);
  regretPages_->addWidget(profiles_);
  mapPages_->addWidget(new Panel("What it would choose", choices_));
  mapPages_->addWidget(new Panel(
      "Error from rounded inputs",
      layOutColumn(
          new QWidget,
          {layOutRow(new QWidget, {{layer_, 1}}, kControlGap, {10, 4, 10, 0}), {errors_, 1}}, 0)));
  streamPanels_ = {new Panel("Scores", scores_, {score_}),
                   new Panel("Regret", regretPages_, {regret_})};
  top_ =
      splitterOf(Qt::Horizontal, {{streamPanels_[0], 39}, {streamPanels_[1], 36}, {mapPages_, 25}});
  bottom_ = splitterOf(Qt::Horizontal, {{racePanel_, 33},
                                        {new Panel("The problem's data", tensorPage), 30},
                                        {new Panel("Why this choice", inspector_), 37}});
  layOutColumn(this, {headline_, {splitterOf(Qt::Vertical, {{top_, 56}, {bottom_, 44}}), 1}});
  for (Plot* chart : charts_) {
    chart->setMinimumSize(200, 120);  // Five must fit on a laptop's screen.
  }

  replaying_.setStartValue(0.0);
  replaying_.setEndValue(1.0);
  replaying_.setDuration(kReplayMs);
  connect(&replaying_, &QVariantAnimation::valueChanged, this,
          [this](const QVariant& share) { race_->setMoment(moment_, earlier_, share.toDouble()); });
  connect(replay_, &QAction::triggered, this, [this] {
    problemClicked(moment_.played);  // Holds the stream at this problem.
    replaying_.stop();
    replaying_.start();
  });
  connect(score_, &QComboBox::activated, this, &OptimizeBoard::drawScores);
  connect(regret_, &QComboBox::activated, this, &OptimizeBoard::drawRegrets);
  connect(scores_, &StreamChart::problemClicked, this, &OptimizeBoard::problemClicked);
  connect(regrets_, &StreamChart::problemClicked, this, &OptimizeBoard::problemClicked);
  connect(errors_, &StreamChart::problemClicked, this, &OptimizeBoard::problemClicked);
  connect(layer_, &QComboBox::activated, this, [this](int index) { problemClicked(index + 1); });
  setResult(nullptr, {}, 0);
}

void OptimizeBoard::setResult(std::shared_ptr<const OptimizeResult> result,
                              std::vector<StreamMoment> earlier, int position) {
  const OptimizeResult* before = moment_.result.get();
  const bool same = result && before != nullptr && (result.get() == before || !before->finished);
  moment_.result = std::move(result);
  earlier_ = std::move(earlier);
  if (moment_.result) arrange(moment_.isStream());
  listLayers();
  setPosition(position);
  resultChanged();
  if (same) return;
  for (Plot* chart : charts_) {
    chart->resetZoom();
  }
}

void OptimizeBoard::setPosition(int position) {
  const bool stream = moment_.isStream();
  replaying_.stop();
  moment_.played = stream || !moment_.result ? position : 1;
  replay_->setEnabled(stream && position > 0);
  headline_->setText(headlineOf(moment_));
  drawScores();
  drawRegrets();
  choices_->setMoment(moment_);
  errors_->setMoment(moment_);
  layer_->setCurrentIndex(std::min(moment_.played, layer_->count()) - 1);
  race_->setMoment(moment_, earlier_, stream ? 1 : 1.0 * position / kRaceSteps);
  inspector_->setProblem(moment_.latest());
  drawTensor();
}

// With a single problem, the race takes the place of the charts that follow a stream.
void OptimizeBoard::arrange(bool stream) {
  QSplitter* row = stream ? bottom_ : top_;
  if (racePanel_->parentWidget() == row) return;
  for (QWidget* panel : streamPanels_) panel->setVisible(stream);
  row->insertWidget(0, racePanel_);
  racePanel_->findChild<QAbstractButton*>()->setVisible(stream);
  top_->setSizes(stream ? QList{3900, 3600, 2500} : QList{6500, 0, 0, 3500});
  bottom_->setSizes(stream ? QList{3300, 3000, 3700} : QList{5000, 5000});
}

// The names that are there already stay, since the user may have the list open as it grows.
void OptimizeBoard::listLayers() {
  const bool hasLayers = moment_.isStream() && moment_.isOfLayers();
  if (moment_.result) mapPages_->setCurrentIndex(hasLayers ? 1 : 0);
  const int count = hasLayers ? static_cast<int>(moment_.result->problems.size()) : 0;
  while (layer_->count() > count) layer_->removeItem(layer_->count() - 1);
  for (int index = 0; index < count; ++index) {
    const QString text =
        toText(fmt::format("{}. {}", index + 1, printable(moment_.result->problems[index].name)));
    index < layer_->count() ? layer_->setItemText(index, text) : layer_->addItem(text);
  }
  layer_->view()->setMinimumWidth(
      std::min(layer_->view()->sizeHintForColumn(0) + kListMargin, width()));
}

void OptimizeBoard::drawScores() {
  scores_->setMoment(moment_, earlier_, static_cast<ScoreChart::Score>(score_->currentIndex()));
}

void OptimizeBoard::drawRegrets() {
  const bool profiles = regret_->currentIndex() == regret_->count() - 1;
  regretPages_->setCurrentIndex(profiles ? 1 : 0);
  if (profiles) return profiles_->setMoment(moment_);
  regrets_->setMoment(moment_, earlier_, static_cast<RegretChart::Span>(regret_->currentIndex()));
}

void OptimizeBoard::drawTensor() {
  const ProblemOutcome* problem = moment_.latest();
  characteristics_->setText(problem != nullptr ? characteristicsText(*problem) : QString());
  std::vector<SingularValue> values;
  if (problem != nullptr) {
    // A long spectrum is sampled evenly by rank.
    const int64_t lastRank = std::min(problem->rows, problem->columns) - 1;
    const double step = 1.0 * lastRank / std::max<int64_t>(1, std::ssize(problem->spectrum) - 1);
    for (const double value : problem->spectrum) {
      values.push_back({std::llround(step * values.size()), value});
    }
  }
  notes_->setText(problem != nullptr ? notesText(*problem) : QString());
  notes_->setHidden(notes_->text().isEmpty());
  spectrum_->setValues(values, false);
}

QString runText(const OptimizeResult& result) {
  const ProblemOutcome& first = result.problems.front();
  const ProblemOutcome& last = result.problems.back();
  if (result.problems.size() == 1) return toText(first.name) + ", " + problemText(first);
  QString text = first.layer ? pluralText(std::ssize(result.problems), "layer")
                             : pluralText(std::ssize(result.problems), "problem") + ", " +
                                   objectiveText(first);
  if (last.objective != first.objective) text += " then " + objectiveText(last);
  return last.regret ? text + ": " + ratioText(last.regret->adaptive) : text;
}

}  // namespace assay::gui
