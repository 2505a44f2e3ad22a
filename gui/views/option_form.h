#pragma once

#include <QWidget>

#include "experiments/studies/study.h"
#include "gui/views/settings_form.h"

namespace assay::gui {

/// A field for each of some options: a box to tick, a choice, or a line to type in, with a picker
/// where it takes files. An option's help is the tooltip, and its default the placeholder.
class OptionForm : public QWidget {
  Q_OBJECT

 public:
  struct Row {
    std::string option;
    QString label{};  ///< Also the field's object name. By default "Max loss", for max-loss.
  };

  /// The list need not outlive the form. Throws Error for a row whose option it lacks.
  OptionForm(const OptionList& list, const std::vector<Row>& rows,
             int labelChars = kNarrowLabelChars);

  /// The same for some of a study's options, or of its RunOptions.
  template <class Options>
  static OptionForm* of(const std::vector<Row>& rows) {
    Options options;
    OptionList list;
    fields(list, options);
    fields(list, options.run);
    return new OptionForm(list, rows);
  }

  /// Only what the user has set, so that every default stays the study's. A field is greyed, and
  /// left out, while an option of this form that it needs is not set.
  Arguments arguments() const;
  /// The fields that `arguments` lacks go back to their defaults.
  void setArguments(const Arguments& arguments);

 signals:
  void changed();

 private:
  struct Field {
    std::string option;
    std::string needed;
    QWidget* widget = nullptr;
    std::function<Words()> get{};
    std::function<void(const Words&)> set{};
  };

  void makeSwitch(const OptionSpec& option, Field& field);
  void makeChoice(const OptionSpec& option, Field& field);
  void makeLine(const OptionSpec& option, Field& field);
  void enableFields();

  std::vector<Field> fields_;
};

/// The reverse of options_from(), for a view's state(). It leaves out what a result would not
/// record, but for files.
template <class Options>
Arguments argumentsOf(Options options) {
  Options usual{};
  OptionList given;
  OptionList defaults;
  fields(given, options);
  fields(defaults, usual);
  Arguments arguments;
  for (const OptionSpec& option : given.options()) {
    Words words = option.get();
    const bool isUsual = words == defaults.find(option.name)->default_words;
    if (!words.empty() && (!isUsual || option.is_recorded == true))
      arguments[option.name] = std::move(words);
  }
  return arguments;
}

/// The options that a result was made with, or else the defaults: a result whose record of them is
/// damaged can still be shown.
template <class Options>
Options resumedOptions(std::string_view study, const Provenance& provenance) {
  try {
    return options_from<Options>(resumed_arguments(study, provenance));
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace assay::gui
