#include "gui/models/node_table_model.h"

#include <QGuiApplication>
#include <QPainter>
#include <algorithm>
#include <array>
#include <cmath>

#include "experiments/studies/precision/sensitivity_text.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"
#include "gui/figures/plan_text.h"

namespace assay::gui {
namespace {

constexpr int kSwatchPixels = 11;

struct Heading {
  const char* title;
  const char* meaning;
  bool rightAligned;
};

constexpr std::array<Heading, NodeTableModel::ColumnCount> kHeadings{{
    {"#", "The node's place in the file", false},
    {"Node", "The node's name", false},
    {"Operator", "The ONNX operator, and the kind of a convolution", false},
    {"Weights", "Their name and shape in the file", false},
    {"Scheme", "The recommended arithmetic", false},
    {"Runs as", "What the runtime ran for it under this plan, or fused it into", false},
    {"Sensitivity",
     "The loss at the model's outputs with this layer alone in 8 bits, whatever its scheme", true},
    {"Cause", "Where most of its error in int8 comes from", false},
    {"Time", "Its share of what all nodes with a choice of scheme cost in fp32", true},
    {"Loss", "At the model's outputs, with this node alone in its scheme. ≈ marks an estimate",
     true},
    {"Speed-up", "Of this node alone, over its best unquantised kernel", true},
    {"MACs", "Multiply-accumulates in one run", true},
    {"Note", "A pin, or how the node differs in another plan", false},
}};

QVariant alignmentOf(int column) {
  const Qt::Alignment side = kHeadings[column].rightAligned ? Qt::AlignRight : Qt::AlignLeft;
  return static_cast<int>(side | Qt::AlignVCenter);
}

// The border keeps a blue swatch visible on a selected row.
QPixmap swatchOf(const QString& style) {
  const Theme theme(QGuiApplication::palette());
  QPixmap swatch(kSwatchPixels, kSwatchPixels);
  swatch.fill(theme.background);
  QPainter(&swatch).fillRect(swatch.rect().adjusted(1, 1, -1, -1), theme.style(style).color);
  return swatch;
}

QString stateOf(const NodeSummary& node) {
  if (!node.problem.empty()) return "unsupported";
  if (node.folded) return "folded";
  if (node.untaken) return "not taken";
  return node.fused_into ? "fused" : "";
}

}  // namespace

void NodeTableModel::setNodes(std::shared_ptr<const GraphSummary> graph,
                              std::shared_ptr<const PrecisionReport> report, bool growing,
                              bool sized) {
  beginResetModel();
  graph_ = std::move(graph);
  report_ = std::move(report);
  growing_ = growing;
  sized_ = sized;
  shares_ = report_ && !growing ? cost_shares(*report_) : std::map<NodeId, double>();
  notes_.clear();
  endResetModel();
}

void NodeTableModel::setNotes(std::map<NodeId, QString> notes) {
  if (notes == notes_) return;
  notes_ = std::move(notes);
  dataChanged(index(0, Note), index(rowCount() - 1, Note));
}

int NodeTableModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() || !graph_ ? 0 : static_cast<int>(graph_->nodes.size());
}

int NodeTableModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : ColumnCount;
}

QVariant NodeTableModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const NodeSummary& node = graph_->nodes[index.row()];
  const auto column = static_cast<Column>(index.column());
  switch (role) {
    case Qt::DisplayRole:
      return text(node, column);
    case Qt::ToolTipRole:
      if (kHeadings[column].rightAligned || column == Id || text(node, column).isEmpty()) return {};
      return literalToolTip(
          column == Cause
              ? toText(describe_cause(*rounding_errors_of(*choiceOf(*report_, node.id))))
              : text(node, column));
    case Qt::TextAlignmentRole:
      return alignmentOf(column);
    case Qt::DecorationRole:
      if (column != SchemeName || !value(node, column).isValid()) return {};
      return swatchOf(text(node, column));
    case Qt::ForegroundRole:
      if (!isAbsorbed(node)) return {};
      return Theme(QGuiApplication::palette()).mutedText;
    case SortRole:
      return value(node, column);
    case AbsorbedRole:
      return isAbsorbed(node);
    default:
      return {};
  }
}

QVariant NodeTableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= ColumnCount) return {};
  if (role == Qt::DisplayRole && section == CostShare && report_ &&
      (sized_ || !report_->verdict.time))
    return "Work";
  if (section == Speedup && sized_) {
    if (role == Qt::DisplayRole) return "Smaller";
    if (role == Qt::ToolTipRole) return "Its weights' bytes in fp32, over those in its scheme";
  }
  if (role == Qt::DisplayRole) return kHeadings[section].title;
  if (role == Qt::ToolTipRole && section == Speedup && report_ && report_->verdict.time) {
    return literalToolTip(kHeadings[section].meaning +
                          (", in " + toText(describe_runtime(report_->runtime))));
  }
  if (role == Qt::ToolTipRole) return kHeadings[section].meaning;
  return role == Qt::TextAlignmentRole ? alignmentOf(section) : QVariant();
}

