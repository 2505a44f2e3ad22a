#include "gui/views/precision/plan_history.h"

namespace assay::gui {
namespace {

constexpr int kMostPlanSteps = 30;  // Each holds a plan's changed weights.

class PlanStep : public QUndoCommand {
 public:
  PlanStep(const QString& description, PlanHistory::Show show, PrecisionDocument before,
           PrecisionDocument after)
      : QUndoCommand(description),
        show_(std::move(show)),
        before_(std::move(before)),
        after_(std::move(after)) {}

  void undo() override { show_(before_); }
  void redo() override { show_(after_); }

 private:
  PlanHistory::Show show_;
  PrecisionDocument before_;
  PrecisionDocument after_;
};

}  // namespace

PlanHistory::PlanHistory(Show show) : show_(std::move(show)) { setUndoLimit(kMostPlanSteps); }

void PlanHistory::add(const QString& description, const PrecisionDocument& before,
                      const PrecisionDocument& after) {
  push(new PlanStep(description, show_, before, after));
}

}  // namespace assay::gui
