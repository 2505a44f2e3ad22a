#include "gui/figures/figure_text.h"

#include <QFile>
#include <QRegularExpression>
#include <cmath>
#include "engine/core/printable.h"
#include "experiments/studies/analyze/analyze_study.h"

namespace assay::gui {

QString toText(std::string_view utf8) {
  return QString::fromUtf8(utf8.data(), static_cast<qsizetype>(utf8.size()));
}

QStringList toTexts(std::span<const std::string> utf8) {
  QStringList texts;
  for (const std::string& text : utf8) texts << toText(text);
  return texts;
}

std::filesystem::path toPath(const QString& path) { return QFile::encodeName(path).toStdString(); }

QString capitalised(const QString& text) { return text.left(1).toUpper() + text.mid(1); }

QString runSuffix(size_t index) { return QString(" (run %1)").arg(index + 1); }

QString conditionText(const TensorCharacteristics& characteristics) {
  return toText(format_condition(characteristics));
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

QString literalToolTip(const QString& text) {
  const QString shown = toText(printable_lines(text.toStdString())).toHtmlEscaped();
  return text.isEmpty() ? text : "<p style='white-space:pre-wrap'>" + shown + "</p>";
}

QString literalCaption(QString text) { return text.replace('&', "&&"); }

}  // namespace assay::gui
