#include "gui/views/samples/sample_pages.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QSpinBox>
#include <algorithm>
#include <array>

#include "experiments/schema/options.h"
#include "experiments/studies/runnable_model.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/tensor_picture.h"
#include "gui/views/panel.h"
#include "gui/views/samples/sample_gallery.h"
#include "gui/views/settings_form.h"

namespace assay::gui {
namespace {

constexpr int kLargestExtent = 1 << 20;
constexpr int kLargestImageSide = 8192;
constexpr int kFirstGuessAtAnExtent = 64;  // Large enough for the strides of most networks.

QString declaredText(const GraphInput& input) {
  return typeText(fmt::format("{} {}", kDTypeNames.name(input.dtype), input.format_dimensions()));
}

/// A box for each open dimension. Those with the same symbol share one.
class SyntheticPage : public SamplePage {
 public:
  SyntheticPage(const SampleSource& source, const SamplesChoice& choice)
      : form_(new QFormLayout(this)) {
    for (const GraphInput& input : source.ports.inputs) {
      const std::string& name = source.nameOf(input);
      ThemedLabel* declared = newCaption(declaredText(input))->elide();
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
      choice.shapes[name] = located_at(field->objectName().toStdString(), [&, line = field] {
        return parse_shape(line->text().toStdString());
      });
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
      box->addItem(source.optional.contains(name) ? "Its default" : "None", QString());
      for (const auto& [array, tensor] : source.arrays) {
        box->addItem(toText(array) + "   " + toText(kDTypeNames.name(tensor.dtype())) + ' ' +
                         shapeText(tensor.shape()),
                     toText(array));
      }
      if (start.contains(name)) box->setCurrentIndex(box->findData(toText(start.at(name))));
      addField(*form, label, box);
      ThemedLabel* note = newCaption(help)->elide();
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
    {"None", "", ""},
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

/// A choice among an enumeration's values, or none.
template <class Enum, size_t Count>
class OptionalChoice : public QComboBox {
 public:
  OptionalChoice(const EnumNames<Enum, Count>& names, const QString& unset,
                 std::optional<Enum> start) {
    addItem(unset);
    for (const auto& [entry, name] : names.entries) {
      addItem(capitalised(toText(name)).replace('-', " to "), static_cast<int>(entry));
    }
    if (start) setValue(*start);
  }

  void setValue(Enum entry) { setCurrentIndex(findData(static_cast<int>(entry))); }
  std::optional<Enum> value() const {
    return currentIndex() > 0 ? std::optional(static_cast<Enum>(currentData().toInt()))
                              : std::nullopt;
  }
};

/// What a field says while nothing is chosen in it.
QString unsetText(const SampleSource& source, const ImageOptions& images, const QString& usual) {
  const bool hasConfig =
      !images.preprocessor.empty() || !find_preprocessor_config(source.ports.origin.path).empty();
  return hasConfig ? "From the model's config" : usual;
}

class ImagesPage : public SamplePage {
 public:
  ImagesPage(const SampleSource& source, const ImageOptions& start)
      : fit_(new OptionalChoice(kImageFitNames, unsetText(source, start, "Not chosen"), start.fit)),
        resample_(new OptionalChoice(kResampleNames, unsetText(source, start, "Default"),
                                     start.resample)),
        range_(new OptionalChoice(kPixelRangeNames, unsetText(source, start, "Not chosen"),
                                  start.pixel_range)),
        mean_(new QLineEdit(numbersText(start.mean))),
        deviation_(new QLineEdit(numbersText(start.std))),
        preprocessor_(start.preprocessor) {
    auto* sizing = new QFormLayout;
    addSize(*sizing, takesAnyImageSize(source.ports), start.size);
    addFit(*sizing, start);
    auto* values = new QFormLayout;
    addChoice(*values, "Pixel range", range_);
    addNormalisation(*values);
    bgr_->setChecked(start.bgr);
    values->addRow(bgr_);
    for (QCheckBox* box : {resize_, bgr_})
      connect(box, &QCheckBox::toggled, this, &SamplePage::edited);

    auto* top = new QHBoxLayout;
    top->addLayout(sizing, 3);
    top->addSpacing(fontMetrics().height());
    top->addLayout(values, 3);
    top->addWidget(original_, 2);
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(top);
    layout->addWidget(gallery_, 1);
  }

  void apply(SamplesChoice& choice) const override {
    ImageOptions& images = choice.images;
    images = {.mean = numbersIn(*mean_),
              .std = numbersIn(*deviation_),
              .bgr = bgr_->isChecked(),
              .pixel_range = range_->value(),
              .fit = fit_->value(),
              .resample = resample_->value(),
              .preprocessor = preprocessor_};
    if (resize_->isChecked()) images.size = {height_->value(), width_->value()};
    if (images.fit == ImageFit::Crop && kept_->value() < 1) images.crop_pct = kept_->value();
    if (images.fit == ImageFit::Letterbox && padding_->value() > 0)
      images.pad_level = padding_->value();
  }

  void showPreview(const SamplesPreview& preview) override {
    gallery_->setPictures(preview.pictures);
    if (preview.pictures.empty()) return;
    original_->setPicture(preview.original, QString("The first file, %1×%2")
                                                .arg(preview.original.height())
                                                .arg(preview.original.width()));
    if (resize_->isChecked()) return;
    const QSignalBlocker quiet(this);
    height_->setValue(static_cast<int>(preview.pictures.front().size.height));
    width_->setValue(static_cast<int>(preview.pictures.front().size.width));
  }

 private:
  void addChoice(QFormLayout& form, const QString& label, QComboBox* box) {
    addField(form, label, box);
    connect(box, &QComboBox::currentIndexChanged, this, &SamplePage::edited);
  }

  void addSize(QFormLayout& form, bool isOpen, std::optional<ImageSize> start) {
    resize_->setObjectName("Resize");
    resize_->setEnabled(isOpen);
    resize_->setChecked(isOpen && start);
    if (!isOpen) resize_->setText("The model fixes the size");
    form.addRow(resize_);
    const auto addSide = [&](const QString& label, QSpinBox* box, int64_t side) {
      box->setValue(static_cast<int>(side));
      box->setEnabled(resize_->isChecked());
      box->setSpecialValueText(" ");
      addField(form, label, box);
      connect(resize_, &QCheckBox::toggled, box, &QWidget::setEnabled);
      connect(box, &QSpinBox::valueChanged, this, &SamplePage::edited);
    };
    addSide("Height", height_, start.value_or(ImageSize()).height);
    addSide("Width", width_, start.value_or(ImageSize()).width);
  }

  void addFit(QFormLayout& form, const ImageOptions& start) {
    addChoice(form, "Fit", fit_);
    kept_->setDecimals(4);
    kept_->setRange(0.01, 1);
    kept_->setSingleStep(0.025);
    kept_->setValue(start.crop_pct.value_or(1));
    kept_->setToolTip(
        "The share of the resized image that a crop keeps: 0.875 resizes to 256 for 224");
    addField(form, "Crop keeps", kept_);
    connect(kept_, &QDoubleSpinBox::valueChanged, this, &SamplePage::edited);
    padding_->setValue(start.pad_level.value_or(0));
    padding_->setToolTip("The grey of a letterbox's bars, from 0 for black to 255 for white");
    addField(form, "Pad level", padding_);
    connect(padding_, &QSpinBox::valueChanged, this, &SamplePage::edited);
    addChoice(form, "Resample", resample_);
    const auto follow = [this] {
      kept_->setEnabled(fit_->value() == ImageFit::Crop);
      padding_->setEnabled(fit_->value() == ImageFit::Letterbox);
    };
    connect(fit_, &QComboBox::currentIndexChanged, this, follow);
    follow();
  }

  void addNormalisation(QFormLayout& form) {
    auto* preset = new QComboBox;
    for (const Normalisation& known : kNormalisations) preset->addItem(known.name);
    preset->setPlaceholderText("Custom");
    addField(form, "Normalise", preset);
    const auto follow = [this, preset] {
      const auto* match = std::ranges::find_if(kNormalisations, [this](const Normalisation& known) {
        return mean_->text() == known.mean && deviation_->text() == known.deviation;
      });
      preset->setCurrentIndex(static_cast<int>(match - kNormalisations.begin()));
      edited();
    };
    connect(preset, &QComboBox::activated, this, [this](int index) {
      // The presets' numbers are on that scale.
      if (index > 0) range_->setValue(PixelRange::Unit);
      mean_->setText(kNormalisations[index].mean);
      deviation_->setText(kNormalisations[index].deviation);
    });
    for (QLineEdit* field : {mean_, deviation_}) {
      field->setToolTip("One number, or one for each channel, on the scale of the pixel range");
      addField(form, field == mean_ ? "Mean" : "Std", field);
      connect(field, &QLineEdit::textChanged, this, follow);
    }
    follow();
  }

  QCheckBox* resize_ = new QCheckBox("Bring all to one size");
  QSpinBox* height_ = newCountBox(0, kLargestImageSide, 0);
  QSpinBox* width_ = newCountBox(0, kLargestImageSide, 0);
  QDoubleSpinBox* kept_ = new QDoubleSpinBox;
  QSpinBox* padding_ = newCountBox(0, UINT8_MAX, 0);
  QCheckBox* bgr_ = new QCheckBox("Blue first (BGR)");
  PictureBox* original_ = new PictureBox;
  SampleGallery* gallery_ = new SampleGallery;
  OptionalChoice<ImageFit, kImageFitNames.entries.size()>* fit_;
  OptionalChoice<Resample, kResampleNames.entries.size()>* resample_;
  OptionalChoice<PixelRange, kPixelRangeNames.entries.size()>* range_;
  QLineEdit* mean_;
  QLineEdit* deviation_;
  std::filesystem::path preprocessor_;
};

}  // namespace

SamplePage* SamplePage::create(const SampleSource& source, const SamplesChoice& choice) {
  if (source.kind == SampleSource::Kind::Arrays) return new ArraysPage(source, choice);
  if (source.kind == SampleSource::Kind::Images) return new ImagesPage(source, choice.images);
  return new SyntheticPage(source, choice);
}

}  // namespace assay::gui
