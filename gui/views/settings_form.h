#pragma once

#include <QComboBox>
#include <QFormLayout>
#include <QSpinBox>

// What the views' columns of settings have in common.

namespace assay::gui {

/// Lays out `owner` so that its fields line up with those of the other parts.
QFormLayout* newSettingsForm(QWidget* owner);

/// Adds a row to a dialog's form, and names the field after `label`.
void addField(QFormLayout& form, const QString& label, QWidget* field);

inline constexpr int kNarrowLabelChars = 8;

/// The same for a column of settings, whose labels are all of one width.
void addSetting(QFormLayout& form, const QString& label, QWidget* field, const QString& help,
                int labelChars = kNarrowLabelChars);

QSpinBox* newCountBox(int least, int most, int64_t value);

/// One that long items do not widen.
QComboBox* newNarrowChoice();

}  // namespace assay::gui
