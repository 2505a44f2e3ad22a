#pragma once

#include <QMetaType>
#include <QString>
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include "assay/kernels/activation.h"
#include "assay/kernels/target.h"
#include "assay/kernels/window.h"

Q_DECLARE_METATYPE(assay::Target)

namespace assay::test {

inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kInf = std::numeric_limits<float>::infinity();

/// Adds a data row with a `target` for each path that this CPU has, and for each emulated one
/// unless ASSAY_TEST_NATIVE_PATHS_ONLY is set.
void add_path_rows();

/// Seeded choices.
class Dice {
 public:
  explicit Dice(uint64_t seed) : generator_(seed) {}

  int64_t between(int64_t low, int64_t high);
  int64_t among(const std::vector<int64_t>& choices);
  std::vector<float> floats(int64_t count, float low = -1, float high = 1);
  /// With up to `max_output` outputs, and any stride, dilation and padding.
  WindowAxis window_axis(int64_t max_output);
  Activation activation();

 private:
  std::mt19937_64 generator_;
};

/// A window of stride 1, padded so that the output is as long as the input.
WindowAxis same_axis(int64_t length, int64_t kernel);

double activated(const Activation& activation, double x);

/// Runs a kernel that needs `scratch_bytes`, on buffers that have no slack and are full of rubbish.
std::vector<float> run_kernel(int64_t outputs, size_t scratch_bytes,
                              const std::function<void(float*, std::byte*)>& kernel);

/// What `run` gives with one thread. Throws Error if it gives anything else with several.
std::vector<float> on_any_threads(Target target,
                                  const std::function<std::vector<float>(const Target&)>& run);

/// Describes the first value that is further than `absolute` + `relative` × |expected| from the
/// expected one, or is empty. NaN and infinities must match.
QString mismatch(const std::vector<float>& actual, const std::vector<double>& expected,
                 double absolute, double relative = 0);

}  // namespace assay::test

#define ASSAY_VERIFY_CLOSE(place, ...)                                                             \
  do {                                                                                             \
    const QString difference = assay::test::mismatch(__VA_ARGS__);                                 \
    QVERIFY2(difference.isEmpty(), qPrintable(QString("case %1: %2").arg(place).arg(difference))); \
  } while (false)
