#include "gui/views/command_line.h"

#include <QFileInfo>
#include <QRegularExpression>

#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

/// The study's own file, then a flag for each other input.
QStringList inputWords(const QString& study, const Provenance& provenance) {
  QStringList files;
  QStringList flags;
  for (const InputFile& input : provenance.inputs) {
    const QString flag = "--" + toText(input.role);
    const bool flagged = input.role == "samples" || input.role == "rhs" ||
                         (input.role == "model" && study == "cache");
    if (flagged && !flags.contains(flag)) flags << flag << toText(input.path);
    if (!flagged && !provenance.options.contains(input.role)) files << toText(input.path);
  }
  if (files.size() > 1) files = {QFileInfo(files.front()).path()};  // A folder of matrices.
  if (!files.isEmpty() && files.front().startsWith('-')) files.front().prepend("./");
  return files + flags;
}

/// The values of a flag that is given once for each NAME=VALUE. Only a name may hold a space.
QStringList assignmentsIn(const QString& list) {
  static const QRegularExpression assignment(R"((.+?=[^ =]+)(?: |$))");
  QStringList values;
  for (const QRegularExpressionMatch& match : assignment.globalMatch(list)) {
    values << match.captured(1);
  }
  return values;
}

}  // namespace

QString commandLine(const QString& study, const Provenance& provenance) {
  QStringList words = QStringList{"assay", study} + inputWords(study, provenance);
  for (const auto& [name, saved] : provenance.options) {
    const QString flag = "--" + toText(name);
    const QString value = toText(saved);
    // The focus is the capacity that the window shows. The others are what no flag means.
    if (name == "focus-capacity" || value.isEmpty()) continue;
    if (value == "0" && (name == "max-bytes" || name == "batch")) continue;
    if (name == "shape" || name == "pin") {
      for (const QString& item : assignmentsIn(value)) words << flag << item;
    } else {
      words << flag;
      if (value != "true") words << value;
    }
  }
  if (provenance.seed != RunOptions().seed) words << "--seed" << QString::number(provenance.seed);
  words << "--threads" << QString::number(provenance.threads);
  if (provenance.isa != kIsaNames.name(best_isa())) words << "--isa" << toText(provenance.isa);
  return shellLine(words);
}

QString shellLine(const QStringList& words) {
  static const QRegularExpression plain(R"(\A[A-Za-z0-9_./:,=+@%-]+\z)");
  QStringList quoted;
  for (QString word : words) {
    quoted << (plain.match(word).hasMatch() ? word : '\'' + word.replace('\'', R"('\'')") + '\'');
  }
  return quoted.join(' ');
}

}  // namespace assay::gui
