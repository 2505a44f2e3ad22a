#pragma once

class QStyle;

namespace assay::gui {

/// Fusion, which follows any palette, with outlines for the fields and menus that it loses in a
/// dark one.
QStyle* newWindowStyle();

}  // namespace assay::gui
