#include "gui/views/precision/saved_options.h"

#include <QRegularExpression>

#include "experiments/studies/image_flags.h"
#include "experiments/studies/runnable_model.h"
#include "gui/figures/figure_text.h"
#include "gui/views/precision/precision_document.h"
#include "gui/views/settings_form.h"

namespace assay::gui {
namespace {

using Assignments = std::vector<std::pair<std::string, std::string>>;

/// NAME=VALUE, each followed by `separator` or the end. Only a name may hold a separator.
Assignments assignmentsIn(const QString& list, QChar separator) {
  const QRegularExpression assignment(QString("(.+?)=([^=%1]+)(?:%1|$)").arg(separator));
  Assignments found;
  for (const QRegularExpressionMatch& match : assignment.globalMatch(list)) {
    found.emplace_back(match.captured(1).toStdString(), match.captured(2).toStdString());
  }
  return found;
}

double savedNumber(const QString& text) {
  bool valid = false;
  const double number = text.toDouble(&valid);
  if (!valid) refuse("the saved option \"{}\" is not a number", text.toStdString());
  return number;
}

void readRules(const SavedFlags& flags, PrecisionOptions& options) {
  const auto pairs = [&](const char* flag, char separator) {
    return assignmentsIn(savedFlag(flags, flag), separator);
  };
  for (const auto& [pattern, scheme] : pairs("pin", ' ')) {
    options.pins.push_back({pattern, kSchemeNames.parse(scheme)});
  }
  for (const auto& [name, loss] : pairs("output-budget", ' ')) {
    options.output_budgets[name] = savedNumber(toText(loss));
  }
  auto& priorities = options.strategy.priorities;
  for (const auto& [scheme, amount] : pairs("priority", ',')) {
    priorities[kSchemeNames.parse(scheme)] = savedNumber(toText(amount));
  }
  const QStringList allowed = savedFlag(flags, "schemes").split(',', Qt::SkipEmptyParts);
  for (const auto& [scheme, name] : kSchemeNames.entries) {
    if (!allowed.isEmpty() && !allowed.contains(toText(name))) priorities[scheme] = 0;
  }
  for (const auto& [op, scheme] : pairs("prefer", ',')) {
    options.profiles[op].recommended_scheme = kSchemeNames.parse(scheme);
  }
  for (const QString& op : savedFlag(flags, "sensitive").split(',', Qt::SkipEmptyParts)) {
    options.profiles[op.toStdString()].quantization_sensitive = true;
  }
}

}  // namespace

PrecisionOptions savedOptions(const PrecisionResult& result) {
  const SavedFlags& flags = result.provenance.options;
  PrecisionOptions options{.model = toPath(inputPath(result.provenance, "model")),
                           .samples = toPath(inputPath(result.provenance, "samples")),
                           .criteria = result.criteria,
                           .metric = result.metric,
                           .cost = result.cost};
  options.run.seed = result.provenance.seed;
  options.runtime = {result.report.runtime.name, savedFlag(flags, "provider").toStdString()};
  readRules(flags, options);
  for (const auto& [name, shape] : assignmentsIn(savedFlag(flags, "shape"), ' ')) {
    options.shapes.merge(parse_shapes({fmt::format("{}={}", name, shape)}));
  }
  const auto number = [&](const char* flag, double usual) {
    return flags.contains(flag) ? savedNumber(savedFlag(flags, flag)) : usual;
  };
  PrecisionStrategy& strategy = options.strategy;
  strategy.performance_weight = number("performance-weight", strategy.performance_weight);
  strategy.accuracy_weight = number("accuracy-weight", strategy.accuracy_weight);
  if (flags.contains("weight-bits")) options.weight_bits = savedFlag(flags, "weight-bits").toInt();
  for (const auto& [flag, word] : flags) set_image_flag(options.images, flag, word);
  // One that was found beside the model is found again, and must not follow to another model.
  const std::filesystem::path config = toPath(inputPath(result.provenance, "preprocessor"));
  std::error_code missing;
  if (exists(config, missing) &&
      !equivalent(config, find_preprocessor_config(options.model), missing)) {
    options.images.preprocessor = config;
  }
  return options;
}

}  // namespace assay::gui
