#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "gui/figures/graph_diagram.h"
#include "gui/figures/palette.h"

class QPainter;

namespace assay::gui {

/// Colours nodes by a quantity, in place of their tags.
struct GraphScale {
  struct Reading {
    double share = 0;  ///< Its place on the scale, from 0 to 1.
    QString text;

    bool operator==(const Reading&) const = default;
  };

  QString title;
  QString least;  ///< What the ends of the scale stand for.
  QString most;
  std::map<NodeId, Reading> readings;

  bool operator==(const GraphScale&) const = default;
};

/// What is added to a picture's tags.
struct GraphMarks {
  std::optional<GraphScale> scale{};
  std::map<NodeId, QString> notes{};    ///< Flags on boxes' top edges, such as "pinned".
  std::map<NodeId, QString> details{};  ///< Lines for the tooltip of each node's box.

  bool operator==(const GraphMarks&) const = default;
};

/// A box's label and colour. Both are empty for a neutral box.
struct BoxBadge {
  QString text{};
  QColor color{};
};

/// A diagram, with what a study has to say about it.
struct GraphPicture {
  /// What a box is marked with, as text and as a Theme style. Empty for a neutral box, and "mixed"
  /// for a group whose members differ.
  QString tagOf(int box) const;
  /// Its tag or, on a scale, its reading. A group has its members' highest.
  BoxBadge badgeOf(int box, const Theme& theme) const;
  QString noteOf(int box) const;
  /// Those of the nodes that it shows, fused ones included. A group has none.
  QStringList detailsOf(int box) const;

  std::shared_ptr<const GraphDiagram> diagram;
  std::map<NodeId, QString> tags;  ///< Such as each node's scheme.
  std::optional<int> selectedBox;
  GraphMarks marks{};
  std::optional<std::set<int>> foundBoxes{};  ///< During a search. The others are faint.
};

inline constexpr int kKeySwatch = 11;  ///< The side of a colour's square in a key, in pixels.

enum class EdgeLook { Curved, Plain };

/// Plain, which is far quicker to draw, where many edges are in view.
EdgeLook edgeLookFor(const GraphLayout& layout, const QRectF& visible);

/// Paints the part of the picture in `visible`, in the layout's coordinates, on any device.
/// `zoom` is the painter's scale: the smaller it is, the less text is drawn.
void paintGraph(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                const QRectF& visible, double zoom, EdgeLook edges = EdgeLook::Curved);

/// One line that says how many kernels have each tag, whether or not they are folded into a group.
/// `untagged` names those with none, or is empty to leave them out.
void paintTagKey(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                 const QRect& line, const QString& untagged);

/// Paints plain blocks and lines, which stay visible however far `toDevice` shrinks them.
void paintGraphOutline(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                       const QTransform& toDevice, const QRectF& visible);

}  // namespace assay::gui
