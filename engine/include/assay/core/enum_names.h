#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "assay/core/error.h"

namespace assay {

/// The item whose lower-case `field` is this name, in any letter case. Throws an InputError that
/// calls an item a `noun` and lists the valid names.
template <class Item, class Name = decltype(Item::name)>
const Item& find_by_name(std::span<const Item> items, std::string_view noun, std::string_view name,
                         Name Item::* field = &Item::name) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  std::string names;
  for (const Item& item : items) {
    if (std::ranges::equal(name, item.*field, {}, lower, lower)) return item;
    names.append(names.empty() ? "" : ", ").append(item.*field);
  }
  refuse("unknown {} \"{}\": choose from {}", noun, name, names);
}

/// The names by which users and stored files know an enumeration's values.
template <class Enum, size_t Count>
struct EnumNames {
  std::string_view noun;  ///< What one value is called in an error message.
  std::array<std::pair<Enum, std::string_view>, Count> entries;

  constexpr std::string_view name(Enum value) const {
    for (const auto& entry : entries) {
      if (entry.first == value) return entry.second;
    }
    return {};
  }

  /// Ignores letter case. Throws an InputError that lists the valid names.
  Enum parse(std::string_view text) const {
    using Entry = std::pair<Enum, std::string_view>;
    return find_by_name<Entry>(entries, noun, text, &Entry::second).first;
  }

  std::string list() const {
    std::string names;
    for (const auto& entry : entries) names.append(names.empty() ? "" : ", ").append(entry.second);
    return names;
  }
};

}  // namespace assay
