#pragma once

#include "assay/formats/matrix_file.h"
#include "experiments/studies/optimize/optimize_study.h"

namespace assay {

/// Splits a table into the data to fit and its `labels`, and says how in its notes. The labels are
/// the column `options.target`, else one with a name such as "label", else, for a classifier, the
/// only column with two values if that is text. Two kinds of text become −1 and +1.
///
/// Throws an InputError for any other column of categories that `options.ignore` does not name: to
/// leave it out would quietly solve another problem than the table poses.
void split_table(MatrixFile& table, const OptimizeOptions& options);

}  // namespace assay
