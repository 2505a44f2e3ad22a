#pragma once

#include <QComboBox>
#include <QFormLayout>
#include <QSpinBox>
#include <map>
#include <string>

// What the views' columns of settings have in common.

namespace assay::gui {

/// A result's options, by the command's flags.
using SavedFlags = std::map<std::string, std::string>;

/// Empty if the flag is missing.
QString savedFlag(const SavedFlags& flags, const std::string& name);

/// Lays out `owner` so that its fields line up with those of the other parts.
QFormLayout* newSettingsForm(QWidget* owner);

/// Adds a row, and names the field after `label`.
void addSetting(QFormLayout& form, const QString& label, QWidget* field, const QString& help);

QSpinBox* newCountBox(int least, int most, int64_t value);

/// One that long items do not widen.
QComboBox* newNarrowChoice();

}  // namespace assay::gui
