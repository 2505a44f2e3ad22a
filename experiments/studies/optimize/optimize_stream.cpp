#include "experiments/studies/optimize/optimize_stream.h"

#include <algorithm>
#include <cmath>

#include "engine/optimize/problem_generator.h"

namespace assay {
namespace {

constexpr int kMostStreamProblems = 10'000;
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

void validate_drift(int drift) {
  if (drift < 0 || drift > kMostStreamProblems) {
    refuse("a drift takes from 0 to {} problems, not {}", kMostStreamProblems, drift);
  }
}

}  // namespace

void validate(const ProblemStream& stream) {
  if (stream.problems < 1 || stream.problems > kMostStreamProblems) {
    refuse("a stream has from 1 to {} problems, not {}", kMostStreamProblems, stream.problems);
  }
  validate_drift(stream.drift);
  validate(stream.before);
  validate(stream.after);
}

ProblemFamily ProblemSource::Course::family_at(int64_t index, double draw) const {
  const double along = (index - start + 1.0) / (length + 1.0);
  if (along >= 1 || length == 0) return to;
  const auto between = [along](double first, double last) {
    return first * std::pow(last / first, along);
  };
  ProblemFamily family = draw < along ? to : from;
  // Rounded down, so that it has no more elements than both ends may.
  constexpr double kRounding = 1e-6;
  family.rows = static_cast<int64_t>(between(from.rows, to.rows) + kRounding);
  family.columns = static_cast<int64_t>(between(from.columns, to.columns) + kRounding);
  family.condition_number = between(from.condition_number, to.condition_number);
  family.sparsity = std::lerp(from.sparsity, to.sparsity, along);
  return family;
}

ProblemSource::ProblemSource(const ProblemStream& stream)
    : stream_(stream), course_{stream.before, stream.before} {
  validate(stream);
  if (stream.problems > 1) regime_change_ = (stream.problems + 1) / 2;
}

// A drift that is cut short goes on from where it had got to.
ProblemSource::Course ProblemSource::turn(const Course& course, const ProblemFamily& to,
                                          int64_t at) const {
  return {course.family_at(at - 1, 0.5), to, at, stream_.drift};
}

ProblemSource::Course ProblemSource::course_at(int64_t index) const {
  if (has_turned_ || !regime_change_ || index < *regime_change_) return course_;
  return turn(course_, stream_.after, *regime_change_);
}

void ProblemSource::apply(const Change& change) {
  // What is changed just before the turn at halfway still affects it.
  const bool is_past_halfway = regime_change_ && change.at > *regime_change_;
  const Course course = is_past_halfway ? course_at(change.at) : course_;
  if (change.name == "drift") {
    const int drift = parse_word<int>(change.value);
    validate_drift(drift);
    course_ = course;
    stream_.drift = drift;
  } else {
    const ProblemFamily family = parse_family(change.label(), course.to);
    validate(family);
    course_ = turn(course, family, change.at);
    if (!is_past_halfway) regime_change_.reset();
  }
  has_turned_ = is_past_halfway;
}

PosedProblem ProblemSource::generate(const OptimizeOptions& options, int64_t index) const {
  ProblemRandom random(options.run.seed * kSeedStride + index);
  // Drawn from a generator of its own, so that a drift changes no problem outside it.
  const double draw = ProblemRandom(~(options.run.seed * kSeedStride + index)).uniform();
  const ProblemFamily family = scatter_family(course_at(index).family_at(index, draw), random);
  auto [problem, characteristics, spectrum] = generate_problem(family, random);
  if (options.lambda) problem.lambda = *options.lambda;
  return {.name = fmt::format("problem {}", index + 1),
          .problem = std::move(problem),
          .characteristics = characteristics,
          .spectrum = std::move(spectrum)};
}

bool names_family_setting(std::string_view name) {
  return (',' + format_family({})).find(fmt::format(",{}=", name)) != std::string::npos;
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
