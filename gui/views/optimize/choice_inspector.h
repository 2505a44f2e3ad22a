#pragma once

#include <QScrollArea>

#include "experiments/studies/optimize/optimize_study.h"

namespace assay::gui {

class ThemedLabel;

/// The selector's reasons for one choice, and how each optimiser then fared.
class ChoiceInspector : public QScrollArea {
 public:
  ChoiceInspector();

  /// Null for none.
  void setProblem(const ProblemOutcome* problem);

 private:
  struct Row {
    ThemedLabel* name;
    ThemedLabel* expected;
    ThemedLabel* outcome;
  };

  ThemedLabel* reasoning_;
  QWidget* table_;
  PerAlgorithm<Row> rows_{};
};

}  // namespace assay::gui
