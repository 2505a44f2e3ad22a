#include "gui/views/precision/ranges_panel.h"

#include <QBoxLayout>

#include "gui/figures/figure_text.h"
#include "gui/figures/plan_text.h"
#include "gui/figures/tensor_charts.h"
#include "gui/views/panel.h"

namespace assay::gui {
namespace {

QString rangeMethodText(RangeMethod method) {
  if (method == RangeMethod::MinMax) return "least to greatest";
  if (method == RangeMethod::Extrapolated) return "with room for new inputs";
  return method == RangeMethod::Mse ? "least squared error" : "by percentile";
}

QString weightsText(const RoundingReport& rounding) {
  QStringList steps;
  if (rounding.equalized) steps << "channels equalised";
  if (rounding.error_compensated) steps << "rounding errors compensated";
  if (rounding.bias_corrected) steps << "bias corrected";
  return "No weight is clipped" + (steps.isEmpty() ? QString() : ": " + steps.join(", ")) + '.';
}

}  // namespace

RangesPanel::RangesPanel()
    : Panel("Ranges"),
      inputFacts_(newNote({}, ThemedLabel::Tone::Normal)),
      input_(new RangeChart("Input")),
      weightFacts_(newNote({}, ThemedLabel::Tone::Normal)),
      weights_(new RangeChart("Weight")) {
  input_->setEmptyText(
      "After an analysis, select a convolution or a product to see its inputs and "
      "weights, and the range that " +
      schemeText(kFixedRuleScheme) + " covers.");
  for (const auto& [facts, chart] : {std::pair(inputFacts_, input_), {weightFacts_, weights_}}) {
    facts->setContentsMargins(10, 4, 6, 0);
    body().addWidget(facts);
    body().addWidget(chart, 1);
  }
}

void RangesPanel::showChoice(const PrecisionRecommendation* choice) {
  const RoundingReport* rounding =
      choice != nullptr && choice->rounding ? &*choice->rounding : nullptr;
  const bool weighted = rounding != nullptr && !rounding->weights.counts.empty();
  inputFacts_->setHidden(rounding == nullptr);
  weightFacts_->setHidden(!weighted);
  weights_->setHidden(!weighted);
  if (rounding == nullptr) return input_->setHistogram(nullptr);
  const auto [low, high] = rounding->clip_range;
  input_->setHistogram(&rounding->input, rounding->clip_range);
  inputFacts_->setText(schemeText(kFixedRuleScheme) +
                       (forms_regions(choice->scheme) ? " covers" : " would cover") +
                       " inputs from " + numberText(low) + " to " + numberText(high) + " (" +
                       rangeMethodText(rounding->range_method) + "), clipping " +
                       percentText(rounding->clip_rate) + '.');
  weights_->setHistogram(&rounding->weights, rounding->weights.span);
  weightFacts_->setText(weightsText(*rounding));
}

}  // namespace assay::gui
