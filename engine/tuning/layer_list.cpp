#include "engine/tuning/layer_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>

#include "assay/core/error.h"
#include "assay/tuning/layer_sizes.h"
#include "engine/formats/csv_number_style.h"
#include "engine/formats/file.h"
#include "engine/formats/table_words.h"
#include "engine/formats/word_reader.h"

namespace assay {
namespace {

constexpr auto kRequiredLayerColumns = std::to_array<std::string_view>(
    {"n", "c", "h", "w", "k", "kh", "kw", "stride", "pad", "dilation", "groups"});
constexpr auto kOptionalLayerColumns =
    std::to_array<std::string_view>({"name", "d", "kd", "transposed", "pad_end", "output_pad"});
// Each also has a form for one axis, such as "stride_h".
constexpr auto kPerAxisLayerColumns =
    std::to_array<std::string_view>({"stride", "pad", "pad_end", "dilation", "output_pad"});
// With this many a row is meant as the header, and no table of another kind has them.
constexpr int kColumnsThatMakeAHeader = 7;

// What PyTorch, Keras and ONNX call the same things.
constexpr auto kLayerColumnAliases = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"batch", "n"},
     {"in_channels", "c"},
     {"out_channels", "k"},
     {"height", "h"},
     {"width", "w"},
     {"strides", "stride"},
     {"padding", "pad"},
     {"pads", "pad"},
     {"dilations", "dilation"},
     {"group", "groups"},
     {"transpose", "transposed"},
     {"output_padding", "output_pad"}});

std::string layer_column_name(std::string_view field) {
  std::string name = lower_case(field);
  std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '-'; }, '_');
  const auto alias =
      std::ranges::find(kLayerColumnAliases, name, [](const auto& pair) { return pair.first; });
  return alias == kLayerColumnAliases.end() ? name : std::string(alias->second);
}

// To pass over a column such as "stride_y" would time another layer than the one that is meant.
bool resembles_layer_column(std::string_view name) {
  return std::ranges::any_of(words_of_name(name), [](const std::string& word) {
    return word.starts_with("strid") || word.starts_with("pad") || word.starts_with("dilat") ||
           word.starts_with("transpos") || word.starts_with("deconv");
  });
}

// The column that "stride_h" overrides for one axis. Any other name is its own.
std::string_view general_layer_column(std::string_view name) {
  if (!name.ends_with("_d") && !name.ends_with("_h") && !name.ends_with("_w")) return name;
  const std::string_view general = name.substr(0, name.size() - 2);
  return std::ranges::count(kPerAxisLayerColumns, general) > 0 ? general : name;
}

bool is_required_layer_column(std::string_view name) {
  return std::ranges::count(kRequiredLayerColumns, general_layer_column(name)) > 0;
}

bool is_layer_header(const CsvRow& row) {
  return std::ranges::count_if(row.fields, is_required_layer_column, layer_column_name) >=
         kColumnsThatMakeAHeader;
}

// Where each known column is in a row.
using LayerColumns = std::map<std::string, size_t, std::less<>>;

LayerColumns find_layer_columns(const CsvRow& header, std::vector<std::string>& notes) {
  LayerColumns columns;
  for (size_t index = 0; index < header.fields.size(); ++index) {
    const std::string name = layer_column_name(header.fields[index]);
    if (is_required_layer_column(name) ||
        std::ranges::count(kOptionalLayerColumns, general_layer_column(name)) > 0) {
      if (!columns.emplace(name, index).second) refuse("two columns are named \"{}\"", name);
    } else if (resembles_layer_column(header.fields[index])) {
      refuse("the column {} is not one of {} or transposed: rename it or remove it",
             quote_excerpt(header.fields[index]), fmt::join(kPerAxisLayerColumns, ", "));
    } else if (!name.empty()) {
      notes.push_back(
          fmt::format("The column {} is not used.", quote_excerpt(header.fields[index])));
    }
  }
  for (const std::string_view name : kRequiredLayerColumns) {
    if (columns.contains(name) || columns.contains(fmt::format("{}_w", name))) continue;
    refuse("there is no column \"{}\": a layer list has name,{}", name,
           fmt::join(kRequiredLayerColumns, ","));
  }
  if (columns.contains("kd") && !columns.contains("d")) {
    refuse(R"(there is no column "d", the depth of the input that "kd" goes with)");
  }
  return columns;
}

