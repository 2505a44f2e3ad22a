#include "gui/views/samples/sample_pages.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QSpinBox>
#include <algorithm>
#include <array>

#include "engine/skeleton/kv_cache.h"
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
  SyntheticPage(const SampleSource& source, const SamplesChoice& choice) {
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

  QFormLayout* form_ = new QFormLayout(this);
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

/// An enumeration's values, after none.
template <class Enum, size_t Count>
Choices<std::optional<Enum>> optionalChoices(const EnumNames<Enum, Count>& names,
                                             const QString& unset) {
  Choices<std::optional<Enum>> choices{{std::nullopt, unset}};
  for (const auto& [value, name] : names.entries) {
    choices.emplace_back(value, capitalised(toText(name)).replace('-', " to "));
  }
  return choices;
}

class ImagesPage : public SamplePage {
 public:
  ImagesPage(const SampleSource& source, const ImageOptions& start)
      : images_(start),
        configured_(!start.preprocessor.empty() ||
                    !find_preprocessor_config(source.ports.origin.path).empty()) {
    auto* sizing = new QFormLayout;
    addSize(*sizing, takesAnyImageSize(source.ports));
    addFit(*sizing);
    auto* values = new QFormLayout;
    addChoice(*values, "Pixel range", images_.pixel_range, kPixelRangeNames, "Not chosen");
    addNormalisation(*values);
    bgr_->setChecked(start.bgr);
    values->addRow(bgr_);
    for (QCheckBox* box : {resize_, bgr_})
      connect(box, &QCheckBox::toggled, this, &SamplePage::edited);
    connect(&fields_, &FieldBinder::edited, this, &SamplePage::edited);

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
              .pixel_range = images_.pixel_range,
              .fit = images_.fit,
              .resample = images_.resample,
              .preprocessor = images_.preprocessor};
    if (resize_->isChecked()) images.size = size_;
    if (images.fit == ImageFit::Crop && kept_ < 1) images.crop_pct = kept_;
    if (images.fit == ImageFit::Letterbox && padding_ > 0) images.pad_level = padding_;
  }

  void showPreview(const SamplesPreview& preview) override {
    gallery_->setPictures(preview.pictures);
    if (preview.pictures.empty()) return;
    original_->setPicture(preview.original, QString("The first file, %1×%2")
                                                .arg(preview.original.height())
                                                .arg(preview.original.width()));
    if (resize_->isChecked()) return;
    size_ = {preview.pictures.front().size.height, preview.pictures.front().size.width};
    fields_.refresh();
  }

 private:
  /// `usual` is what it says while nothing is chosen in it, unless the model has a config.
  template <class Enum, size_t Count>
  void addChoice(QFormLayout& form, const QString& label, std::optional<Enum>& value,
                 const EnumNames<Enum, Count>& names, const QString& usual) {
    const QString unset = configured_ ? "From the model's config" : usual;
    QComboBox* box = fields_.choice(value, optionalChoices(names, unset));
    box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    addField(form, label, box);
  }

  void addSize(QFormLayout& form, bool isOpen) {
    resize_->setObjectName("Resize");
    resize_->setEnabled(isOpen);
    resize_->setChecked(isOpen && images_.size);
    if (!isOpen) resize_->setText("The model fixes the size");
    form.addRow(resize_);
    for (const auto& [label, side] :
         {std::pair("Height", &size_.height), {"Width", &size_.width}}) {
      QSpinBox* box = fields_.count(*side, 0, kLargestImageSide);
      box->setEnabled(resize_->isChecked());
      box->setSpecialValueText(" ");
      addField(form, label, box);
      connect(resize_, &QCheckBox::toggled, box, &QWidget::setEnabled);
    }
  }

  void addFit(QFormLayout& form) {
    QWidget* kept = fields_.amount(kept_, {.least = 0.01, .most = 1, .step = 0.025, .decimals = 4});
    QWidget* padding = fields_.count(padding_, 0, UINT8_MAX);
    addChoice(form, "Fit", images_.fit, kImageFitNames, "Not chosen");
    addField(form, "Crop keeps", kept,
             "The share of the resized image that a crop keeps: 0.875 resizes to 256 for 224");
    addField(form, "Pad level", padding,
             "The grey of a letterbox's bars, from 0 for black to 255 for white");
    addChoice(form, "Resample", images_.resample, kResampleNames, "Default");
    const auto follow = [this, kept, padding] {
      kept->setEnabled(images_.fit == ImageFit::Crop);
      padding->setEnabled(images_.fit == ImageFit::Letterbox);
    };
    connect(&fields_, &FieldBinder::edited, this, follow);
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
      if (index > 0) images_.pixel_range = PixelRange::Unit;
      fields_.refresh();
      mean_->setText(kNormalisations[index].mean);
      deviation_->setText(kNormalisations[index].deviation);
      edited();
    });
    for (QLineEdit* field : {mean_, deviation_}) {
      addField(form, field == mean_ ? "Mean" : "Std", field,
               "One number, or one for each channel, on the scale of the pixel range");
      connect(field, &QLineEdit::textChanged, this, follow);
    }
    follow();
  }

  ImageOptions images_;  ///< As it began, with the edits of the choices.
  bool configured_;
  // These three keep their values while they do not apply.
  ImageSize size_ = images_.size.value_or(ImageSize());
  double kept_ = images_.crop_pct.value_or(1);
  int padding_ = images_.pad_level.value_or(0);
  FieldBinder fields_;
  QCheckBox* resize_ = new QCheckBox("Bring all to one size");
  QCheckBox* bgr_ = new QCheckBox("Blue first (BGR)");
  QLineEdit* mean_ = new QLineEdit(numbersText(images_.mean));
  QLineEdit* deviation_ = new QLineEdit(numbersText(images_.std));
  PictureBox* original_ = new PictureBox;
  SampleGallery* gallery_ = new SampleGallery;
};

