#pragma once

#include <QComboBox>
#include <QFormLayout>
#include <QSpinBox>
#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

// What the views' columns of settings have in common.

namespace assay::gui {

/// Lays out `owner` so that its fields line up with those of the other parts.
QFormLayout* newSettingsForm(QWidget* owner);

/// Adds a row to a dialog's form, and names the field after `label`.
void addField(QFormLayout& form, const QString& label, QWidget* field, const QString& help = {});

inline constexpr int kNarrowLabelChars = 8;

/// The same for a column of settings, whose labels are all of one width.
void addSetting(QFormLayout& form, const QString& label, QWidget* field, const QString& help,
                int labelChars = kNarrowLabelChars);

QSpinBox* newCountBox(int least, int most, int64_t value);

/// One that long items do not widen.
QComboBox* newNarrowChoice();

/// How a number is offered.
struct Amount {
  double least = 0;
  double most;
  double step = 0;  ///< 0 for one that follows the value's size.
  const char* unit = "";
  int decimals = 2;
  double scale = 1;  ///< What is shown, over what is meant.
};

template <class Value>
using Choices = std::vector<std::pair<Value, QString>>;

/// Makes fields that each edit a value in place. The values must last as long as this does.
class FieldBinder : public QObject {
  Q_OBJECT

 public:
  QDoubleSpinBox* amount(double& value, const Amount& shown);

  template <class Whole>
  QSpinBox* count(Whole& value, int least, int most) {
    QSpinBox* box = newCountBox(least, most, least);
    bind(box, [box, &value] {
      if (box->value() != value) box->setValue(static_cast<int>(value));
    });
    connect(box, &QSpinBox::valueChanged, this, [this, &value](int typed) { edit(value, typed); });
    return box;
  }

  template <class Value>
  QComboBox* choice(Value& value, const Choices<Value>& choices) {
    QComboBox* box = newNarrowChoice();
    for (const auto& [offered, text] : choices) box->addItem(text);
    bind(box, [box, &value, choices] {
      const auto found = std::ranges::find(choices, value, &std::pair<Value, QString>::first);
      box->setCurrentIndex(static_cast<int>(found - choices.begin()));
    });
    connect(box, &QComboBox::currentIndexChanged, this, [this, &value, choices](int index) {
      if (index >= 0) edit(value, choices[index].first);
    });
    return box;
  }

 signals:
  /// The user has changed a value.
  void edited();
  /// Call it once the program has changed any, so that the fields show them.
  void refresh();

 private:
  /// `show` must leave a field that is right alone, since the user may be typing in it.
  void bind(QWidget* field, const std::function<void()>& show);

  template <class Value, class Entered>
  void edit(Value& value, const Entered& entered) {
    value = entered;
    edited();
  }
};

}  // namespace assay::gui
