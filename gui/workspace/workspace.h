// Start here. A Workspace is all that a window holds, as a value: the window makes one in a moment,
// and a job takes as long as it needs to store it (workspace_file.h). Recovery after a crash
// (recovery.h) and a report of several views (joint_report.h) both go through that one file.
#pragma once

#include <QJsonObject>
#include <QString>
#include <QStringList>
#include <memory>
#include <vector>

#include "gui/views/study_view.h"

namespace assay::gui {

/// What a workspace keeps of one view.
struct ViewRecord {
  QString name;                             ///< The view's title.
  std::shared_ptr<const Outcome> result{};  ///< Null if it has none. It is compared by address.
  ViewState state{};
  QStringList files{};  ///< What it has open, if it has neither a result nor a state.

  bool operator==(const ViewRecord&) const = default;
};

struct ReportSection {
  QString view;
  bool included = true;
  QString title{};  ///< Empty for the view's own.
  QString note{};

  bool operator==(const ReportSection&) const = default;
};

/// Which views a report has, in what order, and what the user says about them. All is plain text.
struct ReportPlan {
  QString title{};
  QString note{};
  std::vector<ReportSection> sections{};

  bool operator==(const ReportPlan&) const = default;
};

struct Workspace {
  /// What the user would be sorry to lose. A change to the rest is not worth a question.
  struct Work {
    std::vector<ViewRecord> views{};
    OpenModel model{};
    ReportPlan report{};

    bool operator==(const Work&) const = default;
  };

  Work work{};
  QString front{};       ///< The view on show. Empty for the start page.
  QJsonObject layout{};  ///< As LayoutMemory gives it.

  // Only a copy for recovery has these.
  QString origin{};       ///< The workspace file that the window had open, if any.
  QStringList unsaved{};  ///< The views whose results are in no other file.

  bool operator==(const Workspace&) const = default;
};

}  // namespace assay::gui
