// The kinds of value that options and results may hold, besides numbers, text and structs.
#pragma once

#include <map>
#include <optional>
#include <vector>

namespace assay {

template <class T>
concept IsOptional = std::is_same_v<T, std::optional<typename T::value_type>>;

template <class T>
concept IsVector = std::is_same_v<T, std::vector<typename T::value_type>>;

template <class T>
concept IsMap = std::is_same_v<T, std::map<typename T::key_type, typename T::mapped_type>>;

/// An enumeration is written by name, given an overload of names_of() that returns its EnumNames.
template <class T>
concept IsNamed = std::is_enum_v<T>;

}  // namespace assay
