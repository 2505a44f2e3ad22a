// The condition estimate on sparse 100,000 x 100,000 matrices whose spectra are known.

#include <sys/resource.h>

#include <cstdio>
#include <ctime>

#include "assay/analysis/tensor_analysis.h"
#include "assay/core/timing.h"
#include "experiments/benchmarks/known_spectrum.h"

namespace assay {
namespace {

constexpr int64_t kSide = 100'000;
constexpr double kCondition = 1e4;

void time_estimate(SpectrumSpacing spacing, int rotations) {
  const SparseMatrix matrix =
      matrix_with_singular_values(spaced_singular_values(kSide, kCondition, spacing), rotations, 1);
  const Stopwatch stopwatch;
  const std::clock_t cpu_start = std::clock();
  const Spectrum spectrum = analyze_tensor(matrix).spectrum;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print(
      "{:<10}{:>10}{:>10.0f}{:>11}{:>8}{:>9.1f}{:>7.1f}{:>10}\n",
      spacing == SpectrumSpacing::Geometric ? "geometric" : "linear", matrix.nonzeros(),
      spectrum.condition_number, spectrum.converged, spectrum.passes, stopwatch.elapsed_ms() / 1000,
      static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC, usage.ru_maxrss / 1024);
  std::fflush(stdout);
}

}  // namespace
}  // namespace assay

int main() try {
  std::puts("spectrum    nonzeros  estimate  converged  passes  seconds  CPU s  peak MiB");
  for (const int rotations : {2, 4, 6}) {
    assay::time_estimate(assay::SpectrumSpacing::Geometric, rotations);
    assay::time_estimate(assay::SpectrumSpacing::Linear, rotations);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
