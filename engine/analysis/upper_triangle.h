#pragma once

#include <vector>

namespace assay {

/// A symmetric matrix's upper triangle, in compressed rows. In each row the columns ascend, and the
/// first is the diagonal's.
struct UpperTriangle {
  std::vector<int> row_starts{0};
  std::vector<int> columns;
  std::vector<double> values;

  int side() const { return static_cast<int>(row_starts.size()) - 1; }

  void append(int column, double value) {
    columns.push_back(column);
    values.push_back(value);
  }
  void end_row() { row_starts.push_back(static_cast<int>(columns.size())); }
};

}  // namespace assay
