#include "gui/views/optimize/stream_controls.h"

#include "experiments/studies/optimize/optimize_stream.h"
#include "gui/figures/figure_text.h"
#include "gui/views/board_parts.h"
#include "gui/views/optimize/optimize_controls.h"

namespace assay::gui {
namespace {

constexpr Amount kExploration{.most = 10, .step = 0.5, .decimals = 1};
constexpr Amount kForgetting{.most = 100, .unit = "%", .decimals = 1, .scale = 100};
constexpr int kCountFieldChars = 10;

QWidget* labelled(const QString& label, const QString& name, QWidget* field, const QString& help) {
  if (auto* box = qobject_cast<QAbstractSpinBox*>(field)) {
    box->setKeyboardTracking(false);  // Typing 128 must not first make a change to 1.
    box->setFixedWidth(box->fontMetrics().horizontalAdvance('0') * kCountFieldChars);
  } else if (auto* choice = qobject_cast<QComboBox*>(field)) {
    choice->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  }
  return layOutRow(new QWidget, {new ThemedLabel(label), named(field, name, help)});
}

}  // namespace

StreamControls::StreamControls(SteeringBar& steering) : steering_(steering) {
  layOutColumn(this, {newProblemsRow(), newSelectorRow()}, 4, {10, 4, 10, 4});
  connect(&fields_, &FieldBinder::edited, this, &StreamControls::sendEdits);
  setStart({});
  follow(nullptr);
}

QWidget* StreamControls::newProblemsRow() {
  QSpinBox* batch = fields_.count(family_.batch, 0, kLongestSide);
  batch->setSpecialValueText("all rows");
  layOutRow(kind_,
            {labelled("Objective", "Objective now",
                      fields_.choice(family_.objective, choicesOf(kObjectiveNames)),
                      "What the next problems minimise"),
             labelled("Rows", "Rows now", fields_.count(family_.rows, 2, kLongestSide),
                      "Of the next problems' data"),
             labelled("Batch", "Batch now", batch, "Rows in a mini-batch"),
             labelled("Condition", "Condition now",
                      fields_.amount(family_.condition_number, kConditionAmount),
                      "The next problems' condition numbers lie around this"),
             labelled("Sparsity", "Sparsity now", fields_.amount(family_.sparsity, kSparsityAmount),
                      "Their shares of zeros lie around this")},
            12);
  return layOutRow(new QWidget, {kind_, kSpareRoom});
}

QWidget* StreamControls::newSelectorRow() {
  QSpinBox* drift = fields_.count(drift_, 0, kMostProblemsOffered);
  drift->setSpecialValueText("none");
  driftField_ =
      labelled("Drift", "Drift", drift, "How many problems a later change of kind is spread over");
  connect(prior_, &QCheckBox::clicked, this, [this](bool on) {
    learning_.use_prior = on;
    sendEdits();
  });
  wipe_ = newButton(
      "Wipe history", [this] { steering_.change("history", "wipe"); },
      "Make the selector forget every run so far. A history file keeps them");
  return layOutRow(
      new QWidget,
      {driftField_,
       labelled("Exploration", "Exploration", fields_.amount(learning_.exploration, kExploration),
                "How readily the selector tries an optimiser that it is unsure of"),
       labelled("Forgetting", "Forgetting", fields_.amount(learning_.forgetting, kForgetting),
                "The share of its weight that a run loses with each later, similar one"),
       labelled("Learns from", "Learns from",
                fields_.choice(feedback_, Choices<Feedback>{{Feedback::Chosen, "its choice"},
                                                            {Feedback::All, "all five"}}),
                "Which runs the selector is told of"),
       named(prior_, "Prior", "Start from the shipped knowledge of what suits what"), wipe_,
       kSpareRoom},
      12);
}

void StreamControls::setStart(const OptimizeOptions& options) {
  family_ = options.stream.before;
  drift_ = options.stream.drift;
  learning_ = options.learning;
  feedback_ = options.feedback;
  showSettings();
}

void StreamControls::applyTo(OptimizeOptions& options) const {
  if (options.generates()) options.stream.drift = drift_;
  options.learning = learning_;
  options.feedback = feedback_;
}

void StreamControls::setGenerated(bool generated) {
  for (QWidget* part : {kind_->parentWidget(), driftField_}) part->setVisible(generated);
}

void StreamControls::follow(const OptimizeResult* running) {
  const bool generates = running != nullptr && running->family;
  wipe_->setEnabled(running != nullptr);
  kind_->setEnabled(generates);
  driftField_->setEnabled(generates || running == nullptr);
  // An edit that is still on its way to the study must not be undone by an older snapshot.
  const std::string latest =
      generates ? format_family(*running->family) + std::to_string(running->refusals.size()) : "";
  if (std::exchange(followed_, latest) == latest || !generates) return;
  family_ = *running->family;
  showSettings();
}

QStringList StreamControls::settings() const {
  return toText(fmt::format("{},drift={},exploration={:g},forgetting={:g},feedback={},no-prior={}",
                            format_family(family_), drift_, learning_.exploration,
                            learning_.forgetting, format_word(feedback_), !learning_.use_prior))
      .split(',');
}

void StreamControls::showSettings() {
  sent_ = settings();
  fields_.refresh();
  prior_->setChecked(learning_.use_prior);
}

void StreamControls::sendEdits() {
  const QStringList before = std::exchange(sent_, settings());
  for (const QString& setting : std::as_const(sent_)) {
    if (!before.contains(setting))
      steering_.change(setting.section('=', 0, 0), setting.section('=', 1));
  }
}

}  // namespace assay::gui
