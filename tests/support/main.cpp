#include <QTemporaryDir>
#include <filesystem>
#include <iostream>
#include <map>

#include "tests/support/suite.h"

namespace assay::test {
namespace {

std::map<std::string, SuiteRunner>& suites() {
  static std::map<std::string, SuiteRunner> registered;
  return registered;
}

}  // namespace

bool register_suite(const char* file, SuiteRunner runner) {
  return suites().emplace(std::filesystem::path(file).stem(), std::move(runner)).second;
}

}  // namespace assay::test

// The first argument names a suite, and the rest go to Qt Test. With none, every suite runs.
int main(int argc, char** argv) {
  // No test, nor any command that one starts, may read or change the user's tuning records.
  const QTemporaryDir cache;
  if (!cache.isValid()) qFatal("no temporary folder can be made");
  qputenv("ASSAY_CACHE_DIR", QFile::encodeName(cache.path()));

  const auto& suites = assay::test::suites();
  if (argc == 1) {
    int failures = 0;
    for (const auto& [name, run] : suites) failures += run(argc, argv);
    return failures == 0 ? 0 : 1;
  }
  const auto suite = suites.find(argv[1]);
  if (suite == suites.end()) {
    std::cerr << "no suite is named " << argv[1] << '\n';
    return 2;
  }
  argv[1] = argv[0];
  return suite->second(argc - 1, argv + 1);
}
