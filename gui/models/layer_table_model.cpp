#include "gui/models/layer_table_model.h"

#include <algorithm>
#include <cmath>

#include "assay/tuning/layer_sizes.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

// A full bar is this many times the fastest, so that one hopeless algorithm flattens no others.
constexpr double kFullBarRatio = 4;

QVariant timeCell(const ConvLayer& layer, ConvolutionAlgorithm algorithm, int role) {
  const MethodTrial* trial = layer.tuning.best(algorithm);
  if (role == LayerTableModel::MarksRole) {
    QString marks;
    for (const auto& [chooser, pick] : layer.picks) {
      if (pick.method.algorithm != algorithm) continue;
      const bool otherTile = trial != nullptr && trial->method != pick.method;
      marks += otherTile ? markOf(chooser).toLower() : markOf(chooser);
    }
    return marks;
  }
  if (role == LayerTableModel::SortRole) return trial != nullptr ? trial->time.median_ms : HUGE_VAL;
  if (const auto obstacle = layer.obstacles.find(algorithm); obstacle != layer.obstacles.end()) {
    if (role == Qt::ToolTipRole)
      return literalToolTip("Does not apply: " + toText(obstacle->second));
    return role == Qt::DisplayRole ? QVariant("–") : QVariant();
  }
  if (trial == nullptr) return {};
  switch (role) {
    case Qt::DisplayRole:
      return trial->rejected ? "rejected" : durationText(trial->time.median_ms);
    case Qt::ToolTipRole:
      return literalToolTip(toText(describe_method(trial->method)) + ": " +
                            ratioText(trial->time.median_ms / layer.chosen()->time.median_ms) +
                            " the chosen time");
    case LayerTableModel::BarRole:
      return trial->time.median_ms / layer.chosen()->time.median_ms / kFullBarRatio;
    case LayerTableModel::ChosenRole:
      return trial == layer.chosen();
    default:
      return {};
  }
}

QVariant regretCell(const ConvLayer& layer, ConvChooser chooser, int role) {
  if (layer.chosen() == nullptr) return role == LayerTableModel::SortRole ? HUGE_VAL : QVariant();
  const ConvPick& pick = layer.picks.at(chooser);
  switch (role) {
    case Qt::DisplayRole:
      return regretText(layer.regret(chooser), pick.estimated);
    case Qt::ToolTipRole:
      return literalToolTip("The " + toText(title_of(chooser)) + " picks " +
                            toText(describe_method(pick.method)));
    case Qt::TextAlignmentRole:
      return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
    case LayerTableModel::SortRole:
      return layer.regret(chooser);
    default:
      return {};
  }
}

}  // namespace

void LayerTableModel::setResult(std::shared_ptr<const ConvResult> result) {
  if (result && rowCount() > 0 && std::ssize(result->layers) == rowCount()) {
    result_ = std::move(result);
    dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
    return;
  }
  beginResetModel();
  result_ = std::move(result);
  endResetModel();
}

int LayerTableModel::columnOf(ConvolutionAlgorithm algorithm) const {
  return 1 + static_cast<int>(std::ranges::find(algorithms_, algorithm) - algorithms_.begin());
}

int LayerTableModel::columnOf(ConvChooser chooser) const {
  return 1 + static_cast<int>(algorithms_.size()) + static_cast<int>(chooser);
}

int LayerTableModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() || !result_ ? 0 : static_cast<int>(result_->layers.size());
}

int LayerTableModel::columnCount(const QModelIndex& parent) const {
  if (parent.isValid()) return 0;
  return static_cast<int>(1 + algorithms_.size() + kConvChooserNames.entries.size());
}

QVariant LayerTableModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const ConvLayer& layer = result_->layers[index.row()];
  if (index.column() > 0) {
    const std::optional<ConvolutionAlgorithm> algorithm = algorithmAt(index.column());
    return algorithm ? timeCell(layer, *algorithm, role)
                     : regretCell(layer, chooserAt(index.column()), role);
  }
  if (role == Qt::ToolTipRole) {
    return literalToolTip(toText(layer.name + '\n' + describe_layer(layer.geometry)));
  }
  if (role == SortRole) return index.row();
  return role == Qt::DisplayRole ? toText(layer.name) : QVariant();
}

QVariant LayerTableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
  if (section == 0 || algorithmAt(section)) {
    if (role == Qt::TextAlignmentRole) return static_cast<int>(Qt::AlignLeft | Qt::AlignVCenter);
    if (role != Qt::DisplayRole) return {};
    return section == 0 ? "Layer" : toText(kConvolutionAlgorithmNames.name(*algorithmAt(section)));
  }
  const ConvChooser chooser = chooserAt(section);
  if (role == Qt::ToolTipRole) {
    return "The regret of the " + toText(title_of(chooser)) + ": its time over the chosen one";
  }
  if (role == Qt::TextAlignmentRole) return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
  return role == Qt::DisplayRole ? QString("Regret\nof ") + markOf(chooser) : QVariant();
}

std::optional<ConvolutionAlgorithm> LayerTableModel::algorithmAt(int column) const {
  if (column > std::ssize(algorithms_)) return std::nullopt;
  return algorithms_[column - 1];
}

ConvChooser LayerTableModel::chooserAt(int column) const {
  return kConvChooserNames.entries.at(column - 1 - algorithms_.size()).first;
}

QChar markOf(ConvChooser chooser) { return toText(kConvChooserNames.name(chooser))[0].toUpper(); }

QString regretText(double regret, bool estimated) {
  return (estimated ? "≈" : "") + QString::number(regret, 'f', 2);
}

}  // namespace assay::gui
