#pragma once

#include <vector>

#include "assay/graph/graph.h"

namespace assay {

/// Puts every node after those that it reads from, and otherwise keeps the order. Throws an
/// InputError that names a node on a cycle.
void sort_topologically(std::vector<Node>& nodes);

}  // namespace assay
