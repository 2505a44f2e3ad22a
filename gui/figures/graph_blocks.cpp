#include "gui/figures/graph_blocks.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <queue>
#include <set>
#include <tuple>
#include <unordered_map>

#include "gui/figures/figure_text.h"
#include "gui/figures/graph_repeats.h"

namespace assay::gui {
namespace {

// With its inputs and outputs, a graph of this many parts fits a laptop's screen.
constexpr int kMostParts = 7;
// Each level visits every box once, so this bounds the time. Real models need five or six.
constexpr int kDeepestBlock = 10;
// Two or three like kernels in a row are chance, and folding them would spare nothing.
constexpr int kShortestRepeatedTrunk = 4;
// Of a block's scoped boxes. An exporter that merges like nodes leaves a few with foreign names.
constexpr double kScopeMajority = 0.9;

int sharedScopes(const DiagramBox& a, const DiagramBox& b) {
  return static_cast<int>(std::ranges::mismatch(a.scopes, b.scopes).in1 - a.scopes.begin());
}

/// The scopes that hold `majority` of the boxes that have any, outermost first. None if less than
/// `leastScoped` of the boxes have any.
QStringList prevailingScopes(const GraphDiagram& whole, std::span<const int> boxes,
                             double majority = kScopeMajority, double leastScoped = 0.5) {
  std::map<std::pair<qsizetype, QString>, double> counts;
  double scoped = 0;
  for (const int box : boxes) {
    const QStringList& scopes = whole.boxes[box].scopes;
    for (qsizetype level = 0; level < scopes.size(); ++level) ++counts[{level, scopes[level]}];
    scoped += scopes.isEmpty() ? 0 : 1;
  }
  QStringList prevailing;
  if (scoped < leastScoped * static_cast<double>(boxes.size())) return prevailing;
  for (const auto& [scope, count] : counts) {
    if (count >= majority * scoped) prevailing << scope.second;
  }
  return prevailing;
}

QString lastPartOf(const QString& scope) { return scope.section('/', -1); }

/// "layer" for "layer.0" and "layer.11".
QString sharedStem(const QString& a, const QString& b) {
  QString stem = a.first(std::ranges::mismatch(a, b).in1 - a.begin());
  while (!stem.isEmpty() && !stem.back().isLetter()) stem.chop(1);
  return stem;
}

class BlockFinder {
 public:
  BlockFinder(const GraphDiagram& whole, GraphBlocks& blocks)
      : whole_(whole),
        blocks_(blocks),
        order_(blocks.order),
        sources_(whole.boxes.size()),
        readers_(whole.boxes.size()),
        place_(whole.boxes.size()) {
    for (const Route& route : whole.layout.routes) {
      sources_[route.edge.to].push_back(route.edge.from);
      readers_[route.edge.from].push_back(route.edge.to);
    }
    std::map<QString, int> kinds;
    for (const DiagramBox& box : whole.boxes) {
      std::vector<int>& own = operators_.emplace_back();
      for (const QString& op : QStringList(box.title) + box.fused) {
        own.push_back(kinds.try_emplace(op, std::ssize(kinds)).first->second);
      }
    }
  }

  void run() {
    orderAsInTheFile();
    const auto isKernel = [&](int box) { return whole_.boxes[box].node.has_value(); };
    const auto first = std::ranges::find_if(order_, isKernel);
    const int begin = static_cast<int>(first - order_.begin());
    const int end = begin + static_cast<int>(std::ranges::count_if(order_, isKernel));
    if (begin == end) return;
    const int all = static_cast<int>(order_.size());
    if (begin > 1) record({.end = begin, .title = pluralText(begin, "input")});
    // A scope around nearly every node is only the model's own name.
    const QStringList modelScopes =
        prevailingScopes(whole_, std::span(first, end - begin), 1, kScopeMajority);
    divide(begin, end, {.scopes = modelScopes.size()});
    if (all - end > 1) record({.begin = end, .end = all, .title = pluralText(all - end, "output")});
  }

 private:
  /// What a block passes on to those inside it.
  struct Around {
    std::optional<int> block{};
    int depth = 0;
    qsizetype scopes = 0;  ///< How many its boxes share.
  };

  /// The lower, the more natural it is for a block to start at some place.
  using CutCost = std::tuple<int, int, bool>;

  const DiagramBox& boxAt(int place) const { return whole_.boxes[order_[place]]; }

