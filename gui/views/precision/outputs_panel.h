#pragma once

#include <array>
#include <memory>

#include "assay/precision/recommendation.h"
#include "gui/views/panel.h"

class QComboBox;
class QStackedWidget;

namespace assay::gui {

class AgreementChart;
class PictureBox;
class ThemedLabel;
class TopClassChart;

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
  QComboBox* sample_;
  QComboBox* output_;
  QComboBox* form_;
  ThemedLabel* caption_;
  QStackedWidget* pages_;
  AgreementChart* scatter_;
  TopClassChart* classes_;
  /// The original, the plan, and their difference.
  std::array<PictureBox*, 3> pictures_{new PictureBox, new PictureBox, new PictureBox};
  bool drawn_ = false;  ///< It draws only while it is in sight.
};

}  // namespace assay::gui
