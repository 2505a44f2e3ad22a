#include "gui/report/report_parts.h"

#include <qcustomplot.h>

#include <set>

#include <array>
#include <nlohmann/json.hpp>
#include "assay/core/printable.h"
#include "experiments/studies/result_paths.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/plot_export.h"

namespace assay::gui {
namespace {

constexpr size_t kMostTableRows = 1000;  // Some twenty pages.
constexpr qsizetype kCommandLineLength = 100;
constexpr int kUnclippedIconPadding = 9;  // A legend's line overshoots its icon.

QStringList wordsOfCommand(const QString& command) {
  QStringList words{""};
  bool quoted = false;
  for (qsizetype at = 0; at < command.size(); ++at) {
    if (command[at] == '\'' && (quoted || at == 0 || command[at - 1] != '\\')) quoted = !quoted;
    // A flag stays with its value.
    const bool isBareFlag = words.back().startsWith("--") && !words.back().contains(' ');
    if (command[at] == ' ' && !quoted && (!isBareFlag || command.mid(at + 1, 2) == "--")) {
      words << "";
    } else {
      words.back() += command[at];
    }
  }
  return words;
}

Json printableResult(Json result) {
  if (result.is_string()) return printable_lines(result.get_ref<const std::string&>());
  if (result.is_array()) {
    for (Json& part : result) part = printableResult(std::move(part));
  }
  if (!result.is_object()) return result;
  Json fields = Json::object();
  for (auto field = result.begin(); field != result.end(); ++field) {
    // A trial's file is opened, and never shown.
    const bool isPath = field.key() == "file" && field->is_string();
    fields[printable(field.key())] = isPath ? *field : printableResult(std::move(*field));
  }
  return fields;
}

}  // namespace

Json loadPrintableResult(const std::filesystem::path& path) {
  try {
    return printableResult(load_result_to_show(path));
  } catch (const InputError& error) {
    // A report quotes the message, and must not show where its author keeps things.
    const std::array folder{(path.parent_path() / "").string()};
    throw InputError(printable(without_prefixes(error.what(), folder)));
  }
}

Report::Figure figureOf(const std::shared_ptr<Plot>& chart, const QString& title,
                        const QString& caption, QSize size) {
  chart->setAttribute(Qt::WA_DontShowOnScreen);
  chart->setFixedSize(size);
  chart->show();
  chart->canvas().legend->setIconTextPadding(kUnclippedIconPadding);
  chart->redraw();
  Drawing drawing = plotDrawing(*chart);
  // The drawing outlives the caller's hold on the chart.
  for (Drawing::Layer& layer : drawing.layers) {
    layer.paint = [chart, paint = layer.paint](QCPPainter& painter) { paint(painter); };
  }
  return {title, caption, std::move(drawing)};
}

void addTable(Report& report, const QString& heading, ShownTable table, bool minor) {
  const size_t rows = table.rows.size();
  if (rows == 0) return;
  if (!heading.isEmpty()) report.blocks.emplace_back(Report::Heading{heading, minor});
  table.rows.resize(std::min(rows, kMostTableRows));
  report.blocks.emplace_back(std::move(table));
  if (rows <= kMostTableRows) return;
  addNote(report, QString("These are the first %1 of %2 rows. A CSV report has them all.")
                      .arg(kMostTableRows)
                      .arg(rows));
}

void addNote(Report& report, const QString& text) {
  if (!text.isEmpty()) report.blocks.emplace_back(Report::Paragraph{text, true});
}

void addNotes(Report& report, const std::vector<std::string>& notes) {
  for (const std::string& note : notes) addNote(report, toText(note));
}

void addInputs(Report& report, std::span<const InputFile> inputs) {
  ShownTable table{{"input", "path", "hash"}};
  std::set<std::vector<std::string>> seen;
  for (const auto& [role, path, hash] : inputs) {
    if (seen.insert({role, path, hash}).second) table.rows.push_back({role, path, hash});
  }
  addTable(report, {}, table);
}

std::string macsCell(const NodeSummary& node) {
  return node.macs > 0 ? countText(static_cast<double>(*node.macs)).toStdString() : "";
}

void addCommands(Report& report, const std::vector<std::string>& commands) {
  QStringList lines;
  for (const std::string& command : commands) {
    const QStringList words = wordsOfCommand(toText(command));
    lines << words.front();
    for (const QString& word : words.mid(1)) {
      if (lines.back().size() + word.size() > kCommandLineLength) {
        lines.back() += " \\";
        lines << " ";
      }
      lines.back() += ' ' + word;
    }
  }
  report.blocks.emplace_back(Report::Code{lines.join('\n')});
}

std::string measureCell(std::string_view name, double value) {
  return Spread{{}, std::string(name), {value}}.format();
}

}  // namespace assay::gui
