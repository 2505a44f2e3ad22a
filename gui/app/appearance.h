#pragma once

class QMenu;
class QSettings;
class QStyle;
class QWidget;

namespace assay::gui {

/// The choice of the system's colours, light or dark, for the whole application. It applies the
/// one in `settings`, which may be null.
QMenu* newThemeMenu(QSettings* settings, QWidget* parent);

/// Fusion, which follows any palette, with outlines for the fields and menus that it loses in a
/// dark one.
QStyle* newWindowStyle();

}  // namespace assay::gui
