#pragma once

#include <QCheckBox>

#include "gui/figures/live_charts.h"
#include "gui/views/headline.h"
#include "gui/views/option_form.h"
#include "gui/views/steering_bar.h"
#include "gui/views/study_view.h"
#include "gui/views/table_view.h"

namespace assay::gui {

/// The live cache: caches serve a trace on a worker thread, and the user changes them meanwhile.
class SimulateView : public StudyView {
 public:
  explicit SimulateView(JobRunner& jobs);

  StudyInfo info() const override;
  bool canOpen(const OpenedFile& file) const override;
  /// A trace is served at once, or in a run that is under way, takes over.
  void open(const std::vector<OpenedFile>& files) override;
  ViewState state() const override;
  void restoreState(const ViewState& state) override;

 private:
  using Result = std::shared_ptr<const SimulateResult>;

  QWidget* newCacheControls();
  QWidget* newTrafficControls();
  Words tickedPolicies() const;
  void run() override;
  void rest() override;
  void start();
  void present(const Result& result);
  void showSettingsOf(const SimulateResult& result);

  SteeringBar* steering_;
  OptionForm* source_;
  // These are what a run starts with, and while it runs, what it has now.
  QSpinBox* capacity_;
  std::vector<QCheckBox*> policies_;
  QSpinBox* buckets_;
  Headline* headline_ = new Headline;
  SimulationChart* chart_ = new SimulationChart;
  TableView* holdings_ = new TableView("What each cache holds");
  size_t refusalsShown_ = 0;
};

}  // namespace assay::gui
