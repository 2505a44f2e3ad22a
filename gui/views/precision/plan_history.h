#pragma once

#include <QUndoStack>

#include "gui/views/precision/precision_document.h"

namespace assay::gui {

/// The plans that the user has tried. Each step keeps its result, so undoing measures nothing.
class PlanHistory : public QUndoStack {
 public:
  using Show = std::function<void(const PrecisionDocument&)>;

  explicit PlanHistory(Show show);

  /// Shows `after`.
  void add(const QString& description, const PrecisionDocument& before,
           const PrecisionDocument& after);

 private:
  Show show_;
};

}  // namespace assay::gui
