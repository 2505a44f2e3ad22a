#pragma once

#include <QByteArray>

#include "gui/report/report.h"

namespace assay::gui {

/// One page with its style and its figures inside, which loads nothing and runs no script.
QByteArray htmlOf(const Report& report);

}  // namespace assay::gui
