#include "gui/views/conv/conv_view.h"

#include <QFormLayout>

#include "assay/tuning/performance_hints.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

constexpr int kLongestEditedSide = 999;
constexpr double kLeastEditedRate = 0.1;
constexpr double kMostEditedRate = 99'999;

bool isModelPath(const QString& path) { return path.endsWith(".onnx", Qt::CaseInsensitive); }

QString convInputOf(const ConvResult& result) {
  const std::vector<InputFile>& inputs = result.provenance.inputs;
  return inputs.empty() ? QString() : toText(inputs.front().path);
}

}  // namespace

/// The seven hints, with buttons that go back to the measured ones and to the fixed rule's.
class HintsEditor : public QWidget {
 public:
  explicit HintsEditor(const std::function<void()>& onChange) {
    Choices<ConvolutionAlgorithm> algorithms;
    for (const ConvolutionAlgorithm algorithm : convolution_algorithms()) {
      algorithms.emplace_back(algorithm, toText(kConvolutionAlgorithmNames.name(algorithm)));
    }
    QWidget* tile = layOutRow(new QWidget,
                              {{named(newSide(hints_.tile_size.height), "Tile height"), 1},
                               new ThemedLabel("×"),
                               {named(newSide(hints_.tile_size.width), "Tile width"), 1}},
                              3);
    QPushButton* toFixed = newButton("Fixed rule", [this] { adopt({}); }, "The default hints");

    QFormLayout& form = *newSettingsForm(this);
    form.addRow(newHeading("Hints"));
    addSetting(form, "Small", fields_.choice(hints_.small_kernel_algorithm, algorithms),
               "small_kernel_algorithm: what the rule runs on a kernel that is not large");
    addSetting(form, "Large", fields_.choice(hints_.large_kernel_algorithm, algorithms),
               "large_kernel_algorithm: what the rule runs on a large kernel");
    addSetting(form, "Large is", newSide(hints_.fft_threshold, "from side "),
               "fft_threshold: a kernel with a side of this or more is large");
    addSetting(form, "Winograd", newSide(hints_.winograd_threshold, "up to side "),
               "winograd_threshold: above this side, Winograd gives way to direct");
    addSetting(form, "FFT tile", tile,
               "tile_size: the outputs of one tile. The nearest size that a layer has is used");
    addSetting(form, "Memory", newRate(hints_.memory_bandwidth, " GB/s"),
               "memory_bandwidth: moves the roof's slope, and the cost model's price of weights");
    addSetting(form, "Compute", newRate(hints_.compute_throughput, " GOPS"),
               "compute_throughput: moves the roof, and the cost model's price of arithmetic");
    form.addRow(layOutRow(new QWidget, {toMeasured_, toFixed}, kControlGap, {0, 2, 0, 2}));
    form.addRow(
        newNote("Edit them to see the regret that they cause. Nothing is timed again, or stored."));
    setMeasured({});
    connect(&fields_, &FieldBinder::edited, this, [this, onChange] {
      toMeasured_->setEnabled(edited());
      onChange();
    });
  }

  /// Shows them, and reports no change.
  void setMeasured(const ConvolutionPerformanceHints& hints) {
    hints_ = measured_ = hints;
    fields_.refresh();
    toMeasured_->setEnabled(false);
  }

  const ConvolutionPerformanceHints& hints() const { return hints_; }
  /// Whether they differ from the measured ones.
  bool edited() const { return hints_ != measured_; }

 private:
  QSpinBox* newSide(int64_t& hint, const QString& prefix = {}) {
    QSpinBox* field = fields_.count(hint, 1, kLongestEditedSide);
    field->setPrefix(prefix);
    return field;
  }

  QWidget* newRate(double& hint, const char* unit) {
    return fields_.amount(
        hint, {.least = kLeastEditedRate, .most = kMostEditedRate, .unit = unit, .decimals = 1});
  }

  void adopt(const ConvolutionPerformanceHints& hints) {
    hints_ = hints;
    fields_.refresh();
    fields_.edited();
  }

  ConvolutionPerformanceHints hints_;
  ConvolutionPerformanceHints measured_;
  FieldBinder fields_;
  QPushButton* toMeasured_ =
      newButton("Measured", [this] { adopt(measured_); }, "Back to the hints that were measured");
};

