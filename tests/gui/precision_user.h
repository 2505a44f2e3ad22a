#pragma once

#include "gui/views/precision/precision_board.h"
#include "gui/views/precision/precision_view.h"
#include "tests/gui/window_user.h"

namespace assay::test {

/// Its analyses count bitops, which needs no timing, for Assay's own engine, which needs no Python.
class User : public ViewUser<gui::PrecisionView> {
 public:
  explicit User(QSettings* settings = nullptr) : ViewUser(settings) {
    pick("Cost", Qt::Key_Down);
    pick("Runtime", Qt::Key_Home);
  }

  const gui::PrecisionScene& scene() const { return childOf<gui::PrecisionBoard>(view).scene(); }
};

}  // namespace assay::test
