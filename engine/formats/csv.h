#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

struct CsvRow {
  int64_t line = 0;  ///< Where the row starts, from 1.
  /// Unquoted and trimmed. Empty fields at the end are dropped, except on a line that is
  /// only "", which is how a table of one column marks a missing value.
  std::vector<std::string> fields;
  char separator = ',';     ///< The file's. With any other, a comma may be a decimal mark.
  bool is_comment = false;  ///< The fields are then those of the text after the "#".
};

enum class CsvComments { Skip, Keep };

/// Visits each row that is not empty. The text may have a UTF-8 byte order mark, any line endings,
/// and lines of comment that start with "#". Its separator is a comma, a semicolon, a tab or,
/// between plain numbers, spaces: whichever an opening "sep=" line names, or else most of its
/// first rows use.
///
/// Throws an InputError for an unclosed quote, UTF-16 or binary data. Use located_at() to add the
/// file's name. The row is valid only during the call.
void for_each_csv_row(std::string_view text, const std::function<void(const CsvRow&)>& visit,
                      CsvComments comments = CsvComments::Skip);

/// All the rows at once, for small files.
std::vector<CsvRow> parse_csv(std::string_view text);

/// The value of a field that is wholly a finite number, such as "512", "+0.5" or "1e3", in any
/// locale.
std::optional<double> parse_csv_number(std::string_view field);

/// The text as one field, in quotes if it needs them to be read back.
std::string quote_csv_field(std::string_view text);

}  // namespace assay
