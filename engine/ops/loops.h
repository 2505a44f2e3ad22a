#pragma once

// Loop and Scan are unrolled: the body is lowered again for each pass, with the pass's number as a
// constant. Where only a run can tell whether there is another pass, a stage ends before it.

#include "engine/ops/program_builder.h"

namespace assay {

inline constexpr int64_t kMostLoopPasses = 100'000;

/// Gives both kinds one form. The body's inputs become the pass's number, the condition, the
/// carried values, a Scan's slices, and last a stack for each output that is gathered over the
/// passes. All of a loop's state is then in values, which one stage hands to the next.
void lift_loop(Node& node, Graph& graph, int opset);

/// The attribute in which importing leaves what the body's output `index` stacks up to when there
/// is no pass.
std::string empty_stack_attribute(size_t index);

// These throw as ProgramBuilder::lower() does.

void enter_loop(const Node& node, ProgramBuilder& builder);
/// Returns whether the body is to be lowered now. If not, it has made the node's outputs.
bool begin_pass(const Node& node, ProgramBuilder& builder);
void end_pass(const Node& node, ProgramBuilder& builder);

/// Call before end_pass(), to add what a watched value was in this pass to its `record`.
void record_pass(const Node& node, ValueId watched, ValueId record, ProgramBuilder& builder);
/// All the passes, along the first axis and padded with zeros. A vector counts as one row, and
/// passes that differ in rank as matrices.
Operand recorded_passes(const Node& node, ValueId record, ProgramBuilder& builder);

}  // namespace assay