  // Inputs are the first boxes and outputs the last, and so they stay.
  void orderAsInTheFile() {
    std::priority_queue<int, std::vector<int>, std::greater<>> ready;
    std::vector<size_t> waiting(sources_.size());
    for (int box = 0; box < std::ssize(sources_); ++box) {
      waiting[box] = sources_[box].size();
      if (waiting[box] == 0) ready.push(box);
    }
    while (!ready.empty()) {
      const int box = ready.top();
      ready.pop();
      place_[box] = static_cast<int>(order_.size());
      order_.push_back(box);
      for (const int reader : readers_[box]) {
        if (--waiting[reader] == 0) ready.push(reader);
      }
    }
  }

  /// The boxes of the path through the most layers, and then through the most boxes.
  std::vector<int> trunkOf(int begin, int end) const {
    struct Path {
      int layers = 0;
      int boxes = 0;
      /// Its last few operators. They settle ties alike in every copy, whatever the file's order.
      uint64_t ending = 0;
      int previous = -1;

      auto worth() const { return std::tuple(layers, boxes, ending); }
    };
    std::vector<Path> paths(end - begin);
    for (int place = begin; place < end; ++place) {
      Path& path = paths[place - begin];
      for (const int source : sources_[order_[place]]) {
        // Arithmetic on a shape carries no data, and exporters share it unevenly among copies.
        if (place_[source] < begin || whole_.boxes[source].title == "Shape") continue;
        const Path& before = paths[place_[source] - begin];
        if (before.worth() <= path.worth()) continue;
        path = before;
        path.previous = place_[source] - begin;
      }
      path.layers += boxAt(place).isLayer ? 1 : 0;
      ++path.boxes;
      for (const int op : operators_[order_[place]]) {
        path.ending = (path.ending >> 8) | (static_cast<uint64_t>(op) << 56);
      }
    }
    std::vector<int> trunk;
    auto at = static_cast<int>(std::ranges::max_element(paths, {}, &Path::worth) - paths.begin());
    for (; at >= 0; at = paths[at].previous) trunk.push_back(order_[begin + at]);
    std::ranges::reverse(trunk);
    return trunk;
  }

  /// Reorders the boxes so that each of the trunk's comes just after the side branches that feed
  /// it. Returns where each such group starts, and then where the last one ends.
  std::vector<int> gatherAlong(const std::vector<int>& trunk, int begin, int end) {
    // Step 0 is before the trunk, step 1 is its first box, and one more step follows its last.
    const int afterwards = static_cast<int>(trunk.size()) + 1;
    std::vector<int> own(end - begin);
    for (int step = 1; step < afterwards; ++step) own[place_[trunk[step - 1]] - begin] = step;
    std::vector<int> steps(end - begin);
    for (int at = 0; at < end - begin; ++at) {
      for (const int source : sources_[order_[begin + at]]) {
        const int from = place_[source] - begin;
        if (from >= 0) steps[at] = std::max(steps[at], own[from] > 0 ? own[from] + 1 : steps[from]);
      }
    }
    // So far each is as early as can be. That suits only what several steps read, such as an
    // attention mask, which belongs to no one copy.
    for (int at = end - begin - 1; at >= 0; --at) {
      std::optional<int> wanted;
      bool shared = false;
      for (const int reader : readers_[order_[begin + at]]) {
        if (place_[reader] >= end) continue;
        const int step = steps[place_[reader] - begin];
        shared = shared || wanted.value_or(step) != step;
        wanted = step;
      }
      if (own[at] > 0) {
        steps[at] = own[at];
      } else if (!shared) {
        steps[at] = wanted.value_or(afterwards);
      }
    }
    std::stable_sort(order_.begin() + begin, order_.begin() + end, [&](int a, int b) {
      const int left = place_[a] - begin;
      const int right = place_[b] - begin;
      return std::pair(steps[left], own[left]) < std::pair(steps[right], own[right]);
    });
    for (int place = begin; place < end; ++place) place_[order_[place]] = place;
    std::vector<int> starts{begin + static_cast<int>(std::ranges::count(steps, 0))};
    for (const int box : trunk) starts.push_back(place_[box] + 1);
    return starts;
  }

  /// For each place from `begin` on, how many values are made before it and read at or after it.
  std::vector<int> crossings(int begin, int end) const {
    std::unordered_map<int, int> lastRead;
    for (int place = begin; place < end; ++place) {
      for (const int source : sources_[order_[place]]) lastRead[source] = place;
    }
    std::vector<int> counts(end - begin + 1);
    for (const auto& [source, last] : lastRead) {
      ++counts[std::max(place_[source] + 1 - begin, 0)];
      --counts[last + 1 - begin];
    }
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
    return counts;
  }

