#pragma once

#include <string>
#include <string_view>

namespace assay {

/// One number of a result, by which results are compared.
struct Measure {
  std::string item;  ///< The layer, policy, optimiser or tensor. Empty for the result as a whole.
  std::string name;  ///< Such as "hit_percent".
  double value = 0;
};

/// How a measure is shown to people.
struct MeasureStyle {
  /// A name that this build does not know stands for itself.
  static MeasureStyle of(std::string_view name);

  /// Such as "1.25 ms", "67.1%" or "not finite".
  std::string format(double value) const;
  /// Such as "1.25 ms ± 0.03". A doubt of 0 is left out.
  std::string format(double value, double doubt) const;

  std::string_view name;
  std::string_view title;      ///< In lower case, for a sentence.
  std::string_view unit{};     ///< Follows the number.
  double scale = 1;            ///< From the stored value to the unit.
  bool counts_trials = false;  ///< It is 1 for yes and 0 for no.
};

/// To at least three significant figures, with commas in a long whole number.
std::string format_figure(double value);

}  // namespace assay
