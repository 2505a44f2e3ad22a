#pragma once

#include <QStackedWidget>
#include <array>
#include <memory>

#include "assay/precision/recommendation.h"
#include "gui/figures/output_charts.h"
#include "gui/figures/tensor_picture.h"
#include "gui/views/board_parts.h"
#include "gui/views/panel.h"

namespace assay::gui {

/// The plan's outputs beside the original's, on the samples where they differ most: as pictures,
/// top classes or a scatter plot, by the output's shape.
class OutputsPanel : public Panel {
 public:
  OutputsPanel();

  /// Null for none.
  void setReport(std::shared_ptr<const PrecisionReport> report);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  const OutputPair* chosenPair() const;
  void offerOutputs();
  void offerForms();
  void draw();
  void drawPictures(const OutputPair& pair);

  std::shared_ptr<const PrecisionReport> report_;
  QComboBox* sample_ = headingChoice("Sample on show");
  QComboBox* output_ = headingChoice("Output on show");
  QComboBox* form_ = headingChoice("Drawn as");
  ThemedLabel* caption_ = newCaption()->elide();
  QStackedWidget* pages_ = new QStackedWidget;
  AgreementChart* scatter_ = new AgreementChart;
  TopClassChart* classes_ = new TopClassChart;
  /// The original, the plan, and their difference.
  std::array<PictureBox*, 3> pictures_{new PictureBox, new PictureBox, new PictureBox};
  bool drawn_ = false;  ///< It draws only while it is in sight.
};

}  // namespace assay::gui
