// Regenerates the selector's prior by running every optimiser on generated problems:
//
//   build/bin/assay-recipe-optimize_prior engine/optimize/prior_table.inc

#include <fmt/format.h>

#include <algorithm>

#include "assay/core/parallel.h"
#include "engine/formats/file.h"
#include "engine/optimize/varied_problems.h"

namespace assay {
namespace {

constexpr int64_t kPriorProblems = 480;

std::string prior_row(int64_t index) {
  const SolvedProblem solved = solve_varied_problem(index);
  const auto& [data, traits] = solved.context;
  const double condition = std::min(data.condition_number, 1e16);
  return fmt::format("{{{}, {:.3g}, {}, {:.3f}, {{{}, {}, {}, {:.3g}, {:.3g}}}, {{{:.3f}}}}},\n",
                     data.size, condition, data.condition_converged, data.sparsity, traits.smooth,
                     traits.quadratic, traits.mini_batch, traits.rows_per_variable, traits.batches,
                     fmt::join(solved.scores, ", "));
}

void write_prior(const std::filesystem::path& path) {
  require_writable(path);
  std::vector<std::string> rows(kPriorProblems);
  parallel_for(kPriorProblems, available_threads(),
               [&](int64_t index, int) { rows[index] = prior_row(index); });
  write_file(path, fmt::format("// Written by experiments/recipes/optimize_prior.cpp. Each line is "
                               "a PriorRow.\n"
                               "// NOLINTBEGIN(modernize-use-std-numbers)\n{}"
                               "// NOLINTEND(modernize-use-std-numbers)\n",
                               fmt::join(rows, "")));
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) {
  try {
    if (argc != 2) assay::refuse("usage: assay-recipe-optimize_prior OUT.inc");
    assay::write_prior(argv[1]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
