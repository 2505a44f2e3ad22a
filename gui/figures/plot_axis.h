#pragma once

#include <QString>
#include <limits>

class QCPAxis;

namespace assay::gui {

/// What an axis shows, and how values map to positions on it.
struct PlotAxis {
  QString label{};
  QString unit{};  ///< Follows each number, as in "%" or " ms".
  /// Above this positive value the axis is logarithmic, and each tenfold step is as long as the
  /// stretch from 0 to here. Unlike a plain logarithmic axis, it can show zero beside an outlier.
  double linearUpTo = std::numeric_limits<double>::infinity();
  /// Logarithmic throughout, for values that are all positive.
  bool logarithmic = false;
  /// Its values are whole numbers, and so are its ticks.
  bool counts = false;

  double position(double value) const;
  double value(double position) const;

  /// Sets the label and the ticks.
  void applyTo(QCPAxis& axis) const;
};

}  // namespace assay::gui
