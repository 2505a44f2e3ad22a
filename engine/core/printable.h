#pragma once

#include <string>
#include <string_view>

// A name from a file must not steer what shows it. ESC and U+009B start a terminal's commands, and
// U+202E makes the rest of a line, figures included, read backwards.

namespace assay {

/// Whether it is a C0 or C1 control, DEL, a line or paragraph separator, or a bidirectional
/// control.
bool is_control(char32_t character);

/// Each control character, and each byte that is not UTF-8, becomes '?'.
std::string printable(std::string_view text);

/// The same for text of several lines, which keeps its tabs and ends each line with "\n".
std::string printable_lines(std::string_view text);

/// JSON text with the controls that the standard lets stand written as \uXXXX. It parses the same.
std::string with_controls_escaped(std::string_view json);

}  // namespace assay
