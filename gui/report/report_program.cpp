#include "gui/report/report_program.h"

#include <QApplication>
#include <QFont>
#include <QPalette>
#include <cstdio>

#include "engine/core/printable.h"
#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "experiments/document/render.h"
#include "experiments/studies/study.h"
#include "gui/figures/document_figures.h"
#include "gui/report/pdf_report.h"

namespace assay::gui {
namespace {

constexpr int kChartFontPixels = 11;

FigureRows svgFigures(const Document::Figures& block) {
  FigureRows rows;
  for (const FigureRow& row : figuresOf(block)) {
    rows.emplace_back();
    for (const Figure& figure : row) {
      rows.back().push_back({figure.title.toStdString(), figure.caption.toStdString(),
                             figure.onPaper().svg(figure.title, kReportDpi).toStdString()});
    }
  }
  return rows;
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
  const Document document = open_result_to_show(argv[3]).document(Detail::Full);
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

  write_file(argv[2],
             extension == ".pdf" ? pdfOf(document).toStdString() : html_of(document, svgFigures));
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
