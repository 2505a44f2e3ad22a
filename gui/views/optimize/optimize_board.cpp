#include "gui/views/optimize/optimize_board.h"

#include <QAbstractButton>
#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QSplitter>

#include "gui/figures/choice_chart.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/race_chart.h"
#include "gui/figures/regret_chart.h"
#include "gui/figures/score_chart.h"
#include "gui/figures/tensor_charts.h"
#include "gui/views/board_parts.h"
#include "gui/views/optimize/choice_inspector.h"
#include "gui/views/optimize/optimize_text.h"

namespace assay::gui {
namespace {

constexpr int kReplayMs = 2500;

}  // namespace

OptimizeBoard::OptimizeBoard()
    : headline_(new Headline),
      scores_(new ScoreChart),
      regrets_(new RegretChart),
      choices_(new ChoiceChart),
      race_(new RaceChart),
      spectrum_(new SpectrumChart),
      characteristics_(new ThemedLabel),
      notes_(new ThemedLabel({}, ThemedLabel::Tone::Muted)),
      inspector_(new ChoiceInspector),
      score_(headingChoice("Score on show", {"Mean of its runs", "Expected on the problem"})),
      replay_(new QAction("Race again", this)),
      racePanel_(new Panel("Convergence", race_)) {
  racePanel_->addTool(replay_);
  streamPanels_ = {chartPanel("Scores", scores_, {score_}), new Panel("Running regret", regrets_)};
  top_ = splitterOf(Qt::Horizontal, {{streamPanels_[0], 43},
                                     {streamPanels_[1], 30},
                                     {new Panel("What it would choose", choices_), 27}});
  bottom_ = splitterOf(Qt::Horizontal, {{racePanel_, 33},
                                        {new Panel("The problem's data", newTensorPage()), 30},
                                        {new Panel("Why this choice", inspector_), 37}});
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(kBoardGap);
  layout->addWidget(headline_);
  layout->addWidget(splitterOf(Qt::Vertical, {{top_, 52}, {bottom_, 48}}), 1);
  for (Plot* chart : std::initializer_list<Plot*>{scores_, regrets_, choices_, race_, spectrum_}) {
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
  connect(scores_, &StreamChart::problemClicked, this, &OptimizeBoard::problemClicked);
  connect(regrets_, &StreamChart::problemClicked, this, &OptimizeBoard::problemClicked);
  setResult(nullptr, {}, 0);
}

void OptimizeBoard::setResult(std::shared_ptr<const OptimizeResult> result,
                              std::vector<StreamMoment> earlier, int position) {
  const OptimizeResult* before = moment_.result.get();
  const bool same = result && before != nullptr && (result.get() == before || !before->finished);
  moment_.result = std::move(result);
  earlier_ = std::move(earlier);
  if (moment_.result) arrange(moment_.isStream());
  setPosition(position);
  if (same) return;
  for (Plot* chart : std::initializer_list<Plot*>{scores_, regrets_, choices_, race_, spectrum_}) {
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
  regrets_->setMoment(moment_, earlier_);
  choices_->setMoment(moment_);
  race_->setMoment(moment_, earlier_, stream ? 1 : 1.0 * position / kRaceSteps);
  inspector_->setProblem(moment_.latest());
  drawTensor();
}

QWidget* OptimizeBoard::newTensorPage() {
  characteristics_->setContentsMargins(10, 4, 4, 0);
  characteristics_->setMinimumWidth(1);
  notes_->setContentsMargins(10, 0, 4, 0);
  notes_->setWordWrap(true);
  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(characteristics_);
  layout->addWidget(notes_);
  layout->addWidget(spectrum_, 1);
  return page;
}

// With a single problem, the race takes the place of the charts that follow a stream.
void OptimizeBoard::arrange(bool stream) {
  QSplitter* row = stream ? bottom_ : top_;
  if (racePanel_->parentWidget() == row) return;
  for (QWidget* panel : streamPanels_) panel->setVisible(stream);
  row->insertWidget(0, racePanel_);
  racePanel_->findChild<QAbstractButton*>()->setVisible(stream);
  top_->setSizes(stream ? QList{4300, 3000, 2700} : QList{6500, 0, 0, 3500});
  bottom_->setSizes(stream ? QList{3300, 3000, 3700} : QList{5000, 5000});
}

void OptimizeBoard::drawScores() {
  scores_->setMoment(moment_, earlier_, static_cast<ScoreChart::Score>(score_->currentIndex()));
}

void OptimizeBoard::drawTensor() {
  const ProblemOutcome* problem = moment_.latest();
  characteristics_->setText(problem != nullptr ? characteristicsText(*problem) : QString());
  std::vector<SingularValue> values;
  QStringList notes;
  if (problem != nullptr) {
    for (const std::string& note : problem->notes) notes << toText(note);
    // A long spectrum is sampled evenly by rank.
    const int64_t lastRank = std::min(problem->rows, problem->columns) - 1;
    const double step = 1.0 * lastRank / std::max<int64_t>(1, std::ssize(problem->spectrum) - 1);
    for (const double value : problem->spectrum) {
      values.push_back({std::llround(step * values.size()), value});
    }
  }
  notes_->setText(notes.join(' '));
  notes_->setVisible(!notes.isEmpty());
  spectrum_->setValues(values, false);
}

}  // namespace assay::gui
