#pragma once

#include "gui/figures/stream_moment.h"
#include "gui/views/headline.h"

namespace assay::gui {

/// The running regrets of a stream, or how a single problem went.
HeadlineText headlineOf(const StreamMoment& moment);

/// Such as "200×40 lasso, batches of 16".
QString problemText(const ProblemOutcome& problem);
/// The characteristics, as the selector saw them.
QString characteristicsText(const ProblemOutcome& problem);

/// Enough to tell a run from the others beside it.
QString runText(const OptimizeResult& result);

}  // namespace assay::gui
