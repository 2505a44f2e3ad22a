#pragma once

#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>

#include "assay/core/error.h"
#include "experiments/studies/result_file.h"

namespace assay {

template <class T>
Json value_or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <class T>
std::optional<T> read_optional(const Json& field) {
  return field.is_null() ? std::nullopt : std::optional(field.get<T>());
}

/// A number that was not finite was written as null, and reads as infinite.
inline double read_number(const Json& field) {
  return read_optional<double>(field).value_or(std::numeric_limits<double>::infinity());
}

/// Refuses a stored result for which `holds` is false. `otherwise` says what is wrong with it.
inline void require_intact(bool holds, std::string_view otherwise) {
  if (!holds) refuse("the result is damaged: {}", otherwise);
}

}  // namespace assay
