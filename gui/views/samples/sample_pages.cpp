#include "gui/views/samples/sample_pages.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QSpinBox>
#include <algorithm>
#include <array>

#include "experiments/studies/runnable_model.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/tensor_picture.h"
#include "gui/views/settings_form.h"
#include "gui/views/themed_label.h"

namespace assay::gui {
namespace {

constexpr int kLargestExtent = 1 << 20;
constexpr int kLargestImageSide = 8192;
constexpr int kFirstGuessAtAnExtent = 64;  // Large enough for the strides of most networks.

QString declaredText(const GraphInput& input) {
  return typeText(fmt::format("{} {}", kDTypeNames.name(input.dtype), input.format_dimensions()));
}

void addField(QFormLayout& form, const QString& label, QWidget* field) {
  field->setObjectName(label);
  field->setAccessibleName(label);
  form.addRow(new ThemedLabel(label), field);
}

/// A box for each open dimension. Those with the same symbol share one.
class SyntheticPage : public SamplePage {
 public:
  SyntheticPage(const SampleSource& source, const SamplesChoice& choice)
      : form_(new QFormLayout(this)) {
    for (const GraphInput& input : source.ports.inputs) {
      const std::string& name = source.nameOf(input);
      auto* declared = new ThemedLabel(declaredText(input), ThemedLabel::Tone::Muted);
      declared->elide();
      form_->addRow(new ThemedLabel("Input " + toText(name)), declared);
      const auto given = choice.shapes.find(name);
      const Shape earlier = given != choice.shapes.end() ? given->second : Shape();
      input.dimensions ? addAxes(name, *input.dimensions, earlier) : addFreeShape(name, earlier);
    }
  }

  void apply(SamplesChoice& choice) const override {
    for (const auto& [name, axes] : axes_) {
      if (std::ranges::count(axes, nullptr, &Axis::box) == std::ssize(axes)) continue;
      Shape& shape = choice.shapes[name];
      shape.resize(axes.size());
      std::ranges::transform(axes, shape.begin(), [](const Axis& axis) {
        return axis.box != nullptr ? axis.box->value() : axis.size;
      });
    }
    for (const auto& [name, field] : freeShapes_) {
      choice.shapes.merge(parse_shapes({name + '=' + field->text().toStdString()}));
    }
  }

 private:
  struct Axis {
    int64_t size;
    QSpinBox* box;  ///< Null for a fixed one.
  };

  void addAxes(const std::string& input, const std::vector<Dimension>& dimensions,
               const Shape& earlier) {
    for (size_t axis = 0; axis < dimensions.size(); ++axis) {
      const auto& [size, symbol] = dimensions[axis];
      const QString label =
          symbol.empty() ? toText(input) + ", axis " + QString::number(axis) : toText(symbol);
      if (!size && !boxes_.contains(label)) {
        const int64_t guess = axis == 0 ? 1 : kFirstGuessAtAnExtent;
        boxes_[label] =
            newCountBox(1, kLargestExtent, axis < earlier.size() ? earlier[axis] : guess);
        addField(*form_, label, boxes_[label]);
        connect(boxes_[label], &QSpinBox::valueChanged, this, &SamplePage::edited);
      }
      axes_[input].push_back({size.value_or(0), size ? nullptr : boxes_[label]});
    }
  }

  void addFreeShape(const std::string& input, const Shape& earlier) {
    auto* field = new QLineEdit(earlier.empty() ? "1" : toText(format_shape(earlier)));
    addField(*form_, "Shape of " + toText(input), field);
    connect(field, &QLineEdit::textChanged, this, &SamplePage::edited);
    freeShapes_[input] = field;
  }

  QFormLayout* form_;
  std::map<QString, QSpinBox*> boxes_;
  std::map<std::string, std::vector<Axis>> axes_;
  std::map<std::string, QLineEdit*> freeShapes_;
};

class ArraysPage : public SamplePage {
 public:
  ArraysPage(const SampleSource& source, const SamplesChoice& choice) {
    auto* form = new QFormLayout(this);
    const auto& start = choice.arrays.empty() ? source.likelyArrays : choice.arrays;
    const auto addRow = [&](const std::string& name, const QString& label, const QString& help) {
      QComboBox* box = boxes_[name] = newNarrowChoice();
      box->addItem("None", QString());
      for (const auto& [array, tensor] : source.arrays) {
        box->addItem(toText(array) + "   " + toText(kDTypeNames.name(tensor.dtype())) + ' ' +
                         shapeText(tensor.shape()),
                     toText(array));
      }
      if (start.contains(name)) box->setCurrentIndex(box->findData(toText(start.at(name))));
      addField(*form, label, box);
      auto* note = new ThemedLabel(help, ThemedLabel::Tone::Muted);
      note->elide();
      form->addRow(QString(), note);
      connect(box, &QComboBox::currentIndexChanged, this, &SamplePage::edited);
    };
    for (const GraphInput& input : source.ports.inputs) {
      addRow(source.nameOf(input), "Input " + toText(source.nameOf(input)),
             "The model takes " + declaredText(input));
    }
    if (!boxes_.contains(kLabelsName)) {
      addRow(kLabelsName, "Labels", "True classes, which only the accuracy metric needs");
      labelsOptional_ = !source.arrays.contains(kLabelsName);
    }
  }

  void apply(SamplesChoice& choice) const override {
    bool asNamed = true;
    for (const auto& [name, box] : boxes_) {
      const std::string& array = choice.arrays[name] = box->currentData().toString().toStdString();
      asNamed =
          asNamed && (array == name || (labelsOptional_ && name == kLabelsName && array.empty()));
    }
    if (asNamed) choice.arrays.clear();
  }