QVariant NodeTableModel::value(const NodeSummary& node, Column column) const {
  const PrecisionRecommendation* choice = report_ ? choiceOf(*report_, node.id) : nullptr;
  if (growing_ && column != Sensitivity) choice = nullptr;
  switch (column) {
    case Id:
      return node.id;
    case Name:
      return toText(node.name);
    case Operator:
      return toText(operator_text(node));
    case Weights:
      return node.weights_shape ? toText(node.weights_name) + ' ' + shapeText(*node.weights_shape)
                                : QVariant();
    case Sensitivity:
      // Another node's loss is mostly from roundings that the layers beside it count too.
      if (choice == nullptr || !node.is_layer() || sensitivity_of(*choice) == nullptr) return {};
      return sensitivity_of(*choice)->accuracy_loss;
    case Cause:
      if (choice == nullptr || rounding_errors_of(*choice) == nullptr) return {};
      return toText(kErrorCauseNames.name(rounding_errors_of(*choice)->cause));
    case CostShare:
      return shares_.contains(node.id) ? shares_.at(node.id) : QVariant();
    case SchemeName:
      if (!node.problem.empty()) return stateOf(node);
      if (node.file_scheme) return toText(name_of(*node.file_scheme));
      return choice != nullptr ? toText(kSchemeNames.name(choice->scheme)) : QVariant();
    case RunsAs:
      if (!report_ || !report_->nodes.contains(node.id)) return {};
      if (const std::string& kernel = report_->nodes.at(node.id).runs_as; !kernel.empty())
        return toText(kernel);
      return {};
    case Note:
      return notes_.contains(node.id) ? notes_.at(node.id) : QVariant();
    case Loss:
      return choice != nullptr ? choice->accuracy_loss : QVariant();
    case Speedup:
      return choice != nullptr ? choice->speedup_ratio : QVariant();
    default:
      return node.macs.value_or(0) > 0 ? static_cast<double>(*node.macs) : QVariant();
  }
}

QString NodeTableModel::text(const NodeSummary& node, Column column) const {
  const QVariant cell = value(node, column);
  if (!cell.isValid()) return column == SchemeName ? stateOf(node) : QString();
  if (column == Sensitivity) return lossText(*sensitivity_of(*choiceOf(*report_, node.id)));
  if (column == CostShare) return QString::number(100 * cell.toDouble(), 'f', 1) + '%';
  if (column == Loss) return lossText(*choiceOf(*report_, node.id));
  if (column == Speedup) return speedupText(*choiceOf(*report_, node.id));
  return column == Macs ? countText(cell.toDouble()) : cell.toString();
}

void NodeTableOrder::setAbsorbedShown(bool shown) {
  absorbedShown_ = shown;
  invalidateFilter();
}

void NodeTableOrder::setWords(const QString& words) {
  words_ = words.split(' ', Qt::SkipEmptyParts);
  invalidateFilter();
}

bool NodeTableOrder::lessThan(const QModelIndex& left, const QModelIndex& right) const {
  const QVariant a = left.data(NodeTableModel::SortRole);
  const QVariant b = right.data(NodeTableModel::SortRole);
  if (!a.isValid() || !b.isValid()) {
    return a.isValid() != b.isValid() && a.isValid() == (sortOrder() == Qt::AscendingOrder);
  }
  if (a.typeId() == QMetaType::QString) {
    return a.toString().compare(b.toString(), Qt::CaseInsensitive) < 0;
  }
  return !std::isnan(a.toDouble()) && (std::isnan(b.toDouble()) || a.toDouble() < b.toDouble());
}

bool NodeTableOrder::filterAcceptsRow(int row, const QModelIndex& parent) const {
  const auto cell = [&](int column) { return sourceModel()->index(row, column, parent); };
  if (!absorbedShown_ && cell(0).data(NodeTableModel::AbsorbedRole).toBool()) return false;
  return std::ranges::all_of(words_, [&](const QString& word) {
    using enum NodeTableModel::Column;
    return std::ranges::any_of(
        std::array{Name, Operator, Weights, SchemeName, RunsAs, Cause, Note}, [&](int column) {
          return cell(column).data().toString().contains(word, Qt::CaseInsensitive);
        });
  });
}

bool isAbsorbed(const NodeSummary& node) {
  return (node.folded || node.fused_into) && node.problem.empty();
}

const PrecisionRecommendation* choiceOf(const PrecisionReport& report, NodeId node) {
  const auto found = report.nodes.find(node);
  return found == report.nodes.end() || found->second.candidates.empty() ? nullptr : &found->second;
}

}  // namespace assay::gui