  CutCost cutCost(int crossing, const DiagramBox& before, const DiagramBox& after) const {
    return {crossing, sharedScopes(before, after), !after.isLayer};
  }

  /// The repeats, and whatever lies between them. Empty if there are none.
  std::vector<GraphBlock> partsByRepeat(int begin, int end) {
    const std::vector<int> trunk = trunkOf(begin, end);
    const std::vector<int> starts = gatherAlong(trunk, begin, end);
    const std::vector<int> crossing = crossings(begin, end);
    // Operators are compared, not boxes, since a runtime may fuse one copy unlike the rest. A cut
    // inside a box moves to its end.
    std::vector<int> tokens;
    std::vector<int> stepAfterCut{0};
    for (int step = 0; step < std::ssize(trunk); ++step) {
      tokens.insert(tokens.end(), operators_[trunk[step]].begin(), operators_[trunk[step]].end());
      stepAfterCut.resize(tokens.size() + 1, step + 1);
    }
    const auto cost = [&](int cut) {
      const int step = stepAfterCut[cut];
      if (stepAfterCut[cut + 1] == step) return std::pair(true, CutCost());
      return std::pair(false, cutCost(crossing[starts[step] - begin], whole_.boxes[trunk[step - 1]],
                                      whole_.boxes[trunk[step]]));
    };
    const auto isBetterCut = [&](int a, int b) { return cost(a) < cost(b); };
    std::vector<GraphBlock> parts;
    int done = begin;
    for (const Repeat& repeat : findRepeats(tokens, isBetterCut)) {
      const int first = stepAfterCut[repeat.start];
      const int last = stepAfterCut[repeat.end()];
      if (last - first < kShortestRepeatedTrunk) continue;
      if (done < starts[first]) parts.push_back({done, starts[first]});
      done = starts[last];
      std::set<int> copyStarts;
      for (int cut = repeat.start; cut < repeat.end(); cut += repeat.period) {
        if (stepAfterCut[cut] < last) copyStarts.insert(starts[stepAfterCut[cut]]);
      }
      parts.push_back(
          {starts[first], done, GraphBlock::Kind::Repeat, {copyStarts.begin(), copyStarts.end()}});
    }
    if (!parts.empty() && done < end) parts.push_back({done, end});
    return parts;
  }

  /// Neighbours that share more than `shared` scopes go together.
  std::vector<GraphBlock> partsByScope(int begin, int end, qsizetype shared) const {
    std::vector<GraphBlock> parts{{begin, begin + 1}};
    for (int place = begin + 1; place < end; ++place) {
      if (sharedScopes(boxAt(place - 1), boxAt(place)) <= shared) parts.push_back({place, place});
      ++parts.back().end;
    }
    return parts;
  }

  /// Joins too many parts into a few of about one size, cut where few values cross.
  std::vector<GraphBlock> fewerParts(const std::vector<GraphBlock>& parts) const {
    const int count = static_cast<int>(parts.size());
    const int wanted = std::min((count + kMostParts - 1) / kMostParts, kMostParts);
    const int begin = parts.front().begin;
    const std::vector<int> crossing = crossings(begin, parts.back().end);
    const int reach = (count / wanted - 1) / 2;
    std::vector<GraphBlock> joined;
    for (int made = 1, first = 0; made <= wanted; ++made) {
      const int even = made * count / wanted;
      const auto cost = [&](int part) {
        const int place = parts[part].begin;
        return std::pair(cutCost(crossing[place - begin], boxAt(place - 1), boxAt(place)),
                         std::abs(part - even));
      };
      int next = even;
      for (int part = even - reach; made < wanted && part <= even + reach; ++part) {
        if (cost(part) < cost(next)) next = part;
      }
      joined.push_back(next == first + 1 ? parts[first]
                                         : GraphBlock{parts[first].begin, parts[next - 1].end});
      first = next;
    }
    return joined;
  }

  void divide(int begin, int end, const Around& around) {
    if (end - begin <= 2 || around.depth >= kDeepestBlock) return;
    std::vector<GraphBlock> parts = partsByRepeat(begin, end);
    if (parts.empty()) parts = partsByScope(begin, end, around.scopes);
    if (std::ssize(parts) > kMostParts) parts = fewerParts(parts);
    for (GraphBlock& part : parts) add(std::move(part), around);
  }