// Sizes are whole, so "1,024" has no decimal mark. "1,000" may, and is left to CsvNumberStyle.
std::string without_thousands_mark(std::string_view field, char separator) {
  std::string text(field);
  const size_t mark = text.find(separator == ';' ? '.' : ',');
  if (mark >= 1 && mark <= 3 && mark + 4 == text.size() && !text.ends_with("000"))
    text.erase(mark, 1);
  return text;
}

class LayerRow {
 public:
  LayerRow(const CsvRow& row, const LayerColumns& columns, const CsvNumberStyle& style)
      : row_(row), columns_(columns), style_(style) {}

  std::string_view field(std::string_view column) const {
    const auto found = columns_.find(column);
    if (found == columns_.end() || found->second >= row_.fields.size()) return {};
    return row_.fields[found->second];
  }

  // The fields that hold sizes, without empty ones.
  CsvRow sizes() const {
    CsvRow sizes{row_.line, {}, row_.separator};
    for (const auto& [column, index] : columns_) {
      if (column == "name" || field(column).empty()) continue;
      sizes.fields.push_back(without_thousands_mark(field(column), row_.separator));
    }
    return sizes;
  }

  ConvolutionGeometry geometry() const {
    ConvolutionGeometry layer{size("n"), size("c"), size("k"), size("groups")};
    layer.transposed = is_transposed();
    layer.window.width = axis("w", size("w"), size("kw"));
    // An axis of length 1 under a kernel of 1 is one that the layer lacks, so nothing pads it.
    if (size("h") > 1 || size("kh") > 1) layer.window.height = axis("h", size("h"), size("kh"));
    const int64_t depth = optional_size("d").value_or(1);
    const int64_t kernel_depth = optional_size("kd").value_or(1);
    if (depth > 1 || kernel_depth > 1) layer.depth = axis("d", depth, kernel_depth);
    return with_outputs(layer);
  }

 private:
  std::optional<int64_t> optional_size(std::string_view column, int least = 1) const {
    if (field(column).empty()) return std::nullopt;
    const double value =
        style_.parse(without_thousands_mark(field(column), row_.separator)).value_or(NAN);
    if (value != std::floor(value) || value < least || value > kLargestLayerSize) {
      refuse("\"{}\" is {}, and must be a whole number from {} to {}", column,
             quote_excerpt(field(column)), least, kLargestLayerSize);
    }
    return static_cast<int64_t>(value);
  }

  int64_t size(std::string_view column, int least = 1) const {
    if (field(column).empty()) refuse("\"{}\" has no value", column);
    return *optional_size(column, least);
  }

  bool is_transposed() const {
    const std::string word = layer_column_name(field("transposed"));
    if (word == "true" || word == "yes" || style_.parse(word) == 1.0) return true;
    if (word.empty() || word == "false" || word == "no" || style_.parse(word) == 0.0) return false;
    refuse("\"transposed\" is {}, and must be 0 or 1", quote_excerpt(field("transposed")));
  }

  WindowAxis axis(std::string_view letter, int64_t input, int64_t kernel) const {
    const auto column = [&](std::string_view general) {
      const std::string own = fmt::format("{}_{}", general, letter);
      return field(own).empty() ? std::string(general) : own;
    };
    const int64_t pad = size(column("pad"), 0);
    const int64_t extra = optional_size(column("output_pad"), 0).value_or(0);
    if (extra > 0 && !is_transposed()) refuse("only a transposed layer takes \"output_pad\"");
    return {.input = input,
            .kernel = kernel,
            .stride = size(column("stride")),
            .dilation = size(column("dilation")),
            .pad_begin = pad,
            .pad_end = optional_size(column("pad_end"), 0).value_or(pad) - extra};
  }

