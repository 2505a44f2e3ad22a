#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "gui/figures/graph_diagram.h"
#include "gui/figures/palette.h"

namespace assay::gui {

/// Colours nodes by a quantity, in place of their tags.
struct GraphScale {
  struct Reading {
    double share = 0;  ///< Its place on the scale, from 0 to 1.
    QString text;
    double part = 0;  ///< On a scale that `addsUp`, its share of the whole.

    bool operator==(const Reading&) const = default;
  };

  QString title;
  QString least;  ///< What the ends of the scale stand for.
  QString most;
  std::map<NodeId, Reading> readings;
  bool addsUp = false;

  bool operator==(const GraphScale&) const = default;
};

/// A kernel that a runtime adds beside a node, to change a tensor's type or layout.
struct ConversionMark {
  QString kernel;
  double time_ms = 0;

  bool operator==(const ConversionMark&) const = default;
};

/// What is added to a picture's tags.
struct GraphMarks {
  std::optional<GraphScale> scale{};
  std::map<NodeId, QString> notes{};    ///< Flags on boxes' top edges, such as "pinned".
  std::map<NodeId, QString> details{};  ///< Lines for the tooltip of each node's box.
  /// By the node of the box that they serve.
  std::map<NodeId, std::vector<ConversionMark>> conversions{};
  /// During a comparison, the other plan's tag wherever it differs. All else then recedes.
  std::optional<std::map<NodeId, QString>> otherTags{};

  bool operator==(const GraphMarks&) const = default;
};

/// A box's label and colour. Both are empty for a neutral box.
struct BoxBadge {
  QString text{};
  QColor color{};
};

/// One kernel's part of a folded block's strip.
struct StripSlice {
  int copy = 0;
  double from = 0;  ///< Across its copy's cell, from 0 to 1.
  double to = 0;
  QColor color{};       ///< Invalid while there is nothing to say of it.
  QColor otherColor{};  ///< Valid where the plan compared with differs.
};

/// A diagram, with what a study has to say about it.
struct GraphPicture {
  /// What a box is marked with, as text and as a Theme style. Empty for a neutral box, and "mixed"
  /// for a group whose members differ.
  QString tagOf(int box) const;
  /// Its tag or, on a scale, its reading. A group has its members' highest, or else their sum.
  BoxBadge badgeOf(int box, const Theme& theme) const;
  /// Its flag, in the colour of the other plan's tag if that is what it gives.
  BoxBadge noteOf(int box, const Theme& theme) const;
  /// The layers of a group, and its other kernels that have a colour, in the order that they run.
  std::vector<StripSlice> stripOf(int box, const Theme& theme) const;
  /// Whether it is in an integer region: its scheme passes quantised values on. A group is if that
  /// holds for all its members.
  bool isInRegion(int box) const;
  std::vector<ConversionMark> conversionsOf(int box) const;
  /// How many of its kernels differ in the plan compared with.
  int differencesIn(int box) const;
  /// Whether a search or a comparison is about other boxes.
  bool recedes(int box) const;
  /// Plain text for a tooltip or a screen reader.
  QString describe(int box) const;

  std::shared_ptr<const GraphDiagram> diagram;
  std::map<NodeId, QString> tags;  ///< Such as each node's scheme.
  std::optional<int> selectedBox;
  GraphMarks marks{};
  std::optional<std::set<int>> foundBoxes{};  ///< During a search.
};

/// How many connected sets of boxes are in integer regions.
int countRegions(const GraphPicture& picture);

double totalMs(const std::vector<ConversionMark>& conversions);

/// To a tenth of a percent, which is as far as a profile can be trusted.
QString shareOfRunText(double share);

}  // namespace assay::gui
