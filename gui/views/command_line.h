#pragma once

#include <QStringList>

#include "experiments/studies/provenance.h"

namespace assay::gui {

/// The `assay` line that runs a result's study again, quoted for a POSIX shell.
QString commandLine(const QString& study, const Provenance& provenance);

/// `words`, each quoted if it needs to be, with spaces between.
QString shellLine(const QStringList& words);

}  // namespace assay::gui
