#include "gui/views/precision/plan_menus.h"

#include <algorithm>
#include <utility>

#include "experiments/studies/precision/precision_study.h"
#include "gui/figures/figure_text.h"
#include "gui/models/node_table_model.h"
#include "gui/views/dialogs.h"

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

void PinMenu::setNodes(const PrecisionScene& scene, const std::vector<NodeId>& nodes) {
  const auto report = scene.report();
  for (auto& [scheme, entry] : entries_) {
    entry.changes.clear();
    for (const NodeId node : nodes) {
      const PrecisionRecommendation* choice = report ? choiceOf(*report, node) : nullptr;
      if (choice == nullptr) continue;
      const bool applies = scheme ? canRunIn(*choice, *scheme) : scene.pinned.contains(node);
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
  unpinAll_->setEnabled(!scene.options.pins.empty());
}

std::vector<SchemePin> withChanges(std::vector<SchemePin> pins, const PinChanges& changes,
                                   const PrecisionScene& scene) {
  const GraphSummary& graph = *scene.graph;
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
    for (const auto& [node, choice] : scene.report()->nodes) {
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

CompareMenu::CompareMenu(JobRunner& jobs, QWidget* parent)
    : QMenu("Compare &With", parent), loading_(jobs) {
  previousAction_ = addAction("The Previous Plan", Qt::CTRL | Qt::Key_D, this,
                              [this] { choose("the previous plan", *previous_); });
  addAction("The Fixed Rule", this, [this] {
    const PlanPoint& rule = scene_.report()->fixed_rule;
    planChosen({"the fixed rule", rule, rule.speedup > 0});
  });
  oracleAction_ = addAction("The Oracle", this,
                            [this] { planChosen({"the oracle", *scene_.report()->oracle}); });
  addAction("A Saved Result…", this, [this] {
    askForFiles(parentWidget(), "Compare With", "Assay results (*.json)",
                [this](const QStringList& paths) { load(paths.front()); });
  });
  connect(&loading_, &JobSlot::failed, this, [this](const QString& cause) {
    showFailure(parentWidget(), "The plans cannot be compared.", cause);
  });
}

void CompareMenu::setScene(const PrecisionScene& scene) {
  if (!scene.hasNodesOf(scene_)) {
    loading_.cancel();
    scene_ = {};
    previous_.reset();
  }
  const auto report = scene.report();
  if (report && scene.result != scene_.result) {
    previous_ = std::exchange(scene_, scene).result;
  }
  for (QAction* action : actions()) action->setEnabled(report != nullptr);
  previousAction_->setEnabled(report && previous_);
  oracleAction_->setEnabled(report && report->oracle);
}

void CompareMenu::load(const QString& path) {
  loading_.start(
      [path, graph = scene_.graph] {
        auto other = load_as<PrecisionResult>(toPath(path));
        if (!sameNodes(other.graph, *graph)) {
          refuse("{}: it is the result of another model", path.toStdString());
        }
        return other;
      },
      [this, path](const PrecisionResult& other) { choose(path.section('/', -1), other); });
}

void CompareMenu::choose(const QString& name, const PrecisionResult& other) {
  const PrecisionResult& own = *scene_.result;
  // Bitops are the same everywhere, but times are those of one runtime on one CPU.
  const bool sameCost = other.cost == own.cost && (own.cost != CostMeasure::Time ||
                                                   other.report.runtime == own.report.runtime);
  planChosen({name, other.report.chosen, sameCost && other.metric == own.metric});
}

}  // namespace assay::gui
