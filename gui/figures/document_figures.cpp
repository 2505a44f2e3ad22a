#include "gui/figures/document_figures.h"

#include <qcustomplot.h>

#include "engine/core/printable.h"
#include "engine/skeleton/image_feed.h"
#include "experiments/studies/analyze/analyze_study.h"
#include "experiments/studies/model/inspect_study.h"
#include "gui/figures/cache_charts.h"
#include "gui/figures/conv_charts.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/front_chart.h"
#include "gui/figures/graph_diagram.h"
#include "gui/figures/graph_pages.h"
#include "gui/figures/live_charts.h"
#include "gui/figures/optimize_charts.h"
#include "gui/figures/palette.h"
#include "gui/figures/spread_chart.h"
#include "gui/figures/tensor_charts.h"
#include "gui/figures/tensor_picture.h"

namespace assay::gui {
namespace {

using Rows = std::vector<FigureRow>;

constexpr QSize kWideChart(kReportRoom.width(), 280);
constexpr QSize kTallChart(kReportRoom.width(), 400);
constexpr QSize kHalfChart(kReportRoom.width() / 2 - 8, 220);

/// Adds a figure, and returns its chart to be filled. Half a row joins the half before it.
template <class Chart>
Chart& addChart(Rows& rows, const QString& title, const QString& caption, QSize size = kWideChart) {
  const bool joins = size == kHalfChart && !rows.empty() && rows.back().size() == 1 &&
                     rows.back().front().drawing.size == size;
  const auto chart = std::make_shared<Chart>();
  (joins ? rows.back() : rows.emplace_back()).push_back({title, caption, {size, {}}, chart});
  return *chart;
}

void addPlainChart(Rows& rows, const Chart& data) {
  auto& chart = addChart<Plot>(rows, toText(data.title), toText(data.caption));
  chart.setAccessibleName(toText(data.title).remove('.'));
  const auto axisOf = [](const Chart::Axis& axis) {
    return PlotAxis{.label = capitalised(toText(printable(axis.title))),
                    .logarithmic = axis.is_logarithmic};
  };
  chart.setAxes(axisOf(data.x), axisOf(data.y));
  for (size_t index = 0; index < data.series.size(); ++index) {
    const auto& [name, pairs, isJoined] = data.series[index];
    std::vector<QPointF> points;
    for (const auto& [x, y] : pairs) {
      const bool fits = (x > 0 || !data.x.is_logarithmic) && (y > 0 || !data.y.is_logarithmic);
      if (fits && std::isfinite(x + y)) points.emplace_back(x, y);
    }
    if (points.empty()) continue;
    const auto look = isJoined && points.size() > 1 ? Plot::Look::Line : Plot::Look::Markers;
    chart.addSeries(toText(printable(name)), numberedStyle(index), look, points);
    chart.setAnchor(points.front());
  }
  chart.redraw();
}

void addSamples(Rows& rows, const std::vector<SamplePicture>& pictures) {
  constexpr int kPitch = kReportRoom.width() / kShownSamples;
  constexpr QSize kRoom(kPitch - 16, kPitch - 16);
  constexpr int kLine = 16;
  std::vector<QImage> images;
  int height = 0;
  for (const SamplePicture& picture : pictures) {
    const QImage image = imageOf(picture);
    if (image.isNull())
      refuse("the result is damaged: its picture of \"{}\" is no PNG", picture.name);
    // A viewer would blur a tiny image, whose square pixels are the data.
    const bool isTiny = 2 * std::max(image.width(), image.height()) < kRoom.width();
    images.push_back(image.scaled(kRoom, Qt::KeepAspectRatio,
                                  isTiny ? Qt::FastTransformation : Qt::SmoothTransformation));
    height = std::max(height, images.back().height() + 1);
  }
  if (images.empty()) return;
  const auto paint = [=](QCPPainter& painter) {
    const Theme theme(QApplication::palette());
    for (int index = 0; index < std::ssize(images); ++index) {
      const SamplePicture& picture = pictures[index];
      const QRect area(QPoint(index * kPitch + 1, height - images[index].height()),
                       images[index].size());
      painter.drawImage(area, images[index]);
      // Without a frame, white bars or a white background would not show on the page.
      painter.setPen(theme.neutral);
      painter.setBrush(Qt::NoBrush);
      painter.drawRect(area);
      painter.setPen(theme.mutedText);
      int baseline = height;
      for (const QString& line :
           {toText(printable(picture.name)), fedSizeText(picture) + ", " + fedRangeText(picture)}) {
        painter.drawText(area.left(), baseline += kLine,
                         painter.fontMetrics().elidedText(line, Qt::ElideMiddle, kRoom.width()));
      }
    }
  };
  const QSize size(kReportRoom.width(), height + 2 * kLine + kLine / 2);
  rows.push_back(
      {{"The first samples.",
        "Each as the model got it, in its natural colours, over its size and its values' range.",
        {size, {{QRect({}, size), paint}}}}});
}

void addFront(Rows& rows, const PrecisionResult& result) {
  const bool hasNoise = std::ranges::any_of(
      result.report.front, [](const PlanPoint& plan) { return plan.speedup_noise > 0; });
  addChart<FrontChart>(
      rows, FrontChart::titleOf(&result) + '.',
      QString("Each point is a whole plan.") +
          (result.report.verdict.max_bytes ? "" : " The chosen one must stay under the budget.") +
          (hasNoise && result.cost != CostMeasure::Size ? " A bar is one standard error either way."
                                                        : ""),
      kTallChart)
      .setResult(&result);
}

Rows planFigures(const PrecisionResult& result) {
  std::map<NodeId, QString> schemes;
  for (const auto& [id, advice] : result.report.nodes) {
    if (!advice.candidates.empty()) schemes[id] = toText(name_of(advice.scheme));
  }
  return graphFigures(withChoicesApart(result.graph, result.report).value_or(result.graph),
                      withFileSchemes(result.graph, schemes));
}

void addConv(Rows& rows, const std::shared_ptr<const ConvResult>& result) {
  addChart<RooflineChart>(rows, "Roofline.",
                          "Each layer's fastest method. " + toText(roofline_caveat(*result)))
      .setResult(result, std::nullopt);
  addChart<WinnerChart>(rows, "The winner by kernel side and channels.",
                        "Each cell has its speed-up over direct. Where the hints' rule picks a "
                        "slower algorithm, the corner has that one's colour.")
      .setResult(result, std::nullopt);
}

void addCache(Rows& rows, const std::shared_ptr<const CacheResult>& result) {
  if (result->runs.empty()) return;
  const CacheMoment moment{result, openingCapacity(*result),
                           result->advice ? result->advice->policy : result->runs.front().policy,
                           static_cast<int>(result->trace.checkpoints.size())};
  const QString capacity = capacityText(*result, moment.capacity) + '.';
  if (result->capacities().size() > 1) {
    addChart<CapacityChart>(rows, "Hit rate against capacity.",
                            "Over the whole trace. Belady's rule knows the future.")
        .setMoment(moment, {});
  }
  addChart<HitRateChart>(rows, "Hit rate over time.", "Since the first request, with " + capacity)
      .setMoment(moment, {}, HitRateChart::Window::SoFar);
  addChart<ResidencyChart>(rows, "Resident shapes.", "Under " + policyText(moment.policy) + '.',
                           kHalfChart)
      .setMoment(moment);
  addChart<SizeChart>(rows, "Sizes.",
                      result->buckets ? "Lines are learnt edges." : "Of all requests.", kHalfChart)
      .setResult(result.get());
  for (const auto& [cost, title] : {std::pair(BuildChart::Cost::Time, "Building skeletons."),
                                    {BuildChart::Cost::Memory, "Their memory."}}) {
    auto& chart = addChart<BuildChart>(rows, title, "With " + capacity, kHalfChart);
    chart.hideLegend(false);
    chart.setMoment(moment, cost);
  }
}

void addOptimize(Rows& rows, const std::shared_ptr<const OptimizeResult>& result) {
  const StreamMoment moment{result, static_cast<int>(result->problems.size())};
  const ProblemOutcome& last = result->problems.back();
  addChart<RegretChart>(rows, "Recent regret.",
                        "A choice's passes over the best optimiser's, as a geometric mean of the "
                        "last 10 problems. " +
                            marksText(*result))
      .setMoment(moment, {}, RegretChart::Span::Recent);
  addChart<RegretChart>(rows, "Running regret.", "The same, over all the problems so far.")
      .setMoment(moment, {}, RegretChart::Span::SoFar);
  addChart<ProfileChart>(rows, "Performance profiles.",
                         "The share of the problems that are solved within each multiple of the "
                         "oracle's passes.")
      .setMoment(moment);
  addChart<ScoreChart>(rows, "Scores.",
                       "Each optimiser's mean so far. The strips have the one chosen for each "
                       "problem, and the best.")
      .setMoment(moment, {}, ScoreChart::Score::Recorded);
  auto& race = addChart<RaceChart>(
      rows, moment.isStream() ? "Convergence on the last problem." : "Convergence.",
      toText(fmt::format("{}: {} on {}×{}.", last.name, kObjectiveNames.name(last.objective),
                         last.rows, last.columns)));
  race.setMoment(moment, {}, 1);
  race.hideLegend(false);

  const ChoiceMap* map = moment.map();
  // Of a map of one colour, the document has a sentence instead.
  if (map == nullptr ||
      std::ranges::count(map->choices, map->choices.front()) == std::ssize(map->choices))
    return;
  QString caption = "For a like problem of another condition number and sparsity.";
  if (map->problems_seen == moment.played - 1) {
    caption += moment.isStream() ? " The ring is the last problem." : " The ring is this one.";
  }
  addChart<ChoiceChart>(rows, "What the selector would choose.", caption).setMoment(moment);
}

void addTensors(Rows& rows, const AnalyzeResult& result) {
  constexpr size_t kMostDrawn = 6;
  std::vector<const AnalyzedTensor*> largest(result.tensors.size());
  std::ranges::transform(result.tensors, largest.begin(), [](const auto& each) { return &each; });
  std::ranges::stable_sort(largest, std::greater(), [](const AnalyzedTensor* tensor) {
    return tensor->analysis.characteristics.size;
  });
  const QString few =
      largest.size() > kMostDrawn ? QString(", of the %1 largest").arg(kMostDrawn) : "";
  largest.resize(std::min(largest.size(), kMostDrawn));
  for (const AnalyzedTensor* tensor : largest) {
    const Spectrum& spectrum = tensor->analysis.spectrum;
    addChart<SpectrumChart>(rows, "Spectrum.", toText(tensor->name) + few, kHalfChart)
        .setValues(spectrum.values, spectrum.is_estimate);
    addChart<HistogramChart>(rows, "Histogram.", toText(tensor->name) + few, kHalfChart)
        .setTensor(&tensor->analysis);
  }
}

void addSpread(Rows& rows, const StudySummary& study, const std::string& measure) {
  constexpr int kRowHeight = 24;
  constexpr int kFrameHeight = 90;
  const int height =
      std::min<int64_t>(kReportRoom.height(), kFrameHeight + kRowHeight * std::ssize(study.groups));
  const bool repeats =
      std::ranges::any_of(study.groups, [](const auto& group) { return group.trials.size() > 1; });
  addChart<SpreadChart>(
      rows, "By setting: " + toText(MeasureStyle::of(measure).title) + '.',
      repeats ? "A marker is the mean, and a tick is one trial." : "A marker is one trial.",
      {kReportRoom.width(), height})
      .setStudy(&study, measure);
}

/// Null unless the block has this name, and a subject of this type. A new study may well have
/// chosen the same name for something else.
template <class Subject>
const Subject* subjectOf(const Document::Figures& block, std::string_view name) {
  return block.name == name ? std::any_cast<Subject>(&block.subject) : nullptr;
}

template <class Result>
using Shared = std::shared_ptr<const Result>;

/// Empty unless the block is of a model's graph.
std::optional<Rows> graphOf(const Document::Figures& block) {
  if (const auto* laidOut = std::any_cast<Rows>(&block.subject)) return *laidOut;
  if (const auto* model = subjectOf<Shared<InspectResult>>(block, "graph"))
    return graphFigures((*model)->graph, withFileSchemes((*model)->graph));
  const auto* plan = subjectOf<Shared<PrecisionResult>>(block, "plan");
  return plan != nullptr ? std::optional(planFigures(**plan)) : std::nullopt;
}

}  // namespace

Drawing Figure::onPaper() const {
  constexpr int kUnclippedIconPadding = 9;  // A legend's line overshoots its icon.
  if (!chart) return drawing;
  chart->setAttribute(Qt::WA_DontShowOnScreen);
  chart->setFixedSize(drawing.size);
  chart->show();
  chart->canvas().legend->setIconTextPadding(kUnclippedIconPadding);
  chart->redraw();
  Drawing drawn = plotDrawing(*chart);
  for (Drawing::Layer& layer : drawn.layers) {
    layer.paint = [kept = chart, paint = layer.paint](QCPPainter& painter) { paint(painter); };
  }
  return drawn;
}

void layOutGraphs(Document& document) {
  for (Document::Block& block : document.blocks) {
    auto* figures = std::get_if<Document::Figures>(&block);
    if (figures == nullptr) continue;
    if (std::optional<Rows> graph = graphOf(*figures)) figures->subject = std::move(*graph);
  }
}

std::vector<FigureRow> figuresOf(const Document::Figures& block) {
  if (std::optional<Rows> graph = graphOf(block)) return std::move(*graph);
  Rows rows;
  if (const auto* pictures = subjectOf<std::vector<SamplePicture>>(block, "samples")) {
    addSamples(rows, *pictures);
  } else if (const auto* plans = subjectOf<Shared<PrecisionResult>>(block, "front")) {
    addFront(rows, **plans);
  } else if (const auto* layers = subjectOf<Shared<ConvResult>>(block, "conv")) {
    addConv(rows, *layers);
  } else if (const auto* replays = subjectOf<Shared<CacheResult>>(block, "cache")) {
    addCache(rows, *replays);
  } else if (const auto* served = subjectOf<Shared<SimulateResult>>(block, "simulate")) {
    addChart<SimulationChart>(
        rows, "Hit rate over time.",
        "Each point covers the requests since the one before. A line marks a change.")
        .setResult(served->get());
  } else if (const auto* races = subjectOf<Shared<OptimizeResult>>(block, "optimize")) {
    addOptimize(rows, *races);
  } else if (const auto* tensors = subjectOf<Shared<AnalyzeResult>>(block, "analyze")) {
    addTensors(rows, **tensors);
  } else if (const auto* spread =
                 subjectOf<std::pair<StudySummary, std::string>>(block, "spread")) {
    addSpread(rows, spread->first, spread->second);
  } else {
    for (const Chart& chart : block.charts) addPlainChart(rows, chart);
  }
  // Such as a stream's scores for a single problem, or skeletons where there is no model.
  for (FigureRow& row : rows) {
    std::erase_if(row,
                  [](const Figure& figure) { return figure.chart && figure.chart->isEmpty(); });
  }
  std::erase_if(rows, [](const FigureRow& row) { return row.empty(); });
  return rows;
}

}  // namespace assay::gui
