#include <cmath>

#include "assay/formats/matrix_file.h"
#include "engine/formats/table_words.h"
#include "engine/formats/word_reader.h"

namespace assay {
namespace {

enum class MarketObject { Matrix };
enum class MarketFormat { Coordinate, Array };
enum class MarketField { Real, Integer, Pattern, Complex };
enum class MarketSymmetry { General, Symmetric, Skew, Hermitian };

constexpr EnumNames<MarketObject, 1> kMarketObjects{"object", {{{MarketObject::Matrix, "matrix"}}}};
constexpr EnumNames<MarketFormat, 2> kMarketFormats{
    "format", {{{MarketFormat::Coordinate, "coordinate"}, {MarketFormat::Array, "array"}}}};
constexpr EnumNames<MarketField, 6> kMarketFields{"field",
                                                  {{{MarketField::Real, "real"},
                                                    {MarketField::Real, "double"},
                                                    {MarketField::Integer, "integer"},
                                                    {MarketField::Integer, "unsigned-integer"},
                                                    {MarketField::Pattern, "pattern"},
                                                    {MarketField::Complex, "complex"}}}};
constexpr EnumNames<MarketSymmetry, 4> kMarketSymmetries{
    "symmetry",
    {{{MarketSymmetry::General, "general"},
      {MarketSymmetry::Symmetric, "symmetric"},
      {MarketSymmetry::Skew, "skew-symmetric"},
      {MarketSymmetry::Hermitian, "hermitian"}}}};

struct MarketHeader {
  MarketFormat format = MarketFormat::Coordinate;
  MarketField field = MarketField::Real;
  MarketSymmetry symmetry = MarketSymmetry::General;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t entries = 0;