ConvView::ConvView(JobRunner& jobs)
    : StudyView(jobs, "The layers cannot be timed."),
      judging_(jobs),
      listing_(jobs),
      hints_(new HintsEditor([this] { applyHints(); })) {
  QFormLayout& form = *newSettingsForm(new QWidget);
  addSetting(form, "Layers", input_, "A layer list (.csv) or a model (.onnx)");
  form.addRow(inputNote_);
  form.addRow(shapes_);
  form.addRow(settings_);
  layOutWithSidebar({form.parentWidget(), hints_}, board_);
  settings_->setArguments({{"map", {std::string(kWinnerMapKindNames.entries.front().second)}}});
  setInput({}, {});
  present(nullptr);

  connect(input_, &QPushButton::clicked, this, [this] {
    askForFiles(this, "Open Layers", "Layer lists and models (*.csv *.tsv *.onnx);;All files (*)",
                [this](const QStringList& paths) { openInput(paths.front()); });
  });
  connect(board_, &ConvBoard::picked, this, [this] {
    const ConvLayer* layer = board_->selected();
    nodeSelected(layer != nullptr ? layer->id : std::nullopt);
  });
  connect(&listing_, &JobSlot::failed, this, [this](const QString& cause) {
    // A model with no convolutions is no fault of the user's, and gets no dialog.
    const QString finding = QString(cause).replace(input_->path(), shortPath(input_->path()));
    untimed_ = Untimed{nullptr, finding.endsWith('.') ? finding : finding + '.'};
    showUntimed();
  });
  connect(&judging_, &JobSlot::failed, this, [this](const QString& cause) {
    present(settled_);
    showFailure(this, "Other hints cannot be tried on this result.", cause);
  });
}

StudyInfo ConvView::info() const {
  return {"Convolution",
          "Times direct, im2col, Winograd and FFT convolution on each layer, and shows what a cost "
          "model and a fixed rule lose against the fastest.",
          "a layer list (.csv) or a model (.onnx)",
          {"*.csv", "*.tsv", "*.onnx"},
          {"layers/assorted.csv"}};
}

bool ConvView::canOpen(const OpenedFile& file) const {
  return file.layerList || file.extension == ".onnx" || file.study == "conv";
}

void ConvView::open(const std::vector<OpenedFile>& files) {
  if (refusesSeveral(pathsOf(files), "Open one layer list, model or result at a time.")) return;
  if (files.front().study.isEmpty()) return openInput(files.front().path);
  loadResult(files.front().path, [this](const Outcome& outcome) {
    const Result result = resultOf<ConvResult>(outcome);
    Arguments saved = resumed_arguments("conv", result->provenance);
    saved.erase("retune");
    settings_->setArguments(saved);
    setInput(ifItExists(toPath(convInputOf(*result))), saved["shape"]);
    settle(result, true);
    if (isModelPath(input_->path())) announceModel(input_->path(), saved["shape"]);
  });
}

bool ConvView::openLayer(const ModelLayer& layer) {
  const ConvResult* shown = board_->result().get();
  const bool isTimed = settled_ || study_.busy();
  if (isTimed && shown != nullptr && convInputOf(*shown) == layer.model &&
      std::ranges::is_permutation(resumed_arguments("conv", shown->provenance)["shape"],
                                  layer.shapes)) {
    opened();
    board_->selectNode(layer.node);
  } else {
    openInput(layer.model, layer.shapes, layer.node);
  }
  return true;
}

void ConvView::takeModel(const OpenModel& model) {
  if (model.model != input_->path()) wantedNode_.reset();
  offerInput(model.model, model.shapes);
}

void ConvView::selectNode(std::optional<NodeId> node) {
  if (!board_->result() || mustList_ || listing_.busy()) wantedNode_ = node;
  board_->selectNode(node);
}

InputFile ConvView::shownModel() const {
  if (board_->result()) return modelOf(board_->result()->provenance);
  return {.role = "model", .path = input_->path().toStdString(), .hash = {}};
}

ViewState ConvView::state() const {
  Arguments arguments = settings_->arguments();
  arguments.merge(shapes_->arguments());
  if (!input_->path().isEmpty()) arguments["file"] = {input_->path().toStdString()};
  return {"conv", arguments};
}

void ConvView::restoreState(const ViewState& state) {
  Arguments arguments = state.arguments;
  settings_->setArguments(arguments);
  offerInput(firstWord(arguments, "file"), arguments["shape"]);
}

// Reading a large model takes seconds and much memory, which a tab that nobody looks at should not.
void ConvView::showEvent(QShowEvent* /*event*/) { listLayers(); }

