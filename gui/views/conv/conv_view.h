#pragma once

#include "experiments/studies/conv/conv_study.h"
#include "gui/jobs/jobs.h"
#include "gui/views/conv/conv_board.h"
#include "gui/views/dialogs.h"
#include "gui/views/option_form.h"
#include "gui/views/study_view.h"

namespace assay::gui {

class HintsEditor;

/// The convolution study: opens its files, runs it, and shows what edited hints would pick.
class ConvView : public StudyView {
 public:
  explicit ConvView(JobRunner& jobs);

  StudyInfo info() const override;
  bool canOpen(const OpenedFile& file) const override;
  /// A layer list or a model is timed at once.
  void open(const std::vector<OpenedFile>& files) override;
  /// Times the model unless it is on show already, and selects the layer.
  bool openLayer(const ModelLayer& layer) override;

 private:
  using Result = std::shared_ptr<const ConvResult>;

  void run() override;
  void rest() override { present(settled_); }
  void setInput(const QString& path, const Words& shapes);
  void openInput(const QString& path, const Words& shapes = {}, std::optional<NodeId> node = {});
  /// `node` is selected as soon as the layers are known.
  void timeLayers(std::optional<NodeId> node);
  void present(const Result& result);
  /// Shows `result`, and makes it what a failed or cancelled run goes back to.
  void settle(const Result& result, bool saved);
  void applyHints();

  JobSlot judging_;
  FileButton* input_ = new FileButton("Choose…");
  OptionForm* shapes_ = OptionForm::of<ConvOptions>({{"shape", "Shapes"}});
  OptionForm* settings_ = OptionForm::of<ConvOptions>({{"precision"}, {"map"}, {"retune"}});
  HintsEditor* hints_;

  ConvBoard* board_ = new ConvBoard;
  Result settled_;
  std::optional<NodeId> wantedNode_;
};

}  // namespace assay::gui
