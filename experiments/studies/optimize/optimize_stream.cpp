#include "experiments/studies/optimize/optimize_stream.h"

#include <algorithm>

#include "assay/optimize/algorithm_selector.h"
#include "engine/optimize/problem_generator.h"

namespace assay {
namespace {

constexpr int kMostStreamProblems = 10'000;
// The logarithm of a problem's condition number is within this share of its family's.
constexpr double kConditionScatter = 0.25;
// Its sparsity is within this share of the way from its family's to the nearer of 0 and 1.
constexpr double kSparsityScatter = 0.5;
// Odd and irregular, so that the streams of nearby seeds share no problem.
constexpr uint64_t kSeedStride = 0x9E3779B97F4A7C15;

void set_family_field(const std::string& key, const std::string& value, ProblemFamily& family) {
  if (key == "objective") {
    family.objective = kObjectiveNames.parse(value);
  } else if (key == "spectrum") {
    family.spectrum = kSpectrumShapeNames.parse(value);
  } else if (key == "rows" || key == "columns") {
    (key == "rows" ? family.rows : family.columns) = parse_word<int64_t>(value);
  } else if (key == "condition" || key == "sparsity") {
    (key == "sparsity" ? family.sparsity : family.condition_number) = parse_word<double>(value);
  } else if (key == "batch") {
    family.batch = parse_word<int64_t>(value);
  } else {
    refuse("unknown setting \"{}\": write some of {}", key, format_family(family));
  }
}

}  // namespace

void validate(const ProblemStream& stream) {
  if (stream.problems < 1 || stream.problems > kMostStreamProblems) {
    refuse("a stream has from 1 to {} problems, not {}", kMostStreamProblems, stream.problems);
  }
  validate(stream.before);
  validate(stream.after);
}

int64_t regime_change_of(const ProblemStream& stream) { return (stream.problems + 1) / 2; }

PosedProblem generate_stream_problem(const OptimizeOptions& options, int64_t index) {
  ProblemRandom random(options.run.seed * kSeedStride + index);
  const ProblemStream& stream = options.stream;
  ProblemFamily family = index < regime_change_of(stream) ? stream.before : stream.after;
  family.condition_number = std::min(
      std::pow(family.condition_number, 1 + random.uniform(-kConditionScatter, kConditionScatter)),
      kMostGeneratedCondition);
  family.sparsity += std::min(family.sparsity, 1 - family.sparsity) *
                     random.uniform(-kSparsityScatter, kSparsityScatter);
  auto [problem, characteristics, spectrum] = generate_problem(family, random);
  if (options.lambda) problem.lambda = *options.lambda;
  return {.name = fmt::format("problem {}", index + 1),
          .problem = std::move(problem),
          .characteristics = characteristics,
          .spectrum = std::move(spectrum),
          .fixed_rule = fixed_rule_algorithm(characteristics)};
}

std::string format_family(const ProblemFamily& family) {
  return fmt::format(
      "objective={},rows={},columns={},condition={},spectrum={},sparsity={},batch={}",
      kObjectiveNames.name(family.objective), family.rows, family.columns, family.condition_number,
      kSpectrumShapeNames.name(family.spectrum), family.sparsity, family.batch);
}

ProblemFamily parse_family(std::string_view text, ProblemFamily family) {
  while (!text.empty()) {
    const std::string setting(text.substr(0, text.find(',')));
    text.remove_prefix(std::min(setting.size() + 1, text.size()));
    const size_t equals = setting.find('=');
    if (equals == std::string_view::npos) refuse("write \"{}\" as NAME=VALUE", setting);
    set_family_field(setting.substr(0, equals), setting.substr(equals + 1), family);
  }
  return family;
}

}  // namespace assay
