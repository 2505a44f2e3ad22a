#include "experiments/studies/optimize/table_targets.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <set>

#include "assay/optimize/problem.h"
#include "engine/formats/table_words.h"
#include "engine/formats/word_reader.h"

namespace assay {
namespace {

// One spelling for what reads the same: "Yes" and "yes", or an accent stored in either of two ways.
std::string category_of(const std::string& field) {
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(field.c_str())), std::free);
  return folded ? reinterpret_cast<const char*>(folded.get()) : field;
}

class TableSplitter {
 public:
  TableSplitter(MatrixFile& table, const OptimizeOptions& options)
      : table_(table),
        columns_(table.columns),
        options_(options),
        numbers_(std::get<Tensor>(table.data)) {}

  void split() {
    for (const std::string& name : options_.ignore) unused_.insert(find("--ignore", name));
    const std::optional<size_t> target =
        options_.target.empty() ? evident_target() : find("--target", options_.target);
    if (target) {
      std::erase(table_.notes, columns_[*target].note);
      table_.notes.push_back(options_.rhs.empty()
                                 ? fmt::format("The targets are {}.", title(*target))
                                 : fmt::format("--rhs takes the place of {}.", title(*target)));
      if (options_.rhs.empty()) table_.labels = labels_in(*target);
      unused_.insert(*target);
    }
    std::vector<int64_t> kept;
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (unused_.contains(i)) continue;
      if (columns_[i].place) kept.push_back(*columns_[i].place);
      require_no_categories(i, target || !options_.rhs.empty());
    }
    if (std::ssize(kept) < numbers_.shape()[1]) table_.data = with_only(kept);
  }

 private:
  std::string title(size_t column) const { return describe_column(column, columns_[column].name); }

  // How a flag would name it.
  std::string handle(size_t column) const {
    const std::string& name = columns_[column].name;
    const bool is_plain =
        std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    return is_plain && !name.empty() ? name : std::to_string(column + 1);
  }

  // By name, or else by number.
  size_t find(std::string_view flag, const std::string& wanted) const {
    std::vector<std::string> handles;
    std::vector<size_t> found;
    for (size_t i = 0; i < columns_.size(); ++i) {
      handles.push_back(handle(i));
      if (!wanted.empty() && lower_case(columns_[i].name) == lower_case(wanted)) found.push_back(i);
    }
    if (found.size() > 1)
      refuse("{} {}: two columns have that name, so give its number", flag, wanted);
    if (!found.empty()) return found.front();
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (wanted == std::to_string(i + 1)) return i;
    }
    constexpr size_t kMostColumnsListed = 30;
    handles.resize(std::min(handles.size(), kMostColumnsListed));
    refuse("{} {}: the table has no such column. Give a number from 1 to {}, or a name such as {}",
           flag, wanted, columns_.size(), fmt::join(handles, ", "));
  }

  std::vector<double> numbers_in(size_t column) const {
    return numbers_.slice(1, *columns_[column].place, 1).to_vector<double>();
  }

  std::set<std::string> kinds_in(size_t column) const {
    std::set<std::string> kinds;
    for (const std::string& field : columns_[column].text) kinds.insert(category_of(field));
    return kinds;
  }

  bool has_two_values(size_t column) const {
    if (!columns_[column].place)
      return !columns_[column].is_annotation && kinds_in(column).size() == 2;
    const std::vector<double> values = numbers_in(column);
    return !as_classes(values).empty();
  }

  std::optional<size_t> evident_target() const {
    std::vector<size_t> named;
    std::vector<size_t> binary;
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (unused_.contains(i)) continue;
      // Beside other targets, or before "z", it is a coordinate.
      const bool is_coordinate =
          is_one_of(columns_[i].name, {"y"}) &&
          (!options_.rhs.empty() || std::ranges::any_of(columns_, [](const TableColumn& other) {
            return is_one_of(other.name, {"z"});
          }));
      if (names_target(columns_[i].name) && !is_coordinate) named.push_back(i);
      if (classifies(options_.objective) && has_two_values(i)) binary.push_back(i);
    }
    if (named.size() > 1)
      std::erase_if(named, [&](size_t i) { return is_one_of(columns_[i].name, {"y"}); });
    if (named.size() > 1) {
      refuse("either {} or {} may hold the targets: name one with --target", title(named[0]),
             title(named[1]));
    }
    if (!named.empty()) return named.front();
    const bool is_evident =
        options_.rhs.empty() && binary.size() == 1 && !columns_[binary.front()].place;
    return is_evident ? std::optional(binary.front()) : std::nullopt;
  }

  std::vector<double> labels_in(size_t column) {
    if (columns_[column].place) return numbers_in(column);
    const std::vector<std::string>& text = columns_[column].text;
    if (const auto gap = std::ranges::find(text, ""); gap != text.end()) {
      refuse("row {} of the table has no value in {}", gap - text.begin() + 1, title(column));
    }
    std::vector<double> labels(text.size());
    // One that is named like an index, such as "class_id", comes as text though it holds numbers.
    if (std::ranges::all_of(
            text, [](const std::string& field) { return parse_real(field).has_value(); })) {
      std::ranges::transform(text, labels.begin(),
                             [](const std::string& field) { return *parse_real(field); });
      return labels;
    }
    const std::set<std::string> kinds = kinds_in(column);
    if (kinds.size() != 2) {
      refuse("{} holds {} kinds of text, from {} to {}, but targets are numbers or two classes",
             title(column), kinds.size(), quote_excerpt(*kinds.begin()),
             quote_excerpt(*kinds.rbegin()));
    }
    table_.notes.push_back(fmt::format("The labels {} and {} are taken as -1 and +1.",
                                       quote_excerpt(*kinds.begin()),
                                       quote_excerpt(*kinds.rbegin())));
    std::ranges::transform(text, labels.begin(), [&](const std::string& field) {
      return category_of(field) == *kinds.begin() ? -1 : 1;
    });
    return labels;
  }

  // Text that is the same in every row, or differs in every row as names do, has nothing to fit.
  void require_no_categories(size_t column, bool has_targets) const {
    const size_t kinds = kinds_in(column).size();
    if (columns_[column].is_annotation || kinds < 2 || kinds == columns_[column].text.size())
      return;
    refuse("{} holds {} kinds of text, such as {}, and only numbers can be fitted. {} --ignore {}",
           title(column), kinds, quote_excerpt(*kinds_in(column).rbegin()),
           has_targets ? "Encode it as numbers, or leave it out with"
                       : fmt::format("Make it the labels with --target {}, or leave it out with",
                                     handle(column)),
           handle(column));
  }

  Tensor with_only(const std::vector<int64_t>& places) const {
    if (places.empty()) refuse("no column of numbers is left to fit the targets with");
    const Tensor data = Tensor::zeros(DType::Float64, {numbers_.shape()[0], std::ssize(places)});
    for (int64_t i = 0; i < std::ssize(places); ++i) {
      data.slice(1, i, 1).assign(numbers_.slice(1, places[i], 1));
    }
    return data;
  }

  MatrixFile& table_;
  const std::vector<TableColumn>& columns_;
  const OptimizeOptions& options_;
  Tensor numbers_;
  std::set<size_t> unused_;
};

}  // namespace

void split_table(MatrixFile& table, const OptimizeOptions& options) {
  TableSplitter(table, options).split();
}

}  // namespace assay