void ConvView::offerInput(const QString& path, const Words& shapes) {
  setInput(path, shapes);
  if (!settled_ && !study_.busy()) present(nullptr);
  mustList_ = !path.isEmpty() && (!board_->result() || convInputOf(*board_->result()) != path);
  if (isVisible()) listLayers();
}

void ConvView::listLayers() {
  if (!std::exchange(mustList_, false)) return;
  untimed_ = Untimed{nullptr, "Reading " + shortPath(input_->path()) + "…"};
  showUntimed();
  listing_.start(
      [arguments = shapes_->arguments(), input = toPath(input_->path())] {
        auto options = options_from<ConvOptions>(arguments);
        options.input = input;
        ConvResult result;
        read_conv_layers(options, result);
        return std::make_shared<const ConvResult>(std::move(result));
      },
      [this](const Result& layers) {
        untimed_ = Untimed{layers, shortPath(input_->path()) + " has " +
                                       pluralText(std::ssize(layers->layers), "convolution") +
                                       ". Press Run to time each algorithm on them."};
        showUntimed();
      });
}

// A result keeps the board, so beside one there is only a note.
void ConvView::showUntimed() {
  const bool boardIsFree = !settled_ && !study_.busy();
  inputNote_->setText(untimed_ ? untimed_->finding : QString());
  inputNote_->setVisible(untimed_ && !boardIsFree);
  if (!untimed_ || !boardIsFree) return;
  board_->setUntimed(untimed_->layers, untimed_->finding);
  if (untimed_->layers && wantedNode_) board_->selectNode(std::exchange(wantedNode_, std::nullopt));
}

void ConvView::forgetUntimed() {
  listing_.cancel();
  mustList_ = false;
  untimed_.reset();
  inputNote_->hide();
}

void ConvView::run() {
  confirmDiscard([this] {
    const ConvLayer* layer = board_->selected();
    const bool sameInput = layer != nullptr && convInputOf(*board_->result()) == input_->path();
    timeLayers(sameInput ? layer->id : std::nullopt);
  });
}

void ConvView::rest() {
  present(settled_);
  showUntimed();
}

void ConvView::setInput(const QString& path, const Words& shapes) {
  const bool isModel = isModelPath(path);
  forgetUntimed();
  input_->setPath(path);
  shapes_->setArguments({{"shape", isModel ? shapes : Words()}});
  shapes_->setVisible(isModel);
  runBar_->setReady(!path.isEmpty());
}

void ConvView::openInput(const QString& path, const Words& shapes, std::optional<NodeId> node) {
  confirmDiscard([this, path, shapes, node] {
    loading_.cancel();
    setInput(path, shapes);
    opened({path});
    timeLayers(node);
    // A layer comes from a view that has the model open already.
    if (isModelPath(path) && !node) announceModel(path, shapes);
  });
}

void ConvView::timeLayers(std::optional<NodeId> node) {
  judging_.cancel();
  forgetUntimed();
  wantedNode_ = node;
  Arguments arguments = settings_->arguments();
  arguments.merge(shapes_->arguments());
  const auto work = [arguments, input = toPath(input_->path())](const Monitor& monitor,
                                                                const auto& onUpdate) {
    auto options = options_from<ConvOptions>(arguments);
    options.input = input;
    return run_conv(options, monitor, onUpdate);
  };
  const auto grow = [this](const Result& result) {
    present(result);
    if (wantedNode_) board_->selectNode(std::exchange(wantedNode_, std::nullopt));
  };
  study_.start(
      JobKind::Timed, [work, grow](JobLink& link) { return withSnapshots(link, work, grow); },
      [this](const Result& result) {
        Arguments kept = settings_->arguments();
        kept.erase("retune");  // It is a request for one run.
        settings_->setArguments(kept);
        settle(result, false);
      });
}

void ConvView::present(const Result& result) {
  judging_.cancel();
  hints_->setEnabled(result && result->finished);
  if (result && result->hints) hints_->setMeasured(*result->hints);
  board_->setResult(result);
}

void ConvView::settle(const Result& result, bool saved) {
  settled_ = result;
  present(result);
  setOutput(Outcome("conv", result), saved);
}

void ConvView::applyHints() {
  if (!hints_->edited()) {
    judging_.cancel();
    return board_->setResult(settled_);
  }
  judging_.start(
      [measured = settled_, hints = hints_->hints()] {
        return std::make_shared<const ConvResult>(with_hints(*measured, hints));
      },
      [this](const Result& result) { board_->setResult(result, true); });
}

}  // namespace assay::gui
