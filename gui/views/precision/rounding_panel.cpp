#include "gui/views/precision/rounding_panel.h"

#include <QBoxLayout>
#include <QScrollArea>

#include "experiments/studies/precision/sensitivity_text.h"
#include "gui/figures/plan_text.h"
#include "gui/views/board_parts.h"

namespace assay::gui {
namespace {

constexpr int kLeastChartHeight = 150;

QString rangeMethodText(RangeMethod method) {
  if (method == RangeMethod::MinMax) return "least to greatest";
  if (method == RangeMethod::Extrapolated) return "with room for new inputs";
  return method == RangeMethod::Mse ? "least squared error" : "by percentile";
}

QString inputText(const PrecisionRecommendation& choice) {
  const RoundingReport& rounding = *choice.rounding;
  QString text =
      schemeText(kFixedRuleScheme) + (forms_regions(choice.scheme) ? " covers" : " would cover") +
      " inputs from " + numberText(rounding.clip_range.low) + " to " +
      numberText(rounding.clip_range.high) + " (" + rangeMethodText(rounding.range_method) +
      "), clipping " + percentText(rounding.clip_rate) + '.';
  if (rounding.errors) text += " Its step is " + numberText(rounding.errors->input_scale) + '.';
  return text;
}

QString causeText(const RoundingErrors& errors) {
  QString text = toText(describe_cause(errors));
  if (errors.worst_sample.empty()) return text;
  return text + " Its output strays most, by " + percentText(errors.worst_sample_error) + ", on " +
         toText(errors.worst_sample).section('/', -1) + '.';
}

QString refinementsText(const RoundingReport& rounding) {
  QStringList steps;
  if (rounding.equalized) steps << "channels equalised";
  if (rounding.refitted) steps << "refitted to the rounded inputs";
  if (rounding.error_compensated) steps << "rounding errors compensated";
  if (rounding.bias_corrected) steps << "bias corrected";
  return "No weight is clipped" + (steps.isEmpty() ? QString() : ": " + steps.join(", ")) + '.';
}

}  // namespace

RoundingPanel::RoundingPanel() : Panel("Rounding") {
  std::vector<Part> parts;
  for (const auto& [facts, chart] : {std::pair<ThemedLabel*, Plot*>(cause_, channels_),
                                     {inputFacts_, input_},
                                     {weightFacts_, weights_}}) {
    facts->setContentsMargins(10, 4, 6, 0);
    chart->setMinimumHeight(kLeastChartHeight);
    parts.insert(parts.end(), {facts, {chart, 1}});
  }
  body().addWidget(newScroller(layOutColumn(new QWidget, parts, 0)), 1);
}

void RoundingPanel::showChoice(const PrecisionRecommendation* choice) {
  const RoundingReport* rounding =
      choice != nullptr && choice->rounding ? &*choice->rounding : nullptr;
  const RoundingErrors* errors = choice != nullptr ? rounding_errors_of(*choice) : nullptr;
  const bool weighted = rounding != nullptr && !rounding->weights.counts.empty();
  cause_->setHidden(errors == nullptr);
  channels_->setHidden(errors == nullptr);
  inputFacts_->setHidden(rounding == nullptr);
  weightFacts_->setHidden(!weighted);
  weights_->setHidden(!weighted);
  input_->setEmptyText(choice != nullptr ? "This node has no weights in int8. Select a convolution "
                                           "or a product to see what rounding does to it."
                                         : "After an analysis, select a convolution or a product "
                                           "to see what rounding does to it.");
  if (rounding == nullptr) return input_->setHistogram(nullptr);
  input_->setHistogram(&rounding->input, rounding->clip_range,
                       errors != nullptr ? errors->input_scale : 0);
  inputFacts_->setText(inputText(*choice));
  weights_->setHistogram(&rounding->weights, rounding->weights.span);
  weightFacts_->setText(refinementsText(*rounding));
  if (errors == nullptr) return;
  cause_->setText(causeText(*errors));
  channels_->setErrors(errors->by_channel, errors->channels_each);
}

}  // namespace assay::gui