  bool is_mirrored() const { return symmetry != MarketSymmetry::General; }
  double mirror(double value) const { return symmetry == MarketSymmetry::Skew ? -value : value; }
};

bool is_market_mark(std::string_view word) {
  return is_one_of(word, {"%%matrixmarket", "%matrixmarket"});
}

MarketHeader read_market_banner(std::string_view text) {
  // The banner looks like a comment, so it has a reader of its own.
  WordReader banner(text, '\n');
  banner.next_line();
  const std::string_view mark = banner.word();
  if (!is_market_mark(mark)) {
    refuse("line 1: a Matrix Market file starts with \"%%MatrixMarket\", not {}",
           quote_excerpt(mark));
  }
  return located_at(fmt::format("line {}", banner.line()), [&] {
    kMarketObjects.parse(banner.word());
    const MarketHeader header{kMarketFormats.parse(banner.word()),
                              kMarketFields.parse(banner.word()),
                              kMarketSymmetries.parse(banner.word())};
    if (header.field == MarketField::Complex) refuse("complex matrices are not supported");
    if (header.field == MarketField::Pattern && header.format == MarketFormat::Array) {
      refuse("an array cannot be a pattern");
    }
    return header;
  });
}

void require_market_line_end(WordReader& reader) {
  const std::string_view extra = reader.word();
  if (!extra.empty()) reader.fail("expected the line to end, but found {}", quote_excerpt(extra));
}

void read_market_sizes(WordReader& reader, MarketHeader& header) {
  if (!reader.next_line()) reader.fail("the file ends before the matrix's size");
  const int64_t rows = header.rows = reader.count(reader.word(), "the number of rows");
  header.columns = reader.count(reader.word(), "the number of columns");
  reader.require_modest_side(std::max(rows, header.columns));
  if (header.is_mirrored() && rows != header.columns) {
    reader.fail("a {} matrix must be square, not {}x{}", kMarketSymmetries.name(header.symmetry),
                rows, header.columns);
  }
  int64_t words_in_entry = 1;
  if (header.format == MarketFormat::Coordinate) {
    header.entries = reader.count(reader.word(), "the number of entries");
    words_in_entry = header.field == MarketField::Pattern ? 2 : 3;
  } else if (header.is_mirrored()) {
    header.entries = rows * (header.symmetry == MarketSymmetry::Skew ? rows - 1 : rows + 1) / 2;
  } else {
    header.entries = rows * header.columns;
  }
  require_market_line_end(reader);
  // A word takes a character and a separator at least.
  if (header.entries > (reader.bytes_after_line() + 1) / (2 * words_in_entry)) {
    reader.fail("the header declares {} entries, but only {} bytes follow", header.entries,
                reader.bytes_after_line());
  }
}

void start_market_entry(WordReader& reader, const MarketHeader& header, int64_t done) {
  if (!reader.next_line()) {
    reader.fail("the file ends after {} of its {} entries", done, header.entries);
  }
}

double finish_market_entry(WordReader& reader, const MarketHeader& header) {
  const double value =
      header.field == MarketField::Pattern ? 1 : reader.real(reader.word(), "a number");
  if (header.field == MarketField::Integer && value != std::trunc(value)) {
    reader.fail("the header declares integers, but this is {}", value);
  }
  require_market_line_end(reader);
  return value;
}

SparseMatrix read_market_coordinates(WordReader& reader, const MarketHeader& header) {
  std::vector<Triplet> triplets;
  triplets.reserve(header.entries * (header.is_mirrored() ? 2 : 1));
  std::optional<bool> lower_triangle;
  for (int64_t done = 0; done < header.entries; ++done) {
    start_market_entry(reader, header, done);
    const int64_t row = reader.count(reader.word(), "a row index");
    const int64_t column = reader.count(reader.word(), "a column index");
    if (row < 1 || row > header.rows || column < 1 || column > header.columns) {
      reader.fail("the entry ({}, {}) is outside a {}x{} matrix, whose indices start at 1", row,
                  column, header.rows, header.columns);
    }
    const double value = finish_market_entry(reader, header);
    triplets.push_back({row - 1, column - 1, value});
    if (row == column && header.symmetry == MarketSymmetry::Skew && value != 0) {
      reader.fail("a skew-symmetric matrix has only zeros on its diagonal");
    }
    if (row == column || !header.is_mirrored()) continue;
    // Mirroring a file that holds both triangles would double its values.
    if (lower_triangle.value_or(row > column) != (row > column)) {
      reader.fail("a {} file holds one triangle, but this has entries in both (is it general?)",
                  kMarketSymmetries.name(header.symmetry));
    }
    lower_triangle = row > column;
    triplets.push_back({column - 1, row - 1, header.mirror(value)});
  }
  return SparseMatrix::from_triplets(header.rows, header.columns, triplets);
}

Tensor read_market_array(WordReader& reader, const MarketHeader& header) {
  Tensor matrix = Tensor::zeros(DType::Float64, {header.rows, header.columns});
  const std::span<double> elements = matrix.values<double>();
  const int64_t below_diagonal = header.symmetry == MarketSymmetry::Skew ? 1 : 0;
  for (int64_t column = 0, done = 0; done < header.entries; ++column) {
    const int64_t first_row = header.is_mirrored() ? column + below_diagonal : 0;
    for (int64_t row = first_row; row < header.rows; ++row) {
      start_market_entry(reader, header, done++);
      const double value = finish_market_entry(reader, header);
      elements[row * header.columns + column] = value;
      if (header.is_mirrored()) elements[column * header.columns + row] = header.mirror(value);
    }
  }
  return matrix;
}

}  // namespace

bool starts_as_matrix_market(std::string_view text) {
  WordReader banner(text, '\n');
  return banner.next_line() && is_market_mark(banner.word());
}

MatrixFile parse_matrix_market(std::string_view text) {
  MarketHeader header = read_market_banner(text);
  WordReader reader(text, '%');
  read_market_sizes(reader, header);
  MatrixFile file;
  if (header.format == MarketFormat::Array) {
    file.data = read_market_array(reader, header);
  } else {
    file.data = read_market_coordinates(reader, header);
  }
  if (reader.next_line()) {
    reader.fail("the file goes on after the {} entries that its header declares", header.entries);
  }
  return file;
}

}  // namespace assay
