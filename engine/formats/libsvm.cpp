#include <algorithm>
#include <cmath>

#include "assay/formats/matrix_file.h"
#include "engine/formats/word_reader.h"

namespace assay {
namespace {

// The rest of a line, in order of index.
void read_libsvm_features(WordReader& reader, int64_t row, std::vector<Triplet>& triplets) {
  const auto first = std::ssize(triplets);
  for (std::string_view word = reader.word(); !word.empty(); word = reader.word()) {
    if (word.starts_with("qid:")) continue;
    const size_t colon = word.find(':');
    if (colon == std::string_view::npos) {
      reader.fail("expected index:value, but found {}", quote_excerpt(word));
    }
    const int64_t index = reader.count(word.substr(0, colon), "a feature's index");
    reader.require_modest_side(index);
    triplets.push_back({row, index, reader.real(word.substr(colon + 1), "a feature's value")});
  }
  const std::span features = std::span(triplets).subspan(first);
  std::ranges::sort(features, {}, &Triplet::column);
  const auto repeated = std::ranges::adjacent_find(features, {}, &Triplet::column);
  if (repeated != features.end()) reader.fail("feature {} appears twice", repeated->column);
}

}  // namespace

bool starts_as_libsvm(std::string_view text) {
  WordReader reader(text, '#');
  while (reader.next_line() && parse_real(reader.word())) {
    const std::string_view word = reader.word();
    if (word.empty()) continue;
    const size_t colon = word.find(':');
    return word.starts_with("qid:") ||
           (colon != std::string_view::npos && parse_real(word.substr(0, colon)) &&
            parse_real(word.substr(colon + 1)));
  }
  return false;
}

MatrixFile parse_libsvm(std::string_view text) {
  MatrixFile file;
  std::vector<Triplet> triplets;
  WordReader reader(text, '#');
  while (reader.next_line()) {
    const double label = reader.real(reader.word(), "a label");
    if (!std::isfinite(label)) reader.fail("the label is {}", label);
    read_libsvm_features(reader, std::ssize(file.labels), triplets);
    file.labels.push_back(label);
  }
  if (file.labels.empty()) refuse("the file holds no samples");

  int64_t first_index = 1;
  int64_t last_index = 0;
  for (const Triplet& entry : triplets) {
    first_index = std::min(first_index, entry.column);
    last_index = std::max(last_index, entry.column);
  }
  if (first_index == 0) file.notes.emplace_back("Feature indices are taken to start at 0.");
  for (Triplet& entry : triplets) entry.column -= first_index;
  file.data =
      SparseMatrix::from_triplets(std::ssize(file.labels), last_index - first_index + 1, triplets);
  return file;
}

}  // namespace assay
