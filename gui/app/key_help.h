#pragma once

class QWidget;

namespace assay::gui {

/// Lists the gestures and keys that no menu shows.
void showKeyHelp(QWidget* parent);

}  // namespace assay::gui
