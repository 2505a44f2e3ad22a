#pragma once

#include "assay/graph/plan.h"
#include "experiments/studies/result_arrays.h"

namespace assay {

Scheme read_scheme(const Json& field);
ConvolutionAlgorithm read_algorithm(const Json& fields);

/// Adds what runs a node to its fields: the algorithm, and how it rounds.
void write_node_plan(const NodePlan& plan, Json& fields);
/// Adds the rest, each named "nodes/ID/WHAT".
void add_plan_arrays(const Plan& plan, NamedTensors& arrays);

/// The reverse of both. Throws InputError for what no analysis could have written.
NodePlan read_node_plan(const Json& fields, const NamedTensors& arrays);

}  // namespace assay
