#include "gui/report/report_program.h"

#include <QApplication>
#include <QFont>
#include <QPalette>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "assay/core/printable.h"
#include "assay/formats/file.h"
#include "assay/formats/input_guard.h"
#include "experiments/studies/experiment/comparison_file.h"
#include "gui/report/comparison_report.h"
#include "gui/report/html_report.h"
#include "gui/report/pdf_report.h"
#include "gui/report/report_parts.h"
#include "gui/report/result_report.h"

namespace assay::gui {
namespace {

constexpr int kChartFontPixels = 11;

Report reportOf(const Json& json) {
  if (!is_comparison(json)) return reportOfResult(json);
  const Comparison comparison = comparison_from_json(json);
  return is_lone_result(comparison)
             ? reportOfResult(loadPrintableResult(comparison.trials.front().file))
             : reportOfComparison(comparison);
}

void usePaperLook() {
  QFont font("DejaVu Sans");
  font.setPointSizeF(kChartFontPixels * 72.0 / kReportDpi);
  font.setHintingPreference(QFont::PreferNoHinting);
  QApplication::setFont(font);
  QPalette palette(Qt::white, Qt::white);
  palette.setColor(QPalette::Base, Qt::white);
  palette.setColor(QPalette::Text, Qt::black);
  QApplication::setPalette(palette);
}

void drawReport(int argc, char** argv) {
  const std::string extension = argc == 4 ? extension_of(argv[2]) : "";
  if (extension != ".html" && extension != ".pdf") {
    refuse("write it as --report FILE.html|FILE.pdf RESULT.json");
  }
  const Json json = loadPrintableResult(argv[3]);
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qputenv("QT_FONT_DPI", QByteArray::number(kReportDpi));
  qputenv("QT_ENABLE_HIGHDPI_SCALING", "0");
  for (const char* name : {"QT_QPA_PLATFORMTHEME", "QT_STYLE_OVERRIDE", "QT_SCALE_FACTOR",
                           "QT_SCREEN_SCALE_FACTORS"}) {
    qunsetenv(name);
  }
  int programOnly = 1;
  const QApplication application(programOnly, argv);
  usePaperLook();
  const Report report = reportOf(json);
  write_file(argv[2], (extension == ".pdf" ? pdfOf(report) : htmlOf(report)).toStdString());
}

}  // namespace

bool asksForReport(int argc, char** argv) {
  return argc > 1 && std::string_view(argv[1]) == "--report";
}

int runReportProgram(int argc, char** argv) {
  try {
    drawReport(argc, argv);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "assay-gui: %s\n", printable(error.what()).c_str());
    const bool badInput = dynamic_cast<const InputError*>(&error) != nullptr ||
                          dynamic_cast<const OutputIsInput*>(&error) != nullptr;
    return badInput ? 2 : 1;
  }
}

}  // namespace assay::gui
