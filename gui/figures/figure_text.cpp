#include "gui/figures/figure_text.h"

#include <QFile>
#include <QRegularExpression>
#include <cmath>
#include "assay/core/printable.h"

namespace assay::gui {
namespace {

constexpr auto kNotFinite = "not finite";

}  // namespace

QString toText(std::string_view utf8) {
  return QString::fromUtf8(utf8.data(), static_cast<qsizetype>(utf8.size()));
}

std::filesystem::path toPath(const QString& path) { return QFile::encodeName(path).toStdString(); }

QString numberText(double value) {
  if (!std::isfinite(value)) return kNotFinite;
  // %g would turn to exponents at 1000, long before they help.
  const bool whole = std::abs(value) >= 100 && std::abs(value) < 1e7;
  return whole ? QString::number(value, 'f', 0) : QString::number(value, 'g', 3);
}

QString percentText(double share) {
  if (!std::isfinite(share)) return kNotFinite;
  // After this many zeros, a third figure would not fit in a table's cell.
  const bool tiny = std::abs(share) < 1e-4;
  return (tiny ? QString::number(share * 100, 'g', 2) : numberText(share * 100)) + '%';
}

QString ratioText(double ratio) {
  return std::isfinite(ratio) ? QString::number(ratio, 'f', 2) + "×" : kNotFinite;
}

QString countText(double count) {
  for (const char* suffix : {"", " k", " M", " G"}) {
    if (!std::isfinite(count) || count < 999.5) return numberText(count) + suffix;
    count /= 1000;
  }
  return numberText(count) + " T";
}

QString durationText(double time_ms) {
  return time_ms < 1 ? numberText(time_ms * 1000) + " µs" : numberText(time_ms) + " ms";
}

QString pluralText(qsizetype count, const QString& noun) {
  return QString::number(count) + ' ' + noun + (count == 1 ? "" : "s");
}

QString capitalised(const QString& text) { return text.left(1).toUpper() + text.mid(1); }

QString runSuffix(size_t index) { return QString(" (run %1)").arg(index + 1); }

QString conditionText(const TensorCharacteristics& characteristics) {
  const double condition = characteristics.condition_number;
  if (!std::isfinite(condition)) return std::isnan(condition) ? "undefined" : "infinite";
  if (!characteristics.condition_converged) return "at least " + numberText(condition);
  return (characteristics.condition_is_estimate ? "about " : "") + numberText(condition);
}

QString shapeText(const Shape& shape) { return toText(format_shape(shape)).replace('x', "×"); }

QString shapeText(const NodeSummary& node) {
  if (node.output_shapes.empty() || !node.output_shapes.front()) return {};
  return shapeText(*node.output_shapes.front());
}

QString typeText(std::string_view type) {
  static const QRegularExpression times("(?<=[0-9?>])x|x(?=[0-9?<])");
  static const QRegularExpression longSymbol("<[^>]{9,}>");
  return toText(type).replace(times, "×").replace(longSymbol, "?");
}

QString metricText(LossMetric metric) {
  switch (metric) {
    case LossMetric::Auto:
      return "error in what varies";
    case LossMetric::Cosine:
      return "1 − cosine";
    case LossMetric::Kl:
      return "KL divergence (1% is 0.01 nats)";
    case LossMetric::L2:
      return "relative L2 error";
    case LossMetric::Top1:
      return "top-1 answers changed";
    case LossMetric::Accuracy:
      return "drop in accuracy";
  }
  return {};
}

QString literalToolTip(const QString& text) {
  const QString shown = toText(printable_lines(text.toStdString())).toHtmlEscaped();
  return text.isEmpty() ? text : "<p style='white-space:pre-wrap'>" + shown + "</p>";
}

QString literalCaption(QString text) { return text.replace('&', "&&"); }

}  // namespace assay::gui
