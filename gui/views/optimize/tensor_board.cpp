#include "gui/views/optimize/tensor_board.h"

#include <QComboBox>
#include <QSplitter>
#include <cmath>

#include "gui/figures/figure_text.h"
#include "gui/views/board_parts.h"

namespace assay::gui {
namespace {

QString decibelText(double decibels) {
  if (std::isnan(decibels)) return "–";
  return std::isinf(decibels) ? "exact" : QString::number(decibels, 'f', 1) + " dB";
}

HeadlineText tensorHeadline(const AnalyzedTensor& tensor) {
  const auto& [found, elements, distribution, spectrum] = tensor.analysis;
  QString finding =
      QString("Size %1, precision %2, layout %3, and %4 flops a pass.")
          .arg(countText(found.size), numberText(found.numerical_precision),
               numberText(found.memory_layout_score), countText(found.computational_complexity));
  if (!elements.all_finite()) {
    finding +=
        QString(" %1 NaN and %2 infinite elements.").arg(elements.nans).arg(elements.infinities);
  }
  return {{{conditionText(found), "condition number"},
           {spectrum.rank ? QString::number(*spectrum.rank) : "–", "rank"},
           {percentText(found.sparsity), "sparsity"},
           {decibelText(elements.dynamic_range_db()), "dynamic range"},
           {decibelText(distribution.int8_snr_db), "int8 signal to noise"}},
          finding};
}

}  // namespace

TensorBoard::TensorBoard() {
  layOutColumn(this, {captioned("Tensor", tensor_),
                      headline_,
                      {splitterOf(Qt::Horizontal, {{new Panel("Spectrum", spectrum_), 50},
                                                   {new Panel("Histogram", histogram_), 50}}),
                       1}});
  connect(tensor_, &QComboBox::activated, this, &TensorBoard::draw);
}

void TensorBoard::setResult(std::shared_ptr<const AnalyzeResult> result) {
  result_ = std::move(result);
  tensor_->clear();
  for (const AnalyzedTensor& tensor : result_->tensors) {
    tensor_->addItem(toText(tensor.name) + " · " + shapeText(tensor.shape));
  }
  draw();
}

void TensorBoard::draw() {
  const int index = tensor_->currentIndex();
  HeadlineText text = index < 0 ? HeadlineText() : tensorHeadline(result_->tensors[index]);
  for (const std::string& note : result_->notes) text.finding += ' ' + toText(note);
  headline_->setText(text);
  const TensorAnalysis* analysis = index < 0 ? nullptr : &result_->tensors[index].analysis;
  const Spectrum spectrum = analysis != nullptr ? analysis->spectrum : Spectrum();
  spectrum_->setValues(spectrum.values, spectrum.is_estimate);
  spectrum_->resetZoom();
  histogram_->setTensor(analysis);
}

}  // namespace assay::gui
