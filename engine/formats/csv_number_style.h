#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/formats/csv.h"

namespace assay {

/// How one file spells its numbers: 1,234.5 or 1.234,5. Digits may also be grouped by spaces or
/// apostrophes, or be full-width. A negative number may have Unicode's minus, or be "(5)" or "5-".
class CsvNumberStyle {
 public:
  /// Whether the field is a number in either style.
  static bool is_number(std::string_view field);

  /// Learns from a row of the table. Throws an InputError if it contradicts an earlier one.
  void observe(const CsvRow& row);

  /// Throws an InputError if a number such as 1,234 was seen and nothing settles its meaning.
  void require_settled() const;

  /// The field's value in the style observed.
  std::optional<double> parse(std::string_view field) const;

 private:
  struct Sighting {
    int64_t line = 0;
    std::string field;
  };

  std::optional<Sighting> decimal_point_;
  std::optional<Sighting> decimal_comma_;
  std::optional<Sighting> ambiguous_;
};

}  // namespace assay
