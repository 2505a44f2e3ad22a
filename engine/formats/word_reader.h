#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "assay/core/error.h"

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

/// The value of text that is wholly a number, in any locale. NaN, infinities, a leading "+" and
/// Fortran's "1D3" are numbers. One too large for a double is not; one too small is 0.
std::optional<double> parse_real(std::string_view text);

/// The text with ASCII in place of the typographic minus, and of the full-width digits and signs
/// that East Asian keyboards type.
std::string with_ascii_signs(std::string_view text);

/// Refuses a side of a sparse matrix that is out of all proportion to its file, because memory is
/// needed even for rows and columns that are empty.
void require_modest_side(int64_t side, int64_t file_bytes);

/// A file's text in quotes for a message: cut short, and with only printable ASCII.
std::string quote_excerpt(std::string_view text);

/// Walks through text a line at a time, and through each line a word at a time. Its functions
/// throw InputErrors that name the line.
class WordReader {
 public:
  /// The text may have a UTF-8 byte order mark and any line endings. A comment runs from
  /// `comment_mark` to the end of its line.
  WordReader(std::string_view text, char comment_mark);

  /// Moves to the next line that has a word. False at the end of the text.
  bool next_line();
  /// From 1.
  int64_t line() const { return line_number_; }
  int64_t bytes_after_line() const { return std::ssize(rest_); }

  /// The line's next word, or nothing at its end.
  std::string_view word();

  /// `what` names the expected thing in a message, such as "a row index".
  double real(std::string_view word, std::string_view what) const;
  /// A whole number from 0 up.
  int64_t count(std::string_view word, std::string_view what) const;

  /// As the function above, for this text.
  void require_modest_side(int64_t side) const;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    refuse("line {}: {}", line_number_, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  [[noreturn]] void fail_expecting(std::string_view what, std::string_view word) const;

  std::string_view rest_;
  std::string_view line_;
  int64_t line_number_ = 0;
  int64_t text_bytes_;
  char comment_mark_;
};

}  // namespace assay
