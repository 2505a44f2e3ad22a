#include "gui/figures/graph_picture.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "assay/schemes/scheme.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

// Of a layer's. An Add or a Reshape only follows its neighbours, and should not outweigh them.
constexpr double kMinorSliceWidth = 0.4;

std::span<const NodeId> nodesOf(const DiagramBox& box) {
  if (box.isGroup()) return box.members;
  return box.node ? std::span(&*box.node, 1) : std::span<const NodeId>();
}

template <class Value>
const Value* entryOf(const std::map<NodeId, Value>& entries, NodeId node) {
  const auto found = entries.find(node);
  return found == entries.end() ? nullptr : &found->second;
}

/// As in "int8 (4), fp32 (2)".
QString tallyOf(std::span<const NodeId> nodes, const std::map<NodeId, QString>& tags) {
  std::map<QString, int> counts;
  for (const NodeId node : nodes) {
    if (const QString* tag = entryOf(tags, node)) ++counts[*tag];
  }
  QStringList parts;
  for (const auto& [tag, count] : counts) parts << tag + QString(" (%1)").arg(count);
  return parts.join(", ");
}

/// A line for each kind of kernel, since a folded block may have hundreds.
QStringList conversionLines(const std::vector<ConversionMark>& conversions) {
  std::map<QString, std::vector<ConversionMark>> kinds;
  for (const ConversionMark& conversion : conversions)
    kinds[conversion.kernel].push_back(conversion);
  QStringList lines;
  for (const auto& [kernel, alike] : kinds) {
    const QString count = alike.size() > 1 ? QString(" ×%1").arg(alike.size()) : QString();
    lines << "⇄ " + kernel + count + ": " + durationText(totalMs(alike));
  }
  return lines;
}

}  // namespace

QString GraphPicture::tagOf(int box) const {
  const DiagramBox& drawn = diagram->boxes[box];
  if (!drawn.problem.isEmpty()) return "unsupported";
  QString common;
  for (const NodeId node : nodesOf(drawn)) {
    const QString* tag = entryOf(tags, node);
    if (tag == nullptr) continue;
    if (!common.isEmpty() && common != *tag) return "mixed";
    common = *tag;
  }
  return common;
}

BoxBadge GraphPicture::badgeOf(int box, const Theme& theme) const {
  const DiagramBox& drawn = diagram->boxes[box];
  if (!marks.scale || !drawn.problem.isEmpty()) {
    const QString tag = tagOf(box);
    return tag.isEmpty() ? BoxBadge() : BoxBadge{tag, theme.style(tag).color};
  }
  const GraphScale::Reading* highest = nullptr;
  double sum = 0;
  for (const NodeId node : nodesOf(drawn)) {
    const GraphScale::Reading* reading = entryOf(marks.scale->readings, node);
    if (reading == nullptr) continue;
    if (highest == nullptr || reading->share > highest->share) highest = reading;
    sum += reading->part;
  }
  if (highest == nullptr) return {};
  if (!drawn.isGroup() || (highest->share == 0 && !marks.scale->addsUp))
    return {highest->text, Theme::heat(highest->share)};
  // A sum is off the scale, which is for single kernels.
  if (marks.scale->addsUp) return {shareOfRunText(sum), theme.neutral};
  return {"≤ " + highest->text, Theme::heat(highest->share)};
}

BoxBadge GraphPicture::noteOf(int box, const Theme& theme) const {
  const DiagramBox& drawn = diagram->boxes[box];
  const auto noted = std::ranges::count_if(
      nodesOf(drawn), [this](NodeId node) { return marks.notes.contains(node); });
  if (noted == 0) return {};
  const int differing = differencesIn(box);
  if (!drawn.isGroup()) {
    return {marks.notes.at(*drawn.node),
            differing > 0 ? theme.style(marks.otherTags->at(*drawn.node)).color : theme.selection};
  }
  if (differing > 0) {
    return {QString(differing == 1 ? "%1 differs" : "%1 differ").arg(differing), theme.selection};
  }
  return {tallyOf(drawn.members, marks.notes), theme.selection};
}

