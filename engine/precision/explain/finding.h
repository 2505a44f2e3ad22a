#pragma once

#include <string>

#include "assay/precision/explain/decision_log.h"

namespace assay {

/// The verdict's `finding`, from the log and the rest of the report.
std::string explain_plan(const Evidence& evidence, const DecisionLog& log,
                         const PrecisionReport& report, const PrecisionRules& rules);

}  // namespace assay
