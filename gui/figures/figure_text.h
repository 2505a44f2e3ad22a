#pragma once

#include <QString>
#include <QStringList>
#include <filesystem>
#include <span>
#include <string_view>

#include "assay/analysis/tensor_characteristics.h"
#include "assay/graph/graph_summary.h"
#include "assay/precision/criteria.h"
#include "experiments/document/format.h"

namespace assay::gui {

QString toText(std::string_view utf8);
QStringList toTexts(std::span<const std::string> utf8);
std::filesystem::path toPath(const QString& path);

// The formatters of format.h, for Qt.
inline QString numberText(double value) { return toText(format_number(value)); }
inline QString percentText(double share) { return toText(format_percent(share)); }
inline QString ratioText(double ratio) { return toText(format_ratio(ratio)); }
inline QString countText(double count) { return toText(format_count(count)); }
inline QString durationText(double time_ms) { return toText(format_time(time_ms)); }
inline QString pluralText(int64_t count, std::string_view noun) {
  return toText(plural(count, noun));
}

QString capitalised(const QString& text);
/// Follows the titles of an earlier run's series: " (run 1)" for the first.
QString runSuffix(size_t index);

/// As format_condition() writes it.
QString conditionText(const TensorCharacteristics& characteristics);

/// "1×16×28×28"
QString shapeText(const Shape& shape);
/// That of the node's first output. Empty where the shape is unknown.
QString shapeText(const NodeSummary& node);

/// A type with its dimensions, as in "float32 ?×3×<height>×<width>". A long symbol becomes "?".
QString typeText(std::string_view type);

/// Rich text that shows `text` literally, for a tooltip. Qt would otherwise guess the format.
QString literalToolTip(const QString& text);
/// The same for a menu or a button, where "&" would mark a shortcut.
QString literalCaption(QString text);

}  // namespace assay::gui