  const CsvRow& row_;
  const LayerColumns& columns_;
  const CsvNumberStyle& style_;
};

struct LayerTable {
  CsvRow header;
  std::vector<CsvRow> rows;
};

LayerTable find_layer_table(std::string_view text) {
  LayerTable table;
  const auto visit = [&](const CsvRow& row) {
    if (table.header.fields.empty()) {
      // NumPy writes the header as a comment.
      if (is_layer_header(row)) table.header = row;
    } else if (row.is_comment || row.fields == table.header.fields) {
      return;
    } else if (table.rows.empty() && table.header.is_comment && is_layer_header(row)) {
      table.header = row;
    } else if (table.rows.size() == kMostListedLayers) {
      refuse("line {}: a list has at most {} layers", row.line, kMostListedLayers);
    } else {
      table.rows.push_back(row);
    }
  };
  for_each_csv_row(text, visit, CsvComments::Keep);
  if (table.header.fields.empty()) {
    refuse("this is not a layer list, whose header is name,{}",
           fmt::join(kRequiredLayerColumns, ","));
  }
  return table;
}

// Runs of digits.
int64_t count_numbers(std::string_view text) {
  const auto is_digit = [&](size_t at) {
    return at < text.size() && text[at] >= '0' && text[at] <= '9';
  };
  int64_t count = 0;
  for (size_t at = 0; at < text.size(); ++at) count += is_digit(at) && !is_digit(at + 1) ? 1 : 0;
  return count;
}

}  // namespace

LayerList parse_layer_list(std::string_view text) {
  const LayerTable table = find_layer_table(text);
  LayerList list{{}, {}, content_hash(text)};
  const LayerColumns columns = located_at(fmt::format("line {}", table.header.line), [&] {
    return find_layer_columns(table.header, list.notes);
  });
  CsvNumberStyle style;
  for (const CsvRow& row : table.rows) style.observe(LayerRow(row, columns, style).sizes());
  style.require_settled();

  for (const CsvRow& row : table.rows) {
    const LayerRow layer(row, columns, style);
    const std::string line = fmt::format("line {}", row.line);
    if (is_row_of_units(row, table.header)) {
      list.notes.push_back(fmt::format("Line {} is taken as a row of units.", row.line));
      continue;
    }
    if (row.fields.size() == 1 && !CsvNumberStyle::is_number(row.fields.front())) {
      if (count_numbers(row.fields.front()) >= std::ssize(kRequiredLayerColumns)) {
        refuse("{}: its sizes are not separated as the header's names are", line);
      }
      list.notes.push_back(fmt::format("Line {} has no sizes, and is taken as a note.", row.line));
      continue;
    }
    const std::string_view name = layer.field("name");
    if (&row == &table.rows.back() && !list.layers.empty() && layer_column_name(name) == "total") {
      list.notes.push_back(fmt::format("Line {} is taken as a spreadsheet's total.", row.line));
      continue;
    }
    located_at(name.empty() ? line : fmt::format("{}, layer {:?}", line, name), [&] {
      if (row.fields.size() > table.header.fields.size() &&
          CsvNumberStyle::is_number(row.fields[table.header.fields.size()])) {
        refuse("it has {} fields, and the header {}", row.fields.size(),
               table.header.fields.size());
      }
      list.layers.push_back({name.empty() ? line : std::string(name), layer.geometry(), row.line});
    });
  }
  if (list.layers.empty()) refuse("there are no layers under the header");
  return list;
}

LayerList read_layer_list(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  return located_at(path.string(), [&] { return parse_layer_list(text); });
}

bool is_layer_list(std::string_view text) {
  bool found = false;
  try {
    for_each_csv_row(
        text.substr(0, kLayerHeaderBytes),
        [&](const CsvRow& row) { found = found || is_layer_header(row); }, CsvComments::Keep);
  } catch (const InputError&) {
    return found;  // The cut may have left a quote open.
  }
  return found;
}

}  // namespace assay
