#pragma once

#include <QProcess>
#include <string>
#include <vector>

#include "tests/support/suite.h"

namespace assay::test {

using CommandLine = std::vector<std::string>;

struct Finished {
  int status;  ///< -1 if it was killed.
  std::string out;
  QString err;
};

inline void start_assay(QProcess& process, const CommandLine& arguments) {
  QStringList list;
  for (const std::string& argument : arguments) list << QString::fromStdString(argument);
  process.start(ASSAY_COMMAND, list);
}

inline Finished finish(QProcess& process) {
  process.waitForFinished(-1);
  return {process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1,
          process.readAllStandardOutput().toStdString(), process.readAllStandardError()};
}

inline Finished run_assay(const CommandLine& arguments) {
  QProcess process;
  start_assay(process, arguments);
  return finish(process);
}

/// Checks that the command is refused with one line, which contains `cause`.
inline void verify_exits_2(const CommandLine& arguments, const char* cause) {
  const Finished run = run_assay(arguments);
  QVERIFY2(
      run.status == 2 && run.out.empty() && run.err.count('\n') == 1 && run.err.contains(cause),
      qPrintable(run.err + " lacks: " + cause));
}

}  // namespace assay::test
