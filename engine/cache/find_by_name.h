#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "assay/core/error.h"

namespace assay {

/// The item whose lower-case `name` is this one, in any letter case. Throws an InputError that
/// calls an item a `noun` and lists the valid names.
template <class Item>
const Item& find_by_name(std::span<const Item> items, std::string_view noun,
                         std::string_view name) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  std::string names;
  for (const Item& item : items) {
    if (std::ranges::equal(name, item.name, {}, lower, lower)) return item;
    names.append(names.empty() ? "" : ", ").append(item.name);
  }
  refuse("unknown {} \"{}\": choose from {}", noun, name, names);
}

}  // namespace assay
