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
  /// Makes it the input, and lists its layers unless there is a result to show.
  void takeModel(const OpenModel& model) override;
  void selectNode(std::optional<NodeId> node) override;
  InputFile shownModel() const override;
  ViewState state() const override;
  void restoreState(const ViewState& state) override;

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  using Result = std::shared_ptr<const ConvResult>;

  /// What is known of an input that has not been timed.
  struct Untimed {
    Result layers;  ///< Null if it has none that can be.
    QString finding;
  };

  void run() override;
  void rest() override;
  /// Sets the input, and has its layers listed once the view is on screen.
  void offerInput(const QString& path, const Words& shapes);
  void listLayers();
  void showUntimed();
  void forgetUntimed();
  void setInput(const QString& path, const Words& shapes);
  void openInput(const QString& path, const Words& shapes = {}, std::optional<NodeId> node = {});
  /// `node` is selected as soon as the layers are known.
  void timeLayers(std::optional<NodeId> node);
  void present(const Result& result);
  /// Shows `result`, and makes it what a failed or cancelled run goes back to.
  void settle(const Result& result, bool saved);
  void applyHints();

  JobSlot judging_;
  JobSlot listing_;
  ThemedLabel* inputNote_ = newNote();
  FileButton* input_ = new FileButton("Choose…");
  OptionForm* shapes_ = OptionForm::of<ConvOptions>({{"shape", "Shapes"}});
  OptionForm* settings_ = OptionForm::of<ConvOptions>({{"precision"}, {"map"}, {"retune"}});
  HintsEditor* hints_;

  ConvBoard* board_ = new ConvBoard;
  Result settled_;
  std::optional<Untimed> untimed_;
  bool mustList_ = false;
  std::optional<NodeId> wantedNode_;  ///< To select once the layers are known.
};

}  // namespace assay::gui
