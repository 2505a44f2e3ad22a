// How figures are written for people, in the terminal, reports and the window alike. The engine
// words its own findings with format_loss(), format_time() and format_speedup().
#pragma once

#include <filesystem>
#include <string>

#include "engine/precision/loss/loss_format.h"
#include "experiments/document/document.h"

namespace assay {

/// To at least three significant figures, with commas in a long whole number, or "not finite".
std::string format_number(double value);

/// 0.0123 is "1.23%".
std::string format_percent(double share);

/// "1.50×"
std::string format_ratio(double ratio);

/// 20,300,000 is "20.3 M".
std::string format_count(double count);

/// "1.25 MiB"
std::string format_bytes(int64_t bytes);

/// "1 node", "2 nodes"
std::string plural(int64_t count, std::string_view noun);

/// "mnist/model.onnx". Models are so often called model.onnx that the folder tells them apart.
std::string format_path(const std::filesystem::path& path);

/// "A", "B" and so on, from 0.
std::string format_letter(size_t index);

/// How a Measure is shown to people.
struct MeasureStyle {
  /// A name that this build does not know stands for itself. One that ends in "_ms" is a time.
  static MeasureStyle of(std::string_view name);

  /// Such as "7.4 µs", "67.1%", "yes" or "not finite".
  std::string format(double value) const;
  /// Such as "67.1% ± 0.3". A deviation of 0 is left out.
  std::string format(double value, double deviation) const;

  std::string_view name;
  std::string_view title;      ///< In lower case, for a sentence.
  std::string_view unit{};     ///< Follows the number.
  double scale = 1;            ///< From the stored value to the unit.
  bool counts_trials = false;  ///< It is 1 for yes and 0 for no.
};

/// A value in the style of the measure of that name.
Cell measure_cell(std::string_view name, double value);

}  // namespace assay
