#pragma once

#include <QAbstractTableModel>
#include <QSortFilterProxyModel>
#include <memory>

#include "assay/graph/graph_summary.h"
#include "assay/precision/recommendation.h"

namespace assay::gui {

/// A row for each of a model's nodes, in the order of their ids, with any recommendation.
class NodeTableModel : public QAbstractTableModel {
 public:
  enum Column {
    Id,
    Name,
    Operator,
    Weights,
    SchemeName,
    RunsAs,
    Sensitivity,
    Cause,
    CostShare,
    Loss,
    Speedup,
    Macs,
    Note,
    ColumnCount
  };
  enum Role {
    SortRole = Qt::UserRole,  ///< A number or text; invalid for an empty cell.
    AbsorbedRole  ///< Whether the node is fused or folded, and so has no kernel of its own.
  };

  using QAbstractTableModel::QAbstractTableModel;

  /// Either may be null. Of a report that is still growing, only the sensitivities are shown.
  /// `sized` says that its ratios are of bytes.
  void setNodes(std::shared_ptr<const GraphSummary> graph,
                std::shared_ptr<const PrecisionReport> report, bool growing = false,
                bool sized = false);

  /// Remarks such as "pinned". They last until the next setNodes().
  void setNotes(std::map<NodeId, QString> notes);

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  QVariant value(const NodeSummary& node, Column column) const;
  QString text(const NodeSummary& node, Column column) const;

  std::shared_ptr<const GraphSummary> graph_;
  std::shared_ptr<const PrecisionReport> report_;
  bool growing_ = false;
  bool sized_ = false;
  std::map<NodeId, double> shares_;
  std::map<NodeId, QString> notes_;
};

/// Sorts a NodeTableModel, with empty cells last either way, and hides absorbed nodes unless asked.
class NodeTableOrder : public QSortFilterProxyModel {
 public:
  using QSortFilterProxyModel::QSortFilterProxyModel;

  void setAbsorbedShown(bool shown);
  /// Keeps the nodes that have each of these words in any column of text.
  void setWords(const QString& words);

 protected:
  bool lessThan(const QModelIndex& left, const QModelIndex& right) const override;
  bool filterAcceptsRow(int row, const QModelIndex& parent) const override;

 private:
  QStringList words_;
  bool absorbedShown_ = false;
};

/// Fused or folded.
bool isAbsorbed(const NodeSummary& node);

/// Null unless `report` offers the node a choice of scheme.
const PrecisionRecommendation* choiceOf(const PrecisionReport& report, NodeId node);

}  // namespace assay::gui
