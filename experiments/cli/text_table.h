#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "assay/core/printable.h"
#include "experiments/studies/provenance.h"

namespace assay {

/// Columns lined up for a terminal.
class TextTable {
 public:
  /// A heading that starts with '>' has its column aligned to the right.
  explicit TextTable(std::vector<std::string> headings);

  void add_row(std::vector<std::string> cells);
  std::string format() const;

 private:
  std::vector<bool> right_aligned_;
  std::vector<std::vector<std::string>> rows_;
};

/// Breaks a paragraph into lines, each ended by a newline.
std::string wrapped(std::string_view paragraph);

/// Such as "1.25 M".
std::string format_count(double count);

/// The CPU, vector path and threads that timings were made on.
std::string describe_machine(const Provenance& provenance);

}  // namespace assay
