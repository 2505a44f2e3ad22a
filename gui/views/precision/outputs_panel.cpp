#include "gui/views/precision/outputs_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <algorithm>
#include <cmath>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

// Smaller or thinner arrays are lists, such as of boxes or of characters' scores.
constexpr int kLeastPictureSide = 16;
constexpr int kMostPictureAspect = 12;
constexpr int kOutputNameChars = 16;

enum OutputForm { ScatterForm, ClassesForm, PicturesForm };  // In the order of the pages.

bool looksLikePicture(const Shape& shape) {
  const QSize size = pictureSize(shape);
  const auto [shorter, longer] = std::minmax({size.width(), size.height()});
  return shorter >= kLeastPictureSide && longer <= kMostPictureAspect * shorter;
}

bool looksLikeScores(const Tensor& tensor) {
  return is_floating(tensor.dtype()) && tensor.size() > 1 &&
         std::ranges::max(tensor.shape()) == tensor.size();
}

QString whyNothingIsDrawn(const PrecisionReport* report, const OutputPair* pair) {
  if (report == nullptr) {
    return "After an analysis, the plan's outputs appear here beside the original's, for the "
           "samples where they differ most.";
  }
  if (pair != nullptr)
    return "The plan changes this output's shape to " + shapeText(pair->planned.shape()) + '.';
  if (report->chosen.schemes.empty()) {
    return "The plan changes no node, so there is nothing to compare. Pin a node to see its "
           "effect.";
  }
  return "This result keeps no outputs: they are too large, or its .npz file is missing.";
}

}  // namespace

OutputsPanel::OutputsPanel() : Panel("Outputs") {
  for (Plot* chart : std::initializer_list<Plot*>{scatter_, classes_}) {
    chart->setMinimumSize(240, 140);
    pages_->addWidget(chart);
  }
  pages_->addWidget(
      layOutRow(new QWidget, {{pictures_[0], 1}, {pictures_[1], 1}, {pictures_[2], 1}}));
  caption_->setContentsMargins(10, 3, 6, 0);
  body().addWidget(caption_);
  body().addWidget(pages_, 1);
  for (QComboBox* choice : {sample_, output_, form_}) addTool(choice);

  connect(sample_, &QComboBox::activated, this, &OutputsPanel::offerOutputs);
  connect(output_, &QComboBox::activated, this, &OutputsPanel::offerForms);
  connect(form_, &QComboBox::activated, this, &OutputsPanel::draw);
}

void OutputsPanel::setReport(std::shared_ptr<const PrecisionReport> report) {
  report_ = std::move(report);
  sample_->clear();
  for (size_t rank = 0; report_ && rank < report_->worst_samples.size(); ++rank) {
    sample_->addItem(QString("Worst %1: ").arg(rank + 1) +
                     percentText(report_->worst_samples[rank].loss));
  }
  sample_->setHidden(sample_->count() == 0);
  offerOutputs();
}

void OutputsPanel::showEvent(QShowEvent* /*event*/) {
  if (!drawn_) draw();
}

const OutputPair* OutputsPanel::chosenPair() const {
  if (output_->count() == 0) return nullptr;
  return &report_->worst_samples[sample_->currentIndex()].outputs[output_->currentIndex()];
}

void OutputsPanel::offerOutputs() {
  const QString before = output_->currentText();
  output_->clear();
  if (sample_->count() > 0) {
    const int room = fontMetrics().horizontalAdvance('0') * kOutputNameChars;
    for (const OutputPair& pair : report_->worst_samples[sample_->currentIndex()].outputs) {
      output_->addItem(fontMetrics().elidedText(toText(pair.name), Qt::ElideLeft, room));
    }
  }
  output_->setCurrentIndex(std::max(0, output_->findText(before)));
  output_->setHidden(output_->count() < 2);
  offerForms();
}

void OutputsPanel::offerForms() {
  const QString before = form_->count() > 1 ? form_->currentText() : QString();
  form_->clear();
  if (const OutputPair* pair = chosenPair()) {
    if (looksLikePicture(pair->fp32.shape())) form_->addItem("Pictures", PicturesForm);
    if (looksLikeScores(pair->fp32)) form_->addItem("Top classes", ClassesForm);
  }
  form_->addItem("Scatter", ScatterForm);
  form_->setCurrentIndex(std::max(0, form_->findText(before)));
  form_->setHidden(form_->count() < 2);
  draw();
}

void OutputsPanel::draw() {
  drawn_ = isVisible();
  if (!drawn_) return;
  const OutputPair* pair = chosenPair();
  const bool comparable = pair != nullptr && pair->fp32.shape() == pair->planned.shape();
  const int form = comparable ? form_->currentData().toInt() : ScatterForm;
  pages_->setCurrentIndex(form);
  caption_->setHidden(pair == nullptr);
  if (pair != nullptr) {
    const QString origin = toText(report_->worst_samples[sample_->currentIndex()].origin);
    caption_->setText(origin.section('/', -1) + " · " + toText(pair->name) + ' ' +
                      shapeText(pair->fp32.shape()));
  }
  if (!comparable) {
    scatter_->setEmptyText(whyNothingIsDrawn(report_.get(), pair));
    scatter_->setOutputs({}, {});
  } else if (form == PicturesForm) {
    drawPictures(*pair);
  } else if (form == ClassesForm) {
    classes_->setOutputs(pair->fp32, pair->planned);
  } else {
    scatter_->setOutputs(pair->fp32, pair->planned);
  }
}

void OutputsPanel::drawPictures(const OutputPair& pair) {
  std::vector<float> errors = pair.planned.to_vector<float>();
  std::ranges::transform(errors, pair.fp32.to_vector<float>(), errors.begin(),
                         [](float planned, float fp32) { return std::abs(planned - fp32); });
  const Tensor difference = Tensor::from_values(errors).reshape(pair.fp32.shape());
  const std::pair<float, float> range = finiteRange(pair.fp32);
  const float worst = finiteRange(difference).second;
  pictures_[0]->setPicture(pictureOf(pair.fp32, range), "original");
  pictures_[1]->setPicture(pictureOf(pair.planned, range), "Plan");
  pictures_[2]->setPicture(pictureOf(difference, {0, worst}), "Error, 0 to " + numberText(worst));
}

}  // namespace assay::gui
