#pragma once

#include <QColor>
#include <QPalette>
#include <QString>

namespace assay::gui {

enum class Marker {
  Disc,
  Square,
  Triangle,
  InvertedTriangle,
  Diamond,
  Cross,
  Ring,
  Plus,
  Star,
  Box
};

/// How one named thing is drawn everywhere. Things that appear together differ in more than colour.
struct SeriesStyle {
  QColor color;
  Marker marker = Marker::Disc;
  Qt::PenStyle line = Qt::SolidLine;
};

/// Assay's colours for a light or dark system palette. The hues are Okabe and Ito's, which stay
/// apart under the common kinds of colour blindness.
struct Theme {
  explicit Theme(const QPalette& palette);

  /// The style of a scheme, algorithm, optimiser or cache policy, by the name that the command
  /// uses, or of a role, such as "original", "chosen", "budget", "unsupported" or "accent".
  /// Any other name gets a style that depends on the name alone.
  SeriesStyle style(const QString& name) const;

  /// `color` thinned with the background, so that text can be read on it.
  QColor tint(const QColor& color) const;

  /// A scale from 0 to 1 whose lightness rises steadily. It is the same in both themes, so that
  /// a colour means one thing in the window and in a report.
  static QColor heat(double share);

  bool dark;
  QColor background;
  QColor text;
  QColor mutedText;
  QColor line;  ///< Axes, edges and outlines.
  QColor grid;
  QColor neutral;  ///< Of things that belong to no series.
  QColor selection;
  QColor good;  ///< `good` and `bad` are strong enough for text.
  QColor bad;
};

/// The name of a style, for series that have only a number. Neighbours differ in colour and marker.
QString numberedStyle(size_t number);

/// From `from` at 0 to `to` at 1.
QColor blend(const QColor& from, const QColor& to, float share);

/// Black or white, whichever reads better on `fill`.
QColor textOn(const QColor& fill);

}  // namespace assay::gui
