#pragma once

#include <QAction>
#include <QUndoStack>
#include <set>

#include "gui/jobs/jobs.h"
#include "gui/views/precision/precision_controls.h"
#include "gui/views/precision/precision_scene.h"
#include "gui/views/steering_bar.h"
#include "gui/views/study_view.h"

namespace assay::gui {

class DefaultRuntime;
class PlanMaker;
class PrecisionBoard;

/// The precision study: opens its files, runs it, tries the user's changes on the same analysis,
/// and hands what comes back to the board.
class PrecisionView : public StudyView {
 public:
  explicit PrecisionView(JobRunner& jobs);

  StudyInfo info() const override;
  bool canOpen(const OpenedFile& file) const override;
  /// A model opened together with samples is analysed at once. Several results of one model stand
  /// side by side, with the last on show.
  void open(const std::vector<OpenedFile>& files) override;
  void takeModel(const OpenModel& model) override;
  void selectNode(std::optional<NodeId> node) override;
  InputFile shownModel() const override;
  ViewState state() const override;
  void restoreState(const ViewState& state) override;
  /// Before an analysis, it lists the model's nodes.
  QString command() const override;
  QList<QAction*> editActions() const override;

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  /// Any may be empty.
  struct Paths {
    QString model{};
    QString samples{};
    QStringList results{};
  };

  void run() override;
  void connectEditing();
  /// Starts the search for the default runtime, unless one has been chosen.
  void findRuntime();
  void load(const Paths& paths);
  void adopt(const Paths& paths, std::vector<PrecisionScene> scenes);
  /// Shows a model that has no result, and starts no analysis.
  void offerModel(const QString& path, const PrecisionScene& scene);
  /// Tells the other views of the model and the samples that are chosen.
  void shareModel();
  void chooseSamples();
  void editStrategy();
  void analyse();
  /// Measures the result's plan again under the controls' rules, as a step that can be undone.
  /// Without a result, the rules wait for the next analysis.
  void tryRules(const QString& description);
  /// Goes back to the settled scene, and to its rules.
  void rest() override;
  /// Shows `after`, as a step that can be undone.
  void addStep(const QString& description, const PrecisionScene& after);
  void exportModel();
  void requestLayer();
  /// Shows `scene`, and makes it what a failed or cancelled analysis goes back to.
  void settle(const PrecisionScene& scene);

  JobSlot finding_;
  JobSlot taking_;  ///< Reads another view's model, which that view reports any failure of.
  std::shared_ptr<DefaultRuntime> defaultRuntime_;
  PrecisionControls* controls_ = new PrecisionControls;
  SteeringBar* steering_ = new SteeringBar(study_, {});
  PrecisionBoard* board_;
  QAction* export_ = new QAction("Export the &Model…", this);
  QUndoStack history_;
  QAction* undo_ = history_.createUndoAction(this, "&Undo");
  QAction* redo_ = history_.createRedoAction(this, "&Redo");
  std::shared_ptr<PlanMaker> maker_;
  PrecisionScene settled_;
  /// Those that were opened or saved.
  std::set<std::weak_ptr<const PrecisionResult>, std::owner_less<>> onDisk_;
  bool trying_ = false;  ///< The job is tryRules()'s.
};

}  // namespace assay::gui
