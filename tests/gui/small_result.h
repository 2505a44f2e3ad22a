#pragma once

#include "experiments/studies/precision/precision_study.h"

namespace assay::test {

/// A residual block. Nodes 1 and 2 are fused into 0, node 3 is folded, and 0 and 4 have a choice.
inline GraphSummary smallGraph() {
  GraphSummary graph;
  const auto add = [&](const char* name, const char* op, std::vector<NodeId> predecessors,
                       int64_t macs = 0) -> NodeSummary& {
    NodeSummary& node = graph.nodes.emplace_back();
    node.id = static_cast<NodeId>(graph.nodes.size()) - 1;
    node.name = name;
    node.op = op;
    node.output_shapes = {Shape{1, 8, 4, 4}};
    node.macs = macs;
    node.predecessors = std::move(predecessors);
    return node;
  };
  add("stem", "Conv", {}, 9000);
  add("norm", "BatchNormalization", {0}).fused_into = 0;
  add("relu", "Relu", {1}).fused_into = 0;
  add("weights", "Constant", {}).folded = true;
  add("<b>x</b> %1 &amp;", "Conv", {2, 3}, 120000);
  add("sum", "Add", {2, 4});
  graph.inputs = {{"image", "float32 1x3x4x4", {0}}};
  graph.outputs = {{"scores", "float32 1x8x4x4", {5}}};
  return graph;
}

/// A finished, timed result for smallGraph(): node 0 stays in fp32, and node 4 goes to int8.
inline PrecisionResult smallResult() {
  using enum ConvolutionAlgorithm;
  PrecisionResult result;
  result.provenance.cpu = "Some CPU";
  result.provenance.isa = "avx2";
  result.provenance.threads = 3;
  result.graph = smallGraph();
  result.finished = true;

  PrecisionReport& report = result.report;
  for (const NodeSummary& node : result.graph.nodes) report.nodes[node.id].reasoning = "No choice.";
  report.nodes[0] = {
      Scheme::Fp32,
      0,
      1,
      0.9,
      "int8 loses too much.",
      {{Scheme::Fp32, Direct, Timing{0.2, 0}, 0, 0, 1, true, "within the budget"},
       {Scheme::Int8, Direct, Timing{0.1, 0}, 0, 0.06, 2, false, "over the budget"}}};
  report.nodes[4] = {Scheme::Int8,
                     0.0125,
                     2.5,
                     0.75,
                     "int8 is <i>faster</i>.",
                     {{Scheme::Fp32, Direct, Timing{1.5, 0}, 0, 0, 1, false, "2.5× slower"},
                      {Scheme::Int8, Im2col, Timing{0.6, 0}, 0, 0.0125, 2.5, true, "fastest"}}};
  report.plan.nodes[4] = {Scheme::Int8, Im2col};
  report.runtime = {"assay", "0.1.0", "CPU", "Some CPU"};
  report.front = {{0, 1, 0, {}}, {0.0125, 2.1, 0.93, {4}}, {0.0625, 2.4, 1, {0, 4}}};
  report.chosen = report.front[1];
  report.fixed_rule = report.front[2];
  report.oracle = report.chosen;
  report.verdict = {0.015, 2.1, 0.93, true, Timing{0.8, 0}, Timing{1.7, 0}, 30, 10, "<u>Good</u>."};
  return result;
}

/// The same as ONNX Runtime measured it, with noise. The Add has joined node 4's integer region.
inline PrecisionResult foreignResult() {
  PrecisionResult result = smallResult();
  PrecisionReport& report = result.report;
  report.runtime = {"onnxruntime", "1.2.3", "CPUExecutionProvider", "<i>Far</i> CPU"};
  report.verdict.speedup_noise = report.chosen.speedup_noise = report.front[1].speedup_noise = 0.04;
  report.verdict.bytes = 2048;
  report.front[2].verdict = "it is <b>over</b> the budget";
  report.nodes[1].runs_as = "fused into \"stem\"";
  report.nodes[4].runs_as = "<u>QLinearConv";
  PrecisionCandidate& quantized = report.nodes[4].candidates[1];
  quantized.time = Timing{0.6, 0.012};
  quantized.label = "int8 (7-bit weights)";
  quantized.kernel = "QLinearConv";
  quantized.loss_is_estimate = true;
  report.nodes[5] = report.nodes[4];
  report.plan.nodes[5] = {Scheme::Int8};
  report.nodes[5].runs_as = "QLinearAdd";
  return result;
}

}  // namespace assay::test
