#include <QApplication>
#include <QCommandLineParser>
#include <QFont>
#include <QIcon>
#include <QPalette>
#include <QSettings>
#include <cstdio>
#include <string_view>

#include "assay/core/version.h"
#include "engine/core/printable.h"
#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "experiments/document/render.h"
#include "experiments/studies/study.h"
#include "gui/app/appearance.h"
#include "gui/app/main_window.h"
#include "gui/figures/document_figures.h"
#include "gui/figures/figure_text.h"
#include "gui/report/pdf_report.h"
#include "gui/workspace/joint_report.h"
#include "gui/workspace/recovery.h"
#include "gui/workspace/workspace_file.h"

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
    refuse("write it as --report FILE.html|FILE.pdf RESULT.json|WORKSPACE.assay");
  }
  const Document document = isWorkspacePath(argv[3])
                                ? jointDocumentOf(argv[3])
                                : open_result_to_show(argv[3]).document(Detail::Full);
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

/// The whole of `assay-gui --report FILE.html|FILE.pdf RESULT.json`, which write_report() starts.
/// A workspace may take the result's place. It needs no display, and looks the same on every
/// desktop. Returns the exit status.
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

}  // namespace
}  // namespace assay::gui

int main(int argc, char** argv) {
  assay::survive_file_size_limit();
  const assay::InputGuard guard;
  if (argc > 1 && std::string_view(argv[1]) == "--report")
    return assay::gui::runReportProgram(argc, argv);

  const QApplication application(argc, argv);
  QApplication::setStyle(assay::gui::newWindowStyle());
  QApplication::setApplicationName("Assay");
  QApplication::setApplicationVersion(assay::gui::toText(assay::version()));
  QApplication::setWindowIcon(QIcon(":/icons/assay.png"));

  QCommandLineParser parser;
  parser.setApplicationDescription(
      "Assay's window. A model given with samples is analysed at once.");
  parser.addHelpOption();
  parser.addVersionOption();
  parser.addPositionalArgument("files", "Inputs, saved results or a workspace, in any order.",
                               "[FILE...]");
  parser.process(application);

  QSettings settings("assay", "window");
  assay::gui::MainWindow window(&settings);
  window.show();
  window.keepRecoverable(assay::gui::Recovery::usualFolder());
  window.openFiles(parser.positionalArguments());
  return QApplication::exec();
}
