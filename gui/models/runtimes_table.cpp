#include "gui/models/runtimes_table.h"

#include <set>

#include "experiments/studies/byte_text.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/plan_text.h"

namespace assay::gui {
namespace {

constexpr auto kUnknownCell = "–";

std::string sizeCell(const PrecisionResult& result) {
  if (result.exported) return format_bytes(result.exported->check.bytes);
  const std::optional<int64_t>& bytes = result.report.verdict.bytes;
  return bytes ? format_bytes(*bytes) : kUnknownCell;
}

}  // namespace

RuntimesTable runtimesTable(std::span<const PrecisionResult* const> results) {
  std::set<std::string> cpus;
  std::set<double> budgets;
  std::set<LossMetric> metrics;
  for (const PrecisionResult* result : results) {
    const std::string& cpu = result->report.runtime.cpu;
    if (result->cost == CostMeasure::Time && !cpu.empty()) cpus.insert(cpu);
    budgets.insert(result->criteria.max_accuracy_loss);
    metrics.insert(result->metric);
  }

  // What differs between the plans gets a column, and the rest is said once.
  ShownTable table{{"runtime", ">speed-up", ">time", ">loss", ">size", ">8-bit MACs"}};
  if (budgets.size() > 1) table.headings.emplace_back(">budget");
  if (metrics.size() > 1) table.headings.emplace_back("kind of loss");
  if (cpus.size() > 1) table.headings.emplace_back("CPU");
  for (const PrecisionResult* result : results) {
    const PrecisionReport& report = result->report;
    const PlanVerdict& verdict = report.verdict;
    QStringList cells{runtimeText(report.runtime),
                      speedupText(report) + (result->cost == CostMeasure::Time ? "" : " (bitops)"),
                      verdict.time ? durationText(verdict.time->median_ms) : kUnknownCell,
                      verdict.is_loss_known ? percentText(verdict.loss) : kUnknownCell,
                      toText(sizeCell(*result)),
                      percentText(verdict.int8_mac_share)};
    if (budgets.size() > 1) cells << percentText(result->criteria.max_accuracy_loss);
    if (metrics.size() > 1) cells << metricText(result->metric);
    if (cpus.size() > 1) cells << toText(report.runtime.cpu);
    std::vector<std::string>& row = table.rows.emplace_back();
    for (const QString& cell : cells) row.push_back(cell.toStdString());
  }

  QStringList note{"Each speed-up is over the original in the same runtime."};
  if (cpus.size() == 1) note << "Times were measured on " + toText(*cpus.begin()) + '.';
  if (metrics.size() == 1) note << "Loss: " + metricText(*metrics.begin()) + '.';
  if (budgets.size() == 1) note << "Budget: " + percentText(*budgets.begin()) + '.';
  return {std::move(table), note.join(' ').toStdString()};
}

}  // namespace assay::gui