std::vector<StripSlice> GraphPicture::stripOf(int box, const Theme& theme) const {
  const DiagramBox& drawn = diagram->boxes[box];
  std::vector<StripSlice> slices;
  std::vector<double> cellWidths(drawn.copies);
  for (const FoldedKernel& kernel : drawn.kernels) {
    StripSlice slice{kernel.copy, cellWidths[kernel.copy]};
    double width = kernel.isLayer ? 1 : kMinorSliceWidth;
    if (marks.scale) {
      const GraphScale::Reading* reading = entryOf(marks.scale->readings, kernel.node);
      if (reading != nullptr) slice.color = Theme::heat(reading->share);
      if (marks.scale->addsUp) width = reading != nullptr ? reading->part : 0;
    } else if (const QString* tag = entryOf(tags, kernel.node)) {
      slice.color = theme.style(*tag).color;
    }
    const QString* other = marks.otherTags ? entryOf(*marks.otherTags, kernel.node) : nullptr;
    if (other != nullptr) slice.otherColor = theme.style(*other).color;
    if (width <= 0 || (!kernel.isLayer && !slice.color.isValid() && other == nullptr)) continue;
    slice.to = cellWidths[kernel.copy] += width;
    slices.push_back(slice);
  }
  // Shares of a whole keep one scale in all the cells, so that a slow copy looks it.
  const bool oneScale = marks.scale && marks.scale->addsUp;
  const double widest = std::ranges::max(cellWidths);
  for (StripSlice& slice : slices) {
    slice.from /= oneScale ? widest : cellWidths[slice.copy];
    slice.to /= oneScale ? widest : cellWidths[slice.copy];
  }
  return slices;
}

bool GraphPicture::isInRegion(int box) const {
  const auto hasTag = [this](NodeId node) { return tags.contains(node); };
  if (!std::ranges::all_of(diagram->boxes[box].members, hasTag)) return false;
  const QString tag = tagOf(box);
  return !tag.isEmpty() && std::ranges::any_of(kSchemeList, [&](const auto& scheme) {
    return scheme.second.forms_regions && tag == toText(scheme.second.name);
  });
}

std::vector<ConversionMark> GraphPicture::conversionsOf(int box) const {
  std::vector<ConversionMark> all;
  for (const NodeId node : nodesOf(diagram->boxes[box])) {
    if (const auto* own = entryOf(marks.conversions, node)) {
      all.insert(all.end(), own->begin(), own->end());
    }
  }
  return all;
}

int GraphPicture::differencesIn(int box) const {
  if (!marks.otherTags) return 0;
  return static_cast<int>(std::ranges::count_if(nodesOf(diagram->boxes[box]), [this](NodeId node) {
    return marks.otherTags->contains(node);
  }));
}

bool GraphPicture::recedes(int box) const {
  if (foundBoxes) return !foundBoxes->contains(box);
  return marks.otherTags && differencesIn(box) == 0;
}

QString GraphPicture::describe(int box) const {
  const DiagramBox& drawn = diagram->boxes[box];
  const QString copies = drawn.copies > 1 ? QString(" ×%1").arg(drawn.copies) : QString();
  QStringList lines{(QStringList(drawn.title) + drawn.fused).join(" + ") + copies, drawn.name,
                    drawn.shape, drawn.macs > 0 ? countText(drawn.macs) + " MACs" : "",
                    drawn.problem};
  if (drawn.isGroup()) {
    const QString tally = tallyOf(drawn.members, tags);
    lines << pluralText(std::ssize(drawn.members), "kernel") + (tally.isEmpty() ? "" : ": ") +
                 tally;
  } else {
    for (const auto& [node, detail] : marks.details) {
      if (node < std::ssize(diagram->boxOfNode) && diagram->boxOfNode[node] == box) lines << detail;
    }
  }
  lines << conversionLines(conversionsOf(box));
  if (drawn.block) lines << "A double click opens it.";
  lines.removeAll(QString());
  return lines.join('\n');
}

int countRegions(const GraphPicture& picture) {
  std::vector<bool> inside(picture.diagram->boxes.size());
  for (int box = 0; box < std::ssize(inside); ++box) inside[box] = picture.isInRegion(box);
  std::vector<int> leader(inside.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto leaderOf = [&](int box) {
    while (leader[box] != box) box = leader[box] = leader[leader[box]];
    return box;
  };
  auto regions = static_cast<int>(std::ranges::count(inside, true));
  for (const Route& route : picture.diagram->layout.routes) {
    if (!inside[route.edge.from] || !inside[route.edge.to]) continue;
    const int from = leaderOf(route.edge.from);
    const int to = leaderOf(route.edge.to);
    leader[to] = from;
    regions -= from == to ? 0 : 1;
  }
  return regions;
}

double totalMs(const std::vector<ConversionMark>& conversions) {
  double sum = 0;
  for (const ConversionMark& conversion : conversions) sum += conversion.time_ms;
  return sum;
}

QString shareOfRunText(double share) {
  constexpr double kLeastShown = 0.0005;
  return share < kLeastShown ? "< 0.1%" : QString::number(100 * share, 'f', 1) + '%';
}

}  // namespace assay::gui
