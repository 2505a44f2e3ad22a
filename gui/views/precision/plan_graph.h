#pragma once

#include <QWidget>
#include <functional>

#include "assay/precision/recommendation.h"
#include "gui/views/graph_panel.h"
#include "gui/views/precision/plan_marks.h"
#include "gui/views/precision/precision_scene.h"

namespace assay::gui {

/// A strip with a remark and its buttons, such as which other plan the graph shows, and the way
/// back. It is hidden while it has no text.
class PlanBar : public QWidget {
 public:
  PlanBar();

  void addButton(const QString& text, const QString& help, const std::function<void()>& onClick);
  void setText(const QString& text);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  ThemedLabel* text_ = newNote({}, Tone::Normal);
};

/// A plan of the same model, to compare with.
struct ComparedPlan {
  QString name;  ///< To follow "Against", as in "the fixed rule".
  PlanPoint plan;
  bool sameAxes = true;  ///< Its loss and its cost were measured in the same terms and runtime.
};

/// The graph, coloured by the chosen plan or by another from the front, with its integer regions,
/// conversions and pins, or with its differences from another plan. While an analysis runs, the
/// colours are each node's sensitivity.
class PlanGraph : public GraphPanel {
  Q_OBJECT

 public:
  explicit PlanGraph(JobRunner& jobs);

  /// Goes back to the chosen plan. A comparison stays as long as the model does.
  void setScene(const PrecisionScene& scene);
  /// Empty for the chosen plan.
  void showPlan(std::optional<PlanPoint> plan);
  void compareWith(std::optional<ComparedPlan> other);

  const std::optional<PlanPoint>& planOnShow() const { return onShow_; }
  const std::optional<ComparedPlan>& compared() const { return compared_; }

  /// The flags, for a list that always shows the chosen plan.
  std::map<NodeId, QString> notesOnChosenPlan() const;

 signals:
  void recoloured();
  /// The user wants the plan on show to be the chosen one.
  void planAdopted(const assay::gui::NodeSchemes& schemes);

 private:
  void offerProfile();
  /// From the plan compared with, or else from the chosen one. Returns how many there are, in
  /// words.
  QString markDifferences(NodeSchemes& schemes, GraphMarks& marks) const;
  void recolour();

  QComboBox* colouring_ = headingChoice("Colour by", {"Scheme", "Loss", "Time", "Speed-up"});
  PlanBar* showBar_ = new PlanBar;
  PlanBar* compareBar_ = new PlanBar;
  ThemedLabel* remark_ = newNote();
  PrecisionScene scene_;
  std::optional<PlanPoint> onShow_;
  std::optional<ComparedPlan> compared_;
};

}  // namespace assay::gui
