#pragma once

#include <QString>
#include <filesystem>
#include <string_view>

#include "assay/analysis/tensor_characteristics.h"
#include "assay/graph/graph_summary.h"
#include "assay/precision/criteria.h"

namespace assay::gui {

QString toText(std::string_view utf8);
std::filesystem::path toPath(const QString& path);

/// Three significant figures at most, or "not finite".
QString numberText(double value);
/// 0.0123 is "1.23%".
QString percentText(double share);
/// "1.50×"
QString ratioText(double ratio);
/// 20,300,000 is "20.3 M".
QString countText(double count);
/// "412 µs" or "1.2 ms".
QString durationText(double time_ms);
/// "1 node", "2 nodes"
QString pluralText(qsizetype count, const QString& noun);
QString capitalised(const QString& text);
/// Follows the titles of an earlier run's series: " (run 1)" for the first.
QString runSuffix(size_t index);

/// "1578", "about 9940", "at least 65.1", "infinite" or "undefined".
QString conditionText(const TensorCharacteristics& characteristics);

/// "1×16×28×28"
QString shapeText(const Shape& shape);
/// That of the node's first output. Empty where the shape is unknown.
QString shapeText(const NodeSummary& node);

/// A type with its dimensions, as in "float32 ?×3×<height>×<width>". A long symbol becomes "?".
QString typeText(std::string_view type);

/// What a loss of this kind is, such as "relative L2 error".
QString metricText(LossMetric metric);

/// Rich text that shows `text` literally, for a tooltip. Qt would otherwise guess the format.
QString literalToolTip(const QString& text);
/// The same for a menu or a button, where "&" would mark a shortcut.
QString literalCaption(QString text);

}  // namespace assay::gui
