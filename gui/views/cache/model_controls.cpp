#include "gui/views/cache/model_controls.h"

#include <QLineEdit>
#include <QMenu>
#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"
#include "gui/views/file_button.h"

namespace assay::gui {
namespace {

constexpr int64_t kMib = 1 << 20;
constexpr int kLongestSymbolLabel = 8;  // Exporters' own names are long and say nothing.

}  // namespace

ModelControls::ModelControls()
    : file_(new FileButton("None")),
      details_(new QWidget),
      detailForm_(newSettingsForm(details_)),
      memory_(newCountBox(0, 1 << 24, 0)) {
  auto* menu = new QMenu(this);
  menu->addAction("File…", this, [this] {
    askForFiles(this, "Open Model", "ONNX models (*.onnx);;All files (*)",
                [this](const QStringList& paths) { fileChosen(paths.front()); });
  });
  menu->addAction("None", this, [this] { setModel({}); });
  file_->setMenu(menu);
  file_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  memory_->setSpecialValueText("No limit");
  memory_->setSuffix(" MiB");
  memory_->setSingleStep(16);
  addSetting(*detailForm_, "Memory", memory_, "The most that a cache's skeletons may take");

  QFormLayout& form = *newSettingsForm(this);
  addSetting(form, "Model", file_, {});
  form.addRow(details_);
  setModel({});
}

void ModelControls::setModel(const ModelFile& model) {
  model_ = model;
  file_->setPath(model.path);
  details_->setVisible(!model.path.isEmpty());
  offerDimensions();
}

void ModelControls::setColumns(const std::vector<std::string>& columns) {
  if (std::exchange(columns_, columns) != columns) offerDimensions();
}

void ModelControls::restore(const SavedFlags& flags) {
  memory_->setValue(
      static_cast<int>((savedFlag(flags, "max-bytes").toULongLong() + kMib - 1) / kMib));
  for (const QString& rule : savedFlag(flags, "dim").split(',')) {
    const std::string target = rule.section('=', 1).toStdString();
    for (size_t i = 0; i < sources_.size(); ++i) {
      const OpenDimension& dimension = model_.dimensions[i];
      if (target == dimension.place || target == dimension.symbol) {
        sources_[i]->setCurrentText(rule.section('=', 0, 0));
      }
    }
  }
}

void ModelControls::fill(CacheOptions& options) const {
  if (model_.path.isEmpty()) return;
  options.model = toPath(model_.path);
  options.max_bytes = memory_->value() * kMib;
  for (size_t i = 0; i < sources_.size(); ++i) {
    options.dimensions.push_back(sources_[i]->currentText().toStdString() + '=' +
                                 model_.dimensions[i].place);
  }
}

bool ModelControls::takes(const QString& column) const {
  return sources_.empty() || std::ranges::count(sources_, column, &QComboBox::currentText) > 0;
}

void ModelControls::offerDimensions() {
  for (QComboBox* source : std::exchange(sources_, {})) detailForm_->removeRow(source);
  const std::vector<std::string> guesses = guess_dimension_sources(model_.dimensions, columns_);
  for (size_t i = 0; i < guesses.size(); ++i) {
    const QString symbol = toText(model_.dimensions[i].symbol);
    const QString place = toText(model_.dimensions[i].place);
    QComboBox* source = sources_.emplace_back(newNarrowChoice());
    for (const std::string& column : columns_) source->addItem(toText(column));
    source->addItem("1");
    source->setEditable(true);
    source->lineEdit()->setPlaceholderText("Choose…");
    source->setCurrentIndex(source->findText(toText(guesses[i])));
    addSetting(*detailForm_, symbol.size() <= kLongestSymbolLabel ? symbol : place, source,
               "The column, or the number, that fills " + symbol + " (" + place + ')');
  }
}

}  // namespace assay::gui
