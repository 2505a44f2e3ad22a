#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "assay/tensor/tensor.h"

namespace assay {

using Ints = std::vector<int64_t>;
using Attribute = std::variant<int64_t, float, std::string, Ints, std::vector<float>, Tensor>;

/// A node's named settings. Getters throw InputError for one of another type.
struct Attributes {
  std::map<std::string, Attribute> entries{};

  template <class T>
  std::optional<T> find(const std::string& name) const {
    const auto entry = entries.find(name);
    if (entry == entries.end()) return std::nullopt;
    const T* value = std::get_if<T>(&entry->second);
    if (value == nullptr) refuse("the attribute \"{}\" has the wrong type", name);
    return *value;
  }

  template <class T>
  T require(const std::string& name) const {
    std::optional<T> value = find<T>(name);
    if (!value) refuse("the attribute \"{}\" is missing", name);
    return std::move(*value);
  }

  int64_t integer(const std::string& name, int64_t fallback) const {
    return find<int64_t>(name).value_or(fallback);
  }
  bool flag(const std::string& name, bool fallback = false) const {
    return integer(name, fallback ? 1 : 0) != 0;
  }
  float real(const std::string& name, float fallback) const {
    return find<float>(name).value_or(fallback);
  }
  std::string text(const std::string& name, const char* fallback) const {
    return find<std::string>(name).value_or(fallback);
  }
};

}  // namespace assay
