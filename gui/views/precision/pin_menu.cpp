#include "gui/views/precision/pin_menu.h"

#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/models/node_table_model.h"

namespace assay::gui {
namespace {

std::string exactPattern(const std::string& name) {
  std::string pattern;
  for (const char letter : name) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

bool canRunIn(const PrecisionRecommendation& choice, Scheme scheme) {
  return std::ranges::count(choice.candidates, scheme, &PrecisionCandidate::scheme) > 0;
}

}  // namespace

PinMenu::PinMenu(QWidget* parent) : QMenu("&Pin", parent) {
  const auto add = [this](std::optional<Scheme> scheme, const QString& text, int digit) {
    QAction* action =
        addAction(text, QKeySequence(QString("Alt+%1").arg(digit)), this,
                  [this, scheme, text] { pinsChanged(entries_.at(scheme).changes, text); });
    entries_[scheme] = {action, {}};
  };
  int digit = 0;
  for (const auto& [scheme, name] : kSchemeNames.entries)
    add(scheme, "Pin to " + toText(name), ++digit);
  addSeparator();
  add(std::nullopt, "Unpin", 0);
  unpinAll_ = addAction("Unpin All", this, &PinMenu::unpinAllRequested);
}

void PinMenu::setNodes(const PrecisionDocument& document, const std::vector<NodeId>& nodes) {
  const auto report = document.report();
  for (auto& [scheme, entry] : entries_) {
    entry.changes.clear();
    for (const NodeId node : nodes) {
      const PrecisionRecommendation* choice = report ? choiceOf(*report, node) : nullptr;
      if (choice == nullptr) continue;
      const bool applies = scheme ? canRunIn(*choice, *scheme) : document.pinned.contains(node);
      if (applies) entry.changes[node] = scheme;
    }
    entry.action->setEnabled(!entry.changes.empty());
  }
  // With nothing to pin, the entries stay, greyed, to show what the menu is for.
  const bool pinnable = std::ranges::any_of(
      entries_, [](const auto& entry) { return !entry.second.changes.empty(); });
  for (auto& [scheme, entry] : entries_) {
    entry.action->setVisible(!scheme || !pinnable || !entry.changes.empty());
  }
  unpinAll_->setEnabled(!document.options.pins.empty());
}

std::vector<SchemePin> withChanges(std::vector<SchemePin> pins, const PinChanges& changes,
                                   const PrecisionDocument& document) {
  const GraphSummary& graph = *document.graph;
  // A pattern that covers a freed node gives way to a pin for each of its other nodes.
  const auto coversFreed = [&](const SchemePin& pin) {
    return std::ranges::any_of(changes, [&](const auto& change) {
      return !change.second && pinMatches(pin, graph.nodes[change.first]);
    });
  };
  std::vector<SchemePin> kept;
  for (SchemePin& pin : pins) {
    if (!coversFreed(pin)) {
      kept.push_back(std::move(pin));
      continue;
    }
    for (const auto& [node, choice] : document.report()->nodes) {
      if (canRunIn(choice, pin.scheme) && pinMatches(pin, graph.nodes[node]))
        kept.push_back({exactPattern(graph.nodes[node].name), pin.scheme});
    }
  }
  for (const auto& [node, scheme] : changes) {
    const std::string pattern = exactPattern(graph.nodes[node].name);
    std::erase_if(kept, [&](const SchemePin& pin) { return pin.pattern == pattern; });
    if (scheme) kept.push_back({pattern, *scheme});
  }
  return kept;
}

}  // namespace assay::gui