 private:
  std::map<std::string, QComboBox*> boxes_;
  bool labelsOptional_ = false;
};

struct Normalisation {
  const char* name;
  const char* mean;
  const char* deviation;
};

constexpr auto kNormalisations = std::to_array<Normalisation>({
    {"0 to 1", "", ""},
    {"−1 to 1", "0.5", "0.5"},
    {"ImageNet", "0.485, 0.456, 0.406", "0.229, 0.224, 0.225"},
});

QString numbersText(const std::vector<float>& values) {
  QStringList parts;
  for (const float value : values) parts << QString::number(value);
  return parts.join(", ");
}

std::vector<float> numbersIn(const QLineEdit& field) {
  std::vector<float> values;
  for (const QString& part : field.text().replace(',', ' ').split(' ', Qt::SkipEmptyParts)) {
    bool number = false;
    values.push_back(part.toFloat(&number));
    if (!number) {
      refuse("{}: \"{}\" is not a number", field.objectName().toStdString(), part.toStdString());
    }
  }
  return values;
}

bool takesAnyImageSize(const Graph& ports) {
  if (ports.inputs.size() != 1) return false;
  const auto& dimensions = ports.inputs.front().dimensions;
  if (!dimensions) return true;
  const auto open = [](const Dimension& dimension) { return !dimension.size; };
  return dimensions->size() >= 3 && std::any_of(dimensions->end() - 3, dimensions->end(), open);
}

class ImagesPage : public SamplePage {
 public:
  ImagesPage(const SampleSource& source, const SamplesChoice& choice)
      : mean_(new QLineEdit(numbersText(choice.images.mean))),
        deviation_(new QLineEdit(numbersText(choice.images.std))),
        resizable_(takesAnyImageSize(source.ports)) {
    auto* form = new QFormLayout;
    resize_->setObjectName("Resize");
    resize_->setEnabled(resizable_);
    resize_->setChecked(resizable_ && choice.imageSize.isValid());
    if (!resizable_) resize_->setText("The model fixes the size");
    form->addRow(resize_);
    addSide(*form, "Height", height_, choice.imageSize.height());
    addSide(*form, "Width", width_, choice.imageSize.width());
    addNormalisation(*form);
    bgr_->setChecked(choice.images.bgr);
    form->addRow(bgr_);
    fed_->setObjectName("Fed picture");
    auto* layout = new QHBoxLayout(this);
    layout->addLayout(form, 3);
    layout->addWidget(original_, 2);
    layout->addWidget(fed_, 2);
    for (QCheckBox* box : {resize_, bgr_})
      connect(box, &QCheckBox::toggled, this, &SamplePage::edited);
  }

  void apply(SamplesChoice& choice) const override {
    choice.images = {numbersIn(*mean_), numbersIn(*deviation_), bgr_->isChecked()};
    if (resize_->isChecked()) choice.imageSize = {width_->value(), height_->value()};
  }

  void showPreview(const SamplesPreview& preview) override {
    original_->setPicture(
        preview.original,
        QString("The file, %1×%2").arg(preview.original.height()).arg(preview.original.width()));
    fed_->setPicture(preview.fed, "Fed, " + preview.fedRange);
    if (resize_->isChecked() || preview.fed.isNull()) return;
    const QSignalBlocker quiet(this);
    height_->setValue(preview.fed.height());
    width_->setValue(preview.fed.width());
  }

 private:
  void addSide(QFormLayout& form, const QString& label, QSpinBox* box, int value) {
    box->setValue(value);
    box->setEnabled(resize_->isChecked());
    addField(form, label, box);
    connect(resize_, &QCheckBox::toggled, box, &QWidget::setEnabled);
    connect(box, &QSpinBox::valueChanged, this, &SamplePage::edited);
  }

  void addNormalisation(QFormLayout& form) {
    auto* preset = new QComboBox;
    for (const Normalisation& known : kNormalisations) preset->addItem(known.name);
    preset->setPlaceholderText("Custom");
    addField(form, "Pixels", preset);
    const auto follow = [this, preset] {
      const auto* match = std::ranges::find_if(kNormalisations, [this](const Normalisation& known) {
        return mean_->text() == known.mean && deviation_->text() == known.deviation;
      });
      preset->setCurrentIndex(static_cast<int>(match - kNormalisations.begin()));
      edited();
    };
    connect(preset, &QComboBox::activated, this, [this](int index) {
      mean_->setText(kNormalisations[index].mean);
      deviation_->setText(kNormalisations[index].deviation);
    });
    for (QLineEdit* field : {mean_, deviation_}) {
      field->setPlaceholderText(field == mean_ ? "0" : "1");
      field->setToolTip(
          "One number, or one for each channel. With any above 1, pixels run from 0 to 255.");
      addField(form, field == mean_ ? "Mean" : "Std", field);
      connect(field, &QLineEdit::textChanged, this, follow);
    }
    follow();
  }

  QCheckBox* resize_ = new QCheckBox("Stretch all to one size");
  QSpinBox* height_ = newCountBox(1, kLargestImageSide, 1);
  QSpinBox* width_ = newCountBox(1, kLargestImageSide, 1);
  QCheckBox* bgr_ = new QCheckBox("Blue first (BGR)");
  PictureBox* original_ = new PictureBox;
  PictureBox* fed_ = new PictureBox;
  QLineEdit* mean_;
  QLineEdit* deviation_;
  bool resizable_;
};

}  // namespace

SamplePage* SamplePage::create(const SampleSource& source, const SamplesChoice& choice) {
  if (source.kind == SampleSource::Kind::Arrays) return new ArraysPage(source, choice);
  if (source.kind == SampleSource::Kind::Images) return new ImagesPage(source, choice);
  return new SyntheticPage(source, choice);
}

}  // namespace assay::gui
