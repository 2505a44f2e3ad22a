#include "gui/views/option_form.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFileInfo>
#include <QFormLayout>
#include <QLineEdit>
#include <QMenu>
#include <QProcess>
#include <QRegularExpressionValidator>
#include <QStyle>

#include "gui/figures/figure_text.h"
#include "gui/views/dialogs.h"

namespace assay::gui {
namespace {

using OptionType = OptionSpec::Type;

/// What is typed for `words`. Repeated values have spaces between them, and so quotes around any
/// that holds one, as QProcess::splitCommand() reads them.
QString typedText(const Words& words, OptionSpec::Count count) {
  const bool repeated = count == OptionSpec::Count::Repeated;
  QStringList texts;
  for (const std::string& word : words) {
    QString text = toText(word);
    if (repeated) text.replace('"', R"(""")");
    texts << (repeated && text.contains(' ') ? '"' + text + '"' : text);
  }
  return texts.join(repeated ? ' ' : ',');
}

Words typedWords(const QString& text, OptionSpec::Count count) {
  QStringList texts{text};
  if (count == OptionSpec::Count::List) texts = text.split(',');
  if (count == OptionSpec::Count::Repeated) texts = QProcess::splitCommand(text);
  Words words;
  for (const QString& word : texts) {
    if (!word.trimmed().isEmpty()) words.push_back(word.trimmed().toStdString());
  }
  return words;
}

QString placeholderOf(const OptionSpec& option) {
  if (!option.default_text.empty()) return toText(option.default_text);
  const bool isRequired = option.is_required && option.stand_in.empty();
  const bool hasParts = option.form.find('=') != std::string::npos;
  if (hasParts || (isRequired && option.is_path())) return toText(option.form);
  return isRequired ? "required" : "not set";
}

QString helpOf(const OptionSpec& option) {
  QString help = toText(option.help);
  if (option.count == OptionSpec::Count::List) help += "\nPut commas between several.";
  if (option.count == OptionSpec::Count::Repeated) help += "\nPut spaces between several.";
  if (!option.default_text.empty()) help += "\nDefault: " + toText(option.default_text);
  const QString flag = option.is_positional ? QString() : "--" + toText(option.name) + ' ';
  return help + '\n' + flag + toText(option.form);
}

/// Gives the line a button with the option's choices, or the dialogs that find its files.
void addPicker(QLineEdit* line, const OptionSpec& option) {
  const PathsCallback take = [line, count = option.count](const QStringList& picked) {
    Words words = typedWords(line->text(), count);
    for (const QString& word : picked) words.push_back(word.toStdString());
    line->setText(typedText(count == OptionSpec::Count::One ? Words{words.back()} : words, count));
  };
  const QString title = toText(option.help);
  const QString suffix = QFileInfo(toText(option.form)).suffix();
  const OptionType type = option.type;
  auto* menu = new QMenu(line);
  for (const std::string& choice : option.choices) {
    menu->addAction(toText(choice), line, [take, choice] { take({toText(choice)}); });
  }
  if (type == OptionType::Input || type == OptionType::Updated) {
    menu->addAction("File…", line, [=] { askForFiles(line, title, {}, take); });
  }
  if (type == OptionType::Input || type == OptionType::Folder) {
    menu->addAction("Folder…", line, [=] { askForFolder(line, title, take); });
  }
  if (type == OptionType::Output || type == OptionType::Updated) {
    const QString name = toText(option.name) + (suffix.isEmpty() ? suffix : '.' + suffix);
    menu->addAction("New file…", line, [=] {
      askWhereToSave(line, title, {}, name, [take](const QString& path) { take({path}); });
    });
  }
  const auto icon = option.is_path() ? QStyle::SP_DirOpenIcon : QStyle::SP_FileDialogListView;
  QAction* pick = line->addAction(line->style()->standardIcon(icon), QLineEdit::TrailingPosition);
  pick->setText("Choose");
  QObject::connect(pick, &QAction::triggered, line,
                   [line, menu] { menu->popup(line->mapToGlobal(line->rect().bottomLeft())); });
}

}  // namespace

OptionForm::OptionForm(const OptionList& list, const std::vector<Row>& rows, int labelChars) {
  QFormLayout& form = *newSettingsForm(this);
  for (const auto& [name, label] : rows) {
    const OptionSpec* option = list.find(name);
    if (option == nullptr) throw Error("there is no option --" + name);
    Field& field = fields_.emplace_back(Field{name, option->needed});
    if (option->type == OptionType::Switch) {
      makeSwitch(*option, field);
    } else if (!option->choices.empty() && option->count == OptionSpec::Count::One) {
      makeChoice(*option, field);
    } else {
      makeLine(*option, field);
    }
    addSetting(form, label.isEmpty() ? capitalised(toText(name)).replace('-', ' ') : label,
               field.widget, helpOf(*option).trimmed(), labelChars);
  }
  connect(this, &OptionForm::changed, this, &OptionForm::enableFields);
  enableFields();
}

Arguments OptionForm::arguments() const {
  Arguments arguments;
  for (const Field& field : fields_) {
    Words words = field.get();
    if (!words.empty() && field.widget->isEnabledTo(this))
      arguments[field.option] = std::move(words);
  }
  return arguments;
}

void OptionForm::setArguments(const Arguments& arguments) {
  for (const Field& field : fields_) {
    field.set(arguments.contains(field.option) ? arguments.at(field.option) : Words());
  }
}

void OptionForm::makeSwitch(const OptionSpec& option, Field& field) {
  auto* box = new QCheckBox;
  const bool usual = option.default_words == Words{"true"};
  box->setChecked(usual);
  field.widget = box;
  field.get = [=] { return box->isChecked() == usual ? Words() : Words{format_word(!usual)}; };
  field.set = [=](const Words& words) {
    box->setChecked(words.empty() ? usual : words[0] == "true");
  };
  connect(box, &QCheckBox::toggled, this, &OptionForm::changed);
}

// The first item stands for no choice. That is not the same as choosing the default, which another
// option or a model's config may override.
void OptionForm::makeChoice(const OptionSpec& option, Field& field) {
  QComboBox* box = newNarrowChoice();
  const bool namesOne = std::ranges::count(option.choices, option.default_text) > 0;
  box->addItem(placeholderOf(option) + (namesOne ? " (default)" : ""));
  for (const std::string& choice : option.choices) box->addItem(toText(choice));
  field.widget = box;
  field.get = [box] {
    return box->currentIndex() > 0 ? Words{box->currentText().toStdString()} : Words();
  };
  field.set = [box](const Words& words) {
    box->setCurrentIndex(words.empty() ? 0 : std::max(0, box->findText(toText(words[0]))));
  };
  connect(box, &QComboBox::currentIndexChanged, this, &OptionForm::changed);
}

void OptionForm::makeLine(const OptionSpec& option, Field& field) {
  auto* line = new QLineEdit;
  const OptionSpec::Count count = option.count;
  line->setPlaceholderText(placeholderOf(option));
  line->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  const bool isWhole = option.type == OptionType::Integer;
  if (count == OptionSpec::Count::One && (isWhole || option.type == OptionType::Number)) {
    const QRegularExpression number(isWhole ? R"(-?\d*)" : R"(-?\d*\.?\d*([eE][-+]?\d*)?|inf)");
    line->setValidator(new QRegularExpressionValidator(number, line));
  }
  if (option.is_path() || !option.choices.empty()) addPicker(line, option);
  field.widget = line;
  field.get = [=] { return typedWords(line->text(), count); };
  field.set = [=](const Words& words) { line->setText(typedText(words, count)); };
  connect(line, &QLineEdit::textChanged, this, &OptionForm::changed);
}

void OptionForm::enableFields() {
  for (const Field& field : fields_) {
    const auto needed = std::ranges::find(fields_, field.needed, &Field::option);
    field.widget->setEnabled(needed == fields_.end() || !needed->get().empty());
  }
}

}  // namespace assay::gui
