#include "gui/figures/graph_picture.h"

#include <algorithm>
#include <span>

namespace assay::gui {
namespace {

std::span<const NodeId> nodesOf(const DiagramBox& box) {
  if (box.isGroup()) return box.members;
  return box.node ? std::span(&*box.node, 1) : std::span<const NodeId>();
}

}  // namespace

QString GraphPicture::tagOf(int box) const {
  const DiagramBox& drawn = diagram->boxes[box];
  if (!drawn.problem.isEmpty()) return "unsupported";
  QString common;
  for (const NodeId node : nodesOf(drawn)) {
    const auto tag = tags.find(node);
    if (tag == tags.end()) continue;
    if (!common.isEmpty() && common != tag->second) return "mixed";
    common = tag->second;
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
  for (const NodeId node : nodesOf(drawn)) {
    const auto found = marks.scale->readings.find(node);
    if (found == marks.scale->readings.end()) continue;
    if (highest == nullptr || found->second.share > highest->share) highest = &found->second;
  }
  if (highest == nullptr) return {};
  return {drawn.isGroup() ? "≤ " + highest->text : highest->text, theme.heat(highest->share)};
}

QString GraphPicture::noteOf(int box) const {
  const DiagramBox& drawn = diagram->boxes[box];
  const auto noted = std::ranges::count_if(
      nodesOf(drawn), [this](NodeId node) { return marks.notes.contains(node); });
  if (noted == 0) return {};
  return drawn.isGroup() ? QString("%1 marked").arg(noted) : marks.notes.at(*drawn.node);
}

QStringList GraphPicture::detailsOf(int box) const {
  QStringList lines;
  if (diagram->boxes[box].isGroup()) return lines;
  for (const auto& [node, detail] : marks.details) {
    if (node < std::ssize(diagram->boxOfNode) && diagram->boxOfNode[node] == box) lines << detail;
  }
  return lines;
}

}  // namespace assay::gui
