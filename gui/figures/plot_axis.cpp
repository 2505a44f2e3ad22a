#include <qcustomplot.h>

#include <cmath>

#include "gui/figures/figure_text.h"
#include "gui/figures/plot.h"

namespace assay::gui {
namespace {

constexpr double kFirstPowerDecade = 4;  // 1000 is written out, and 10⁴ is not.

QString powerOfTenText(int exponent) {
  QString text = exponent < 0 ? "10⁻" : "10";
  for (const QChar digit : QString::number(std::abs(exponent))) {
    text += QStringView(u"⁰¹²³⁴⁵⁶⁷⁸⁹")[digit.digitValue()];
  }
  return text;
}

/// Puts ticks at round values, wherever the axis places them, and writes the unit after each.
class UnitTicker : public QCPAxisTicker {
 public:
  explicit UnitTicker(PlotAxis axis) : axis_(std::move(axis)) {}

 protected:
  double getTickStep(const QCPRange& range) override {
    const double step = QCPAxisTicker::getTickStep(range);
    return axis_.counts ? std::max(1.0, std::floor(step)) : step;
  }

  int getSubTickCount(double /*step*/) override { return 0; }

  QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/,
                       int /*precision*/) override {
    if (axis_.logarithmic && std::abs(tick) >= kFirstPowerDecade && tick == std::round(tick)) {
      return powerOfTenText(qRound(tick)) + axis_.unit;
    }
    return axis_.text(axis_.value(tick), QString::number(axis_.value(tick), 'g', 7));
  }

  QVector<double> createTickVector(double step, const QCPRange& range) override {
    if (axis_.logarithmic) return logarithmicTicks(range);
    if (range.upper <= axis_.linearUpTo) return QCPAxisTicker::createTickVector(step, range);
    // Past the knee, the next tick is the roundest value that is about one step further on.
    const double spacing = range.size() / (mTickCount + 3);
    QVector<double> ticks;
    if (range.lower <= 0) ticks.push_back(0);
    double from = ticks.isEmpty() ? range.lower : spacing;
    while (from < range.upper && std::isfinite(axis_.value(from + spacing))) {
      ticks.push_back(axis_.position(roundest(axis_.value(from), axis_.value(from + spacing))));
      from = std::max(from, ticks.back()) + spacing;
    }
    return ticks;
  }

 private:
  /// Round values within a decade; 1, 2 and 5 over about two; and whole decades over more.
  QVector<double> logarithmicTicks(const QCPRange& range) {
    constexpr double kMostDecades = std::numeric_limits<double>::max_exponent10;
    if (range.lower < -kMostDecades || range.upper > kMostDecades) return {};
    QVector<double> ticks;
    if (range.size() < 1) {
      const QCPRange values(axis_.value(range.lower), axis_.value(range.upper));
      for (const double value : QCPAxisTicker::createTickVector(getTickStep(values), values)) {
        if (value > 0) ticks.push_back(axis_.position(value));
      }
      return ticks;
    }
    const int stride = qCeil(range.size() / mTickCount);
    for (int decade = qFloor(range.lower / stride) * stride; decade <= range.upper;
         decade += stride) {
      ticks.push_back(decade);
      if (range.size() < 2.2) ticks << decade + std::log10(2) << decade + std::log10(5);
    }
    return ticks;
  }

  static double roundest(double low, double high) {
    double decade = std::pow(10.0, std::floor(std::log10(high)));
    for (int digits = 0; digits < std::numeric_limits<double>::digits10; ++digits, decade /= 10) {
      for (const double multiple : {10.0, 5.0, 2.0, 1.0}) {
        const double value = std::ceil(low / (multiple * decade)) * multiple * decade;
        if (value <= high) return value;
      }
    }
    return low;
  }

  PlotAxis axis_;
};

}  // namespace

double PlotAxis::position(double value) const {
  if (logarithmic) return std::log10(value);
  return value <= linearUpTo ? value : linearUpTo * (1 + std::log10(value / linearUpTo));
}

double PlotAxis::value(double position) const {
  if (logarithmic) return std::pow(10.0, position);
  return position <= linearUpTo ? position : linearUpTo * std::pow(10.0, position / linearUpTo - 1);
}

QString PlotAxis::text(double value, const QString& digits) const {
  constexpr double kMibPerGib = 1024;
  if (unit == " MiB" && value >= kMibPerGib) return numberText(value / kMibPerGib) + " GiB";
  return unit == " ms" && value > 0 ? durationText(value) : digits + unit;
}

void PlotAxis::applyTo(QCPAxis& axis) const {
  const QString knee = QString("\nlog scale above %1").arg(linearUpTo) + unit;
  axis.setLabel(std::isfinite(linearUpTo) ? label + knee : label);
  axis.setTicker(QSharedPointer<UnitTicker>::create(*this));
}

}  // namespace assay::gui
