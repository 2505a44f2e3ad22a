#include <QApplication>
#include <QCommandLineParser>
#include <QIcon>
#include <QSettings>

#include "assay/core/version.h"
#include "engine/formats/file.h"
#include "engine/formats/input_guard.h"
#include "gui/app/appearance.h"
#include "gui/app/main_window.h"
#include "gui/figures/figure_text.h"
#include "gui/report/report_program.h"

int main(int argc, char** argv) {
  assay::survive_file_size_limit();
  const assay::InputGuard guard;
  if (assay::gui::asksForReport(argc, argv)) return assay::gui::runReportProgram(argc, argv);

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
  parser.addPositionalArgument("files", "Inputs or saved results, in any order.", "[FILE...]");
  parser.process(application);

  QSettings settings("assay", "window");
  assay::gui::MainWindow window(&settings);
  window.show();
  window.openFiles(parser.positionalArguments());
  return QApplication::exec();
}
