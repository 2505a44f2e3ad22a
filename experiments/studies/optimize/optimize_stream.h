#pragma once

#include <string>
#include <string_view>

#include "experiments/studies/optimize/optimize_input.h"

namespace assay {

/// Throws InputError unless every problem of the stream can be generated.
void validate(const ProblemStream& stream);

/// The generated problems of a stream, whose family may be changed as it runs.
class ProblemSource {
 public:
  /// Throws InputError.
  explicit ProblemSource(const ProblemStream& stream);

  /// Takes "drift", or any settings of a family. The latter replace a change at halfway that is
  /// still to come. Throws InputError, having changed nothing.
  void apply(const Change& change);

  /// The index of the problem at which the stream turns to its second family, unless that was
  /// replaced.
  std::optional<int64_t> regime_change() const { return regime_change_; }
  /// The family that the problems from `index` on are of, or are drifting to.
  ProblemFamily destination(int64_t index) const { return course_at(index).to; }

  /// It depends on only the seed, the index and the changes so far, none of which may be later.
  PosedProblem generate(const OptimizeOptions& options, int64_t index) const;

 private:
  /// From one family to another, over `length` problems.
  struct Course {
    ProblemFamily from;
    ProblemFamily to;
    int64_t start = 0;
    int64_t length = 0;

    /// `draw`, from 0 to 1, decides the settings that have nothing in between.
    ProblemFamily family_at(int64_t index, double draw) const;
  };

  Course course_at(int64_t index) const;
  Course turn(const Course& course, const ProblemFamily& to, int64_t at) const;

  ProblemStream stream_;
  Course course_;
  std::optional<int64_t> regime_change_;
  bool has_turned_ = false;  // Whether `course_` allows for the change at halfway.
};

/// For --help and errors.
inline constexpr std::string_view kChangeableSettings =
    "exploration, forgetting, no-prior, feedback, history=wipe, and in a generated stream drift "
    "and any setting of --after";

bool names_family_setting(std::string_view name);
/// Such as "objective=lasso,rows=200,...", with every field.
std::string format_family(const ProblemFamily& family);
/// Changes the fields of `family` that `text` names, in that form. Throws InputError.
ProblemFamily parse_family(std::string_view text, ProblemFamily family);

}  // namespace assay
