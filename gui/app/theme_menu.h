#pragma once

class QMenu;
class QSettings;
class QWidget;

namespace assay::gui {

/// The choice of the system's colours, light or dark, for the whole application. It applies the
/// one in `settings`, which may be null.
QMenu* newThemeMenu(QSettings* settings, QWidget* parent);

}  // namespace assay::gui
