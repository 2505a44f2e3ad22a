#pragma once

#include <QAction>

#include "gui/views/cache/cache_view.h"
#include "gui/workspace/workspace_file.h"
#include "tests/gui/window_user.h"

namespace assay::test {

inline constexpr auto kStoredResults = ASSAY_SOURCE_DIR "/tests/stored/";

/// A window whose views are looked up afresh, since a workspace may replace them.
class WorkspaceUser : public ViewUser<gui::CacheView> {
 public:
  template <class View = gui::CacheView>
  View& shown() const {
    return childOf<View>(window);
  }

  void choose(const QString& entry) {
    for (QAction* action : window.findChildren<QAction*>()) {
      if (action->text().remove('&') != entry) continue;
      action->trigger();
      return wait();
    }
    QFAIL(qPrintable("no entry named " + entry));
  }

  void saveWorkspace(const QString& path) {
    choose("Save Workspace As…");
    typeFileName(path);
  }
};

}  // namespace assay::test
