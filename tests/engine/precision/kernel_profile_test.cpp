#include "engine/precision/explain/decision_log.h"
#include "tests/support/suite.h"

using namespace assay;

namespace {

/// Of a Conv, the Relu that is folded into it, and a Softmax.
PrecisionReport explained(const std::vector<KernelProfile>& kernels) {
  GraphSummary graph;
  PrecisionReport report;
  for (const char* op : {"Conv", "Relu", "Softmax"}) {
    NodeSummary& node = graph.nodes.emplace_back();
    node.id = static_cast<NodeId>(graph.nodes.size()) - 1;
    node.name = node.op = op;
    report.nodes[node.id] = {};
  }
  explain_kernels(graph, {{1, 0}}, kernels, report);
  return report;
}

}  // namespace

class KernelProfileTest : public QObject {
  Q_OBJECT

 private slots:
  void a_node_has_the_median_times_of_its_own_kernels() {
    const PrecisionReport report = explained({{"QLinearConv", {1}, false, {9, 2, 1}},
                                              {"Exp", {2}, false, {0.5, 0.5, 0.5}},
                                              {"BiasGelu", {}, false, {3}},
                                              {"Div", {2}, false, {0.25, 0.25, 7}}});
    QCOMPARE(report.nodes.at(0).profiled_ms, 2.0);
    QCOMPARE(report.nodes.at(1).runs_as, "fused into \"Conv\"");
    QVERIFY(!report.nodes.at(1).profiled_ms);
    QCOMPARE(report.untraced_ms, 3.0);
    QCOMPARE(report.nodes.at(2).runs_as, "Exp + Div");
    QCOMPARE(report.nodes.at(2).profiled_ms, 0.75);
  }

  void conversions_are_listed_apart_from_the_nodes_that_they_serve() {
    const PrecisionReport report = explained({{"QuantizeLinear", {0, 0}, true, {0.5}},
                                              {"QLinearConv", {0}, false, {2}},
                                              {"Reorder", {}, true, {0.25}}});
    QCOMPARE(report.nodes.at(0).profiled_ms, 2.0);
    QCOMPARE(report.conversions.size(), 2U);
    QCOMPARE(report.conversions[0].nodes, std::vector<NodeId>{0});
    QCOMPARE(report.conversions[1].kernel, "Reorder");
    QCOMPARE(report.conversions[1].time_ms, 0.25);
  }

  void a_change_of_layout_is_for_the_next_kernel_or_else_the_last() {
    const KernelProfile reorder{"Reorder", {}, true, {1}};
    const PrecisionReport report = explained(
        {reorder, {"Conv", {0}, false, {2}}, reorder, {"Softmax", {2}, false, {2}}, reorder});
    std::vector<NodeId> served;
    served.reserve(report.conversions.size());
    for (const Conversion& one : report.conversions) served.push_back(one.nodes.at(0));
    QCOMPARE(served, std::vector<NodeId>({0, 2, 2}));
  }
};

ASSAY_SUITE(KernelProfileTest)
#include "kernel_profile_test.moc"
