#pragma once

class QStyle;

namespace assay::gui {

/// Fusion, which follows any palette, with outlines for the fields that it loses in a dark one.
QStyle* newWindowStyle();

}  // namespace assay::gui
