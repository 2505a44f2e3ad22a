#pragma once

#include "engine/optimize/problem_generator.h"
#include "experiments/studies/optimize/optimize_study.h"
#include "gui/figures/figure_text.h"
#include "gui/views/option_form.h"
#include "gui/views/settings_form.h"

namespace assay::gui {

inline constexpr int kLongestSide = 10'000'000;  // The study refuses a product that is too large.
inline constexpr int kMostProblemsOffered = 10'000;

inline constexpr Amount kConditionAmount{
    .least = 1, .most = kMostGeneratedCondition, .decimals = 1};
inline constexpr Amount kSparsityAmount{
    .most = 99.9, .step = 5, .unit = "%", .decimals = 1, .scale = 100};

template <class Enum, size_t Count>
Choices<Enum> choicesOf(const EnumNames<Enum, Count>& names) {
  Choices<Enum> choices;
  for (const auto& [value, name] : names.entries) choices.emplace_back(value, toText(name));
  return choices;
}

/// The options of the optimize study, as a column of settings.
class OptimizeControls : public QWidget {
  Q_OBJECT

 public:
  /// `fileFilter` is for the dialog that chooses a matrix.
  explicit OptimizeControls(QString fileFilter);

  /// Offers a matrix file or a folder, and chooses it. Empty chooses the generated stream.
  void setInput(const QString& path);
  /// Chooses the layers of this model. What was set for its samples stays, if they are the same.
  void setModel(const QString& model, const QString& samples);
  /// Goes back to the default stream.
  void reset();
  /// Takes up saved options, as far as they can be read, with their matrix `input`.
  /// Their history is left out, since a run would write to that file.
  void restore(Arguments saved, const ProblemStream& stream, const QString& input);
  /// Throws InputError.
  OptimizeOptions options() const;

 signals:
  void sourceChanged(bool generated);

 private:
  /// Adds the settings of what the generated problems of one half of a stream are like.
  void addFamily(QFormLayout& form, const QString& title, ProblemFamily& family);
  void onSourceActivated(int index);
  /// Chooses an item of the sources, and shows only its settings.
  void showSource(int item);

  QString fileFilter_;
  QString input_;
  int item_ = 0;  ///< The source that is chosen. The list shows another while it asks for a file.
  bool sourceIsChosen_ = false;  ///< By the user. Opening a model then leaves it.
  QComboBox* source_ = newNarrowChoice();
  OptionForm* limits_ = OptionForm::of<OptimizeOptions>(
      {{"budget"}, {"tolerance"}, {"lambda"}, {"seed"}, {"history"}});
  QWidget* streamPart_ = new QWidget;
  ProblemStream stream_;
  FieldBinder streamFields_;
  OptionForm* objective_ = OptionForm::of<OptimizeOptions>({{"objective"}, {"batch"}});
  OptionForm* targets_ = OptionForm::of<OptimizeOptions>({{"rhs", "Targets"}});
  /// Of a table.
  OptionForm* columns_ = OptionForm::of<OptimizeOptions>({{"target", "Column"}, {"ignore"}});
  OptionForm* layers_ =
      OptionForm::of<OptimizeOptions>({{"model"}, {"samples"}, {"node", "Layer"}, {"batch"}});
  OptionForm* images_ = OptionForm::of<OptimizeOptions>({{"fit"},
                                                         {"image-size", "Size"},
                                                         {"crop-pct", "Crop"},
                                                         {"pad-level", "Padding"},
                                                         {"resample"},
                                                         {"pixel-range", "Pixels"},
                                                         {"mean"},
                                                         {"std"},
                                                         {"bgr", "BGR"},
                                                         {"preprocessor", "Config"}});
};

}  // namespace assay::gui
