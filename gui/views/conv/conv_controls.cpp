#include "gui/views/conv/conv_controls.h"

#include <QCheckBox>
#include <QFileInfo>
#include <QLineEdit>
#include <QRegularExpression>

#include "experiments/studies/runnable_model.h"
#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/file_button.h"
#include "gui/views/settings_form.h"

namespace assay::gui {
namespace {

constexpr auto kNoMap = "none";

// An input's name may hold spaces, so only those after a shape separate.
std::vector<std::string> splitShapes(const QString& text) {
  static const QRegularExpression shape(R"(\S.*?(=[\dxX,]+(?=\s)|$))");
  std::vector<std::string> flags;
  for (const QRegularExpressionMatch& match : shape.globalMatch(text)) {
    flags.push_back(match.captured().toStdString());
  }
  return flags;
}

}  // namespace

ConvControls::ConvControls()
    : form_(newSettingsForm(this)),
      input_(new FileButton("Choose…")),
      shapes_(new QLineEdit),
      precision_(newNarrowChoice()),
      map_(newNarrowChoice()),
      retune_(new QCheckBox("Measure again")) {
  for (const auto& [scheme, name] : kKernelSchemes.entries) precision_->addItem(toText(name));
  for (const auto& [kind, name] : kWinnerMapKindNames.entries) map_->addItem(toText(name));
  map_->addItem(kNoMap);
  shapes_->setPlaceholderText("The model's own");
  retune_->setObjectName(retune_->text());
  retune_->setToolTip("Measure the hints and the layers even if an earlier run recorded them");

  addSetting(*form_, "Layers", input_, "A layer list (.csv) or a model (.onnx)");
  addSetting(*form_, "Shapes", shapes_,
             "For inputs with symbolic dimensions, such as image=1x3x224x224");
  addSetting(*form_, "Precision", precision_, "The arithmetic in which the layers are timed");
  addSetting(*form_, "Map", map_, "Also time a grid of such layers, over kernel size and channels");
  form_->addRow(retune_);
  setInput({});

  connect(input_, &QPushButton::clicked, this, [this] {
    askForFiles(this, "Open Layers", "Layer lists and models (*.csv *.tsv *.onnx);;All files (*)",
                [this](const QStringList& paths) { inputChosen(paths.front()); });
  });
}

void ConvControls::setInput(const QString& path, const QString& shapes) {
  input_->setPath(path);
  const bool model = path.endsWith(".onnx", Qt::CaseInsensitive);
  shapes_->setText(model ? shapes : QString());
  shapes_->setCursorPosition(0);
  for (QWidget* part : std::initializer_list<QWidget*>{shapes_, form_->labelForField(shapes_)}) {
    part->setVisible(model);
  }
}

void ConvControls::restore(const ConvResult& result) {
  const std::vector<InputFile>& inputs = result.provenance.inputs;
  const QString path = inputs.empty() ? QString() : toText(inputs.front().path);
  setInput(QFileInfo::exists(path) ? path : QString(),
           savedFlag(result.provenance.options, "shape"));
  precision_->setCurrentText(toText(kSchemeNames.name(result.scheme)));
  map_->setCurrentText(result.map ? toText(kWinnerMapKindNames.name(result.map->kind)) : kNoMap);
}

void ConvControls::clearRetune() { retune_->setChecked(false); }

const QString& ConvControls::input() const { return input_->path(); }

QString ConvControls::shapes() const { return shapes_->text().trimmed(); }

ConvOptions ConvControls::options() const {
  ConvOptions options{.input = toPath(input()),
                      .shapes = parse_shapes(splitShapes(shapes())),
                      .scheme = kKernelSchemes.parse(precision_->currentText().toStdString()),
                      .retune = retune_->isChecked()};
  if (map_->currentText() != kNoMap) {
    options.map = WinnerMap{kWinnerMapKindNames.parse(map_->currentText().toStdString())};
  }
  return options;
}

}  // namespace assay::gui