/// For text or for sounds. A box at its least value leaves the setting to the model's files.
class SequencePage : public SamplePage {
 public:
  SequencePage(const SampleSource& source, const SamplesChoice& choice) {
    const SequenceOptions& start = choice.sequences;
    if (source.kind == SampleSource::Kind::Sounds) {
      preprocessor_ = choice.images.preprocessor;
      addNumber("Sample rate", "That the model takes, in hertz. Sounds are resampled to it",
                &SequenceOptions::sample_rate_hz, start, kLeastSampleRate, kMostSampleRate);
      normalize_ = new QCheckBox("A mean of 0 and a variance of 1");
      normalize_->setChecked(start.normalize);
      addField(*form_, "Normalise", normalize_);
      connect(normalize_, &QCheckBox::toggled, this, &SamplePage::edited);
      return;
    }
    tokenizer_ = new QLineEdit(toText(start.tokenizer.string()));
    tokenizer_->setPlaceholderText("The tokenizer.json beside the model");
    addField(*form_, "Tokenizer", tokenizer_);
    connect(tokenizer_, &QLineEdit::textEdited, this, &SamplePage::edited);
    addNumber("Most tokens", "Longer lines are cut", &SequenceOptions::max_tokens, start, 1,
              kMostTokens);
    if (cache_pairs(source.ports).empty()) return;
    addNumber("New tokens", "How many follow each prompt, which weights the two in timings",
              &SequenceOptions::new_tokens, start, 0, kMostTokens);
  }

  void apply(SamplesChoice& choice) const override {
    for (const auto& [member, box] : numbers_) {
      if (box->value() > box->minimum()) choice.sequences.*member = box->value();
    }
    if (tokenizer_ != nullptr) choice.sequences.tokenizer = toPath(tokenizer_->text());
    choice.sequences.normalize = normalize_ != nullptr && normalize_->isChecked();
    if (!choice.sequences.sample_rate_hz) choice.images.preprocessor = preprocessor_;
  }

 private:
  using Number = std::optional<int64_t> SequenceOptions::*;

  void addNumber(const QString& label, const QString& help, Number member,
                 const SequenceOptions& start, int64_t least, int64_t most) {
    auto* box = new QSpinBox;
    box->setRange(static_cast<int>(least - 1), static_cast<int>(most));
    box->setSpecialValueText("Automatic");
    box->setValue(static_cast<int>((start.*member).value_or(least - 1)));
    addField(*form_, label, box, help);
    connect(box, &QSpinBox::valueChanged, this, &SamplePage::edited);
    numbers_.emplace_back(member, box);
  }

  QFormLayout* form_ = new QFormLayout(this);
  std::vector<std::pair<Number, QSpinBox*>> numbers_;
  QLineEdit* tokenizer_ = nullptr;
  QCheckBox* normalize_ = nullptr;
  std::filesystem::path preprocessor_;
};

}  // namespace

SamplePage* SamplePage::create(const SampleSource& source, const SamplesChoice& choice) {
  if (source.kind == SampleSource::Kind::Arrays) return new ArraysPage(source, choice);
  if (source.kind == SampleSource::Kind::Images) return new ImagesPage(source, choice.images);
  if (source.kind == SampleSource::Kind::Synthetic) return new SyntheticPage(source, choice);
  return new SequencePage(source, choice);
}

}  // namespace assay::gui
