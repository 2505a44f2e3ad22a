#pragma once

#include <QObject>
#include <QString>
#include <QTest>
#include <functional>
#include <memory>
#include <string>

namespace assay::test {

using SuiteRunner = std::function<int(int argc, char** argv)>;

/// Makes a suite available under the stem of `file`.
bool register_suite(const char* file, SuiteRunner runner);

template <class Suite, class Application>
int run_suite(int argc, char** argv) {
  const Application application(argc, argv);
  Suite suite;
  return QTest::qExec(&suite, argc, argv);
}

/// The message of the `Exception` that `action` throws, or an empty string if it throws none.
template <class Exception, class Action>
QString message_of(const Action& action) {
  try {
    action();
  } catch (const Exception& error) {
    return QString::fromUtf8(error.what());
  }
  return {};
}

}  // namespace assay::test

#define ASSAY_SUITE_IN(Suite, Application) \
  const bool registered_##Suite =          \
      assay::test::register_suite(__FILE__, assay::test::run_suite<Suite, Application>);

/// Ends a test file. Suites that make widgets use ASSAY_SUITE_IN(Suite, QApplication).
#define ASSAY_SUITE(Suite) ASSAY_SUITE_IN(Suite, QCoreApplication)

/// Checks that `expression` throws an assay::InputError whose message contains `text`.
#define ASSAY_VERIFY_REFUSED(expression, text)                                                 \
  do {                                                                                         \
    const QString refusal =                                                                    \
        assay::test::message_of<assay::InputError>([&] { static_cast<void>(expression); });    \
    QVERIFY2(refusal.contains(text), qPrintable(refusal.isEmpty() ? "not refused" : refusal)); \
  } while (false)
