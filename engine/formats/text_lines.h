#pragma once

#include <string_view>

namespace assay {

/// Throws an InputError that names the line if the text has a NUL, as UTF-16 and binary data do.
void require_utf8_text(std::string_view text);

/// Removes the first line from `text`, and returns it without its ending, which may be of any kind.
/// It also loses a byte order mark, which files that were joined end to end have on later lines.
std::string_view take_line(std::string_view& text);

/// Whether the line is Markdown's "```", which comes along with text copied from a page or a chat.
bool is_code_fence(std::string_view line);

/// The length in bytes of the space, tab or no-break space that `text` starts with, or else 0.
size_t leading_blank_bytes(std::string_view text);

/// The text without those at either end.
std::string_view trim_blanks(std::string_view text);

}  // namespace assay
