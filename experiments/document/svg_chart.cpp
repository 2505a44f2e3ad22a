// Plain charts for where there is no Qt: notebooks, and reports from a wheel.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "experiments/document/render.h"

namespace assay {
namespace {

constexpr int kWidth = 690;
constexpr int kHeight = 280;
constexpr double kLeft = 62;
constexpr double kRight = 530;  // The legend is beyond it.
constexpr double kTop = 10;
constexpr double kBottom = 238;
constexpr double kLegendPitch = 18;
constexpr double kMostTicks = 6;
// Okabe and Ito's colours, which stay apart for colour-blind readers.
constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                              "#e69f00", "#56b4e9", "#555555", "#8c6d31"};

// From values to pixels along one axis.
class Scale {
 public:
  Scale(const Chart::Axis& axis, double from, double to)
      : is_logarithmic_(axis.is_logarithmic), from_(from), to_(to) {}

  // Larger values would overflow their range.
  bool holds(double value) const { return std::abs(level_of(value)) < 1e300; }

  void include(double value) {
    least_ = std::min(least_, level_of(value));
    most_ = std::max(most_, level_of(value));
  }

  // Widens the range to round numbers, and returns those within it.
  std::vector<double> settle() {
    const double size = std::max(std::abs(least_), std::abs(most_));
    const double span =
        most_ - least_ > 1e-9 * size + 1e-200 ? most_ - least_ : std::max(size, 1.0);
    const double decade = std::pow(10, std::floor(std::log10(span / kMostTicks)));
    double step = 10 * decade;
    for (const double multiple : {5, 2, 1}) {
      if (span / (multiple * decade) <= kMostTicks) step = multiple * decade;
    }
    if (is_logarithmic_) step = std::max(step, 1.0);
    const double first = std::floor(least_ / step);
    const double steps = std::max(1.0, std::ceil(most_ / step) - first);
    least_ = first * step;
    most_ = (first + steps) * step;
    std::vector<double> ticks;
    for (int i = 0; i <= steps; ++i) {
      ticks.push_back(is_logarithmic_ ? std::pow(10, (first + i) * step) : (first + i) * step);
    }
    return ticks;
  }

  double operator()(double value) const {
    return from_ + (to_ - from_) * (level_of(value) - least_) / (most_ - least_);
  }

 private:
  double level_of(double value) const { return is_logarithmic_ ? std::log10(value) : value; }

  bool is_logarithmic_;
  double from_;
  double to_;
  double least_ = HUGE_VAL;
  double most_ = -HUGE_VAL;
};

std::string label(double x, double y, std::string_view anchor, std::string_view text,
                  std::string_view more = {}) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}"{}>{}</text>)", x, y, anchor,
                     more, markup_of(text));
}

std::string marker(double x, double y, std::string_view colour) {
  return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3.5" fill="{}"/>)", x, y, colour);
}

std::string frame_of(const Chart& chart, Scale& x, Scale& y) {
  std::string svg;
  std::string rules;
  for (const double tick : x.settle()) {
    rules += fmt::format("M{:.1f} {}V{}", x(tick), kTop, kBottom);
    svg += label(x(tick), kBottom + 15, "middle", fmt::format("{:.5g}", tick));
  }
  for (const double tick : y.settle()) {
    rules += fmt::format("M{} {:.1f}H{}", kLeft, y(tick), kRight);
    svg += label(kLeft - 6, y(tick) + 4, "end", fmt::format("{:.5g}", tick));
  }
  return svg + fmt::format(R"(<path d="{}" stroke="#e0e0e0" fill="none"/>)", rules) +
         label((kLeft + kRight) / 2, kHeight - 8, "middle", chart.x.title) +
         label(-(kTop + kBottom) / 2, 12, "middle", chart.y.title, " transform=\"rotate(-90)\"");
}

}  // namespace

std::string svg_of(const Chart& chart) {
  Scale x(chart.x, kLeft, kRight);
  Scale y(chart.y, kBottom, kTop);
  std::vector<Chart::Series> drawn = chart.series;
  for (Chart::Series& series : drawn) {
    std::erase_if(series.points,
                  [&](const auto& at) { return !x.holds(at.first) || !y.holds(at.second); });
    for (const auto& [across, up] : series.points) {
      x.include(across);
      y.include(up);
    }
  }
  std::erase_if(drawn, [](const Chart::Series& series) { return series.points.empty(); });
  if (drawn.empty()) return {};
  std::string svg = frame_of(chart, x, y);
  for (size_t index = 0; index < drawn.size(); ++index) {
    const auto& [name, points, is_joined] = drawn[index];
    const char* colour = kColours[index % kColours.size()];
    std::string line;
    for (const auto& [across, up] : points) {
      line += fmt::format("{:.1f},{:.1f} ", x(across), y(up));
      if (!is_joined || points.size() == 1) svg += marker(x(across), y(up), colour);
    }
    if (is_joined) {
      svg += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="1.8"/>)",
                         line, colour);
    }
    const double row = kTop + kLegendPitch * (0.5 + static_cast<double>(index));
    svg += marker(kRight + 22, row, colour) + label(kRight + 32, row + 4, "start", name);
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}" role="img" aria-label="{}" )"
      R"(font-family="DejaVu Sans" font-size="11" fill="#333">{}</svg>)",
      kWidth, kHeight, markup_of(chart.title), svg);
}

FigureRows draw_charts(const Document::Figures& figures) {
  FigureRows rows;
  for (const Chart& chart : figures.charts) {
    if (std::string svg = svg_of(chart); !svg.empty()) {
      rows.push_back({{chart.title, chart.caption, std::move(svg)}});
    }
  }
  return rows;
}

}  // namespace assay
