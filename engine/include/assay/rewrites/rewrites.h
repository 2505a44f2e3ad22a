#pragma once

#include <functional>
#include <string>
#include <vector>

#include "assay/graph/graph.h"

namespace assay {

/// Replaces nodes whose inputs are all constants by their results. A node that fails is left, to
/// be reported when the graph is compiled, and so is one that `is_kept`.
void fold_constants(Graph& graph, const std::function<bool(const Node&)>& is_kept = {});

/// Gives each layer that the file has quantised the plan that runs it on integer kernels, whether
/// the file has it between QuantizeLinear and DequantizeLinear or as an integer operator. It comes
/// before constants are folded, which would turn the weights into floats.
void adopt_file_quantization(Graph& graph);
/// Moves the file's roundings into the layers beside them, once those have their activations.
void fuse_roundings(Graph& graph);

/// Replaces GELU, SiLU, HardSwish, layer and RMS normalisation, and a softmax that hides its NaNs,
/// where they are spelled out in elementary nodes, by the one operator. It keeps the id and name of
/// the formula's last node.
void fuse_formulas(Graph& graph);

/// Moves into each Conv, MatMul and Gemm with constant weights what follows it alone: a
/// BatchNormalization, a scale or a bias for each channel, and then one activation.
void fuse_into_layers(Graph& graph);
/// The same, but it leaves the activations.
void fold_into_weights(Graph& graph);

/// Moves into each Conv whose filters read several channels an Add of two activations that alone
/// follows it. Returns whether there was any.
bool fuse_residuals(Graph& graph);

/// Drops the nodes and constants that no output needs.
void remove_unused(Graph& graph);

/// All of these: the rewrites that hold for inputs of any shape.
Graph simplified(Graph graph);
/// The same in two halves. After the first, an Add is still a node that a plan can name.
Graph simplified_but_for_residuals(Graph graph);
Graph with_residuals_fused(Graph graph);

/// Sets each layer's scheme and algorithm, and rounds the values of each node that joins a region.
/// Throws InputError if the plan is for another model.
void apply_plan(Graph& graph, const Plan& plan);

/// Moves into the scales of a MatMul's quantised weights the factor for each column that alone
/// follows it. Returns the host of each node that was taken in.
std::map<NodeId, NodeId> fold_into_planned_scales(Graph& planned);

/// The part of `graph` that computes `outputs`, which may be intermediates. Values named in
/// `starts` become further inputs, so that a run can start from them; inputs that are then no
/// longer needed are dropped. An output inside a branch is empty in a run that does not take it.
/// One inside a loop has all its passes along the first axis, padded with zeros to one shape.
Graph cut(Graph graph, std::vector<ValueId> outputs, const std::vector<GraphInput>& starts = {});

/// Replaces each value that the nodes mention, in their subgraphs too, by `new_id(value)`.
void renumber_values(std::vector<Node>& nodes, const std::function<ValueId(ValueId)>& new_id);

/// For each value, whether a node of the graph or of its branches makes it.
std::vector<bool> values_made_in(const Graph& graph);

/// Applies `rewrite` to the graph, and then to each branch, outermost first. A branch is handed
/// over as a graph of its own, whose inputs are the outer values that it reads, so the cost is that
/// of the branch and not of the whole model. `rewrite` must keep the ids of values.
void rewrite_each_body(Graph& graph, const std::function<void(Graph&)>& rewrite);

}  // namespace assay
