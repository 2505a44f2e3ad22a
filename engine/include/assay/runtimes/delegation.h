#pragma once

#include <memory>

#include "assay/runtimes/runtime.h"

namespace assay {

/// Whether it has a node that Assay cannot run.
bool has_placeholders(const Graph& graph);

/// Has a worker run each node of an imported graph that Assay cannot, one node at a time, so that
/// the model can be measured all the same. Every tensor that such a node reads or makes goes
/// through a pipe, which is slow. A node with a subgraph stays a placeholder.
///
/// `host` should serve nothing else, since a worker that fails ends all its sessions.
void delegate_placeholders(Graph& graph, const std::shared_ptr<Runtime>& host);

/// The same for an export of `original`, through the worker that it has, if any.
void delegate_as_in(const Graph& original, Graph& exported);

}  // namespace assay
