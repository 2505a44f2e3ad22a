#pragma once

#include <QAbstractTableModel>
#include <memory>

#include "experiments/studies/conv/conv_result.h"

namespace assay::gui {

/// A row for each layer. The columns are its name, each algorithm's time, and each chooser's
/// regret.
class LayerTableModel : public QAbstractTableModel {
 public:
  enum Role {
    SortRole = Qt::UserRole,  ///< A number; infinite for an empty cell, and the row for a name.
    BarRole,                  ///< A time's length as a bar. Above 1, it is off the scale.
    ChosenRole,               ///< Whether this algorithm is the layer's fastest.
    /// The markOf() of each chooser that picks this algorithm, in lower case if with another tile
    /// than the one whose time is shown.
    MarksRole,
  };

  using QAbstractTableModel::QAbstractTableModel;

  /// May be null. A result with as many layers as the last keeps the views' selection and scroll.
  void setResult(std::shared_ptr<const ConvResult> result);

  int columnOf(ConvolutionAlgorithm algorithm) const;
  int columnOf(ConvChooser chooser) const;

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  /// Empty for a column of regrets.
  std::optional<ConvolutionAlgorithm> algorithmAt(int column) const;
  ConvChooser chooserAt(int column) const;

  std::vector<ConvolutionAlgorithm> algorithms_ = convolution_algorithms();
  std::shared_ptr<const ConvResult> result_;
};

/// The letter that marks a chooser's pick.
QChar markOf(ConvChooser chooser);

/// Such as "1.25", or "≈1.25" for an estimate.
QString regretText(double regret, bool estimated);

}  // namespace assay::gui