  /// The copies of `repeat`, with neighbours together whose outputs have one shape.
  std::vector<GraphBlock> stagesOf(const GraphBlock& repeat) const {
    std::vector<GraphBlock> stages;
    for (size_t copy = 0; copy < repeat.copyStarts.size(); ++copy) {
      const int begin = repeat.copyStarts[copy];
      const int end =
          copy + 1 < repeat.copyStarts.size() ? repeat.copyStarts[copy + 1] : repeat.end;
      if (copy == 0 || boxAt(begin - 1).shape != boxAt(end - 1).shape) {
        stages.push_back({begin, begin, GraphBlock::Kind::Repeat});
      }
      stages.back().end = end;
      stages.back().copyStarts.push_back(begin);
    }
    return stages;
  }

  /// `block.title` is kept unless a name scope gives a better one.
  void add(GraphBlock block, const Around& around) {
    if (block.size() < 2) return;
    std::vector<GraphBlock> stages = stagesOf(block);
    if (stages.size() > 1) {
      block.kind = GraphBlock::Kind::Stages;
    } else if (block.copyStarts.size() < 2) {
      block.kind = GraphBlock::Kind::Plain;
      block.copyStarts.clear();
    }
    const QStringList scopes =
        prevailingScopes(whole_, std::span(order_).subspan(block.begin, block.size()));
    block.parent = around.block;
    block.shape = boxAt(block.end - 1).shape;
    if (!scopes.isEmpty()) block.scope = scopes.back();
    if (scopes.size() > around.scopes) block.title = lastPartOf(block.scope);
    if (block.title.isEmpty()) block.title = titleByContents(block, scopes.size());

    const Around inner{record(block), around.depth + 1, std::max(scopes.size(), around.scopes)};
    if (block.kind == GraphBlock::Kind::Plain) return divide(block.begin, block.end, inner);
    if (block.kind == GraphBlock::Kind::Stages) {
      for (GraphBlock& stage : stages) add(std::move(stage), inner);
      return;
    }
    const size_t copies = block.copyStarts.size();
    for (size_t copy = 0; copy < copies; ++copy) {
      add({.begin = block.copyStarts[copy],
           .end = copy + 1 < copies ? block.copyStarts[copy + 1] : block.end,
           .title = QString("Block %1 of %2").arg(copy + 1).arg(copies)},
          inner);
    }
  }

  /// "layer" or "Conv block" for a repeat, and otherwise its ends, as in "Conv … MaxPool".
  QString titleByContents(const GraphBlock& block, qsizetype sharedLevels) const {
    const auto nameAt = [&](int place) {
      const DiagramBox& box = boxAt(place);
      return box.scopes.size() > sharedLevels ? lastPartOf(box.scopes[sharedLevels]) : box.title;
    };
    const QString first = nameAt(block.begin);
    const QString last = nameAt(block.end - 1);
    const bool scoped = boxAt(block.begin).scopes.size() > sharedLevels;
    if (block.kind == GraphBlock::Kind::Plain) {
      if (first != last) return first + " … " + last;
    } else if (const QString stem = sharedStem(first, last); scoped && !stem.isEmpty()) {
      return stem;
    }
    const int heaviest = std::ranges::max(
        std::span(order_).subspan(block.begin, block.size()), {},
        [&](int box) { return std::pair(whole_.boxes[box].isLayer, whole_.boxes[box].macs); });
    return whole_.boxes[heaviest].title + " block";
  }

  int record(const GraphBlock& block) {
    const int index = static_cast<int>(blocks_.all.size());
    blocks_.all.push_back(block);
    for (const int box : blocks_.boxesOf(index)) blocks_.innermost[box] = index;
    return index;
  }

  const GraphDiagram& whole_;
  GraphBlocks& blocks_;
  std::vector<int>& order_;
  // These are by box.
  std::vector<std::vector<int>> sources_;
  std::vector<std::vector<int>> readers_;
  std::vector<int> place_;                   ///< In `order_`.
  std::vector<std::vector<int>> operators_;  ///< A number for each kind, fused ones included.
};

}  // namespace

GraphBlocks::GraphBlocks(const GraphDiagram& whole) : innermost(whole.boxes.size()) {
  BlockFinder(whole, *this).run();
}

}  // namespace assay::gui
