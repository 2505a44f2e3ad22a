// A result is described once, by a function that names each of its fields:
//
//   void fields(Fields& f, ToyResult& result) {
//     header_fields(f, "toy", result.provenance);
//     f.add("sum", result.sum, "Of the table's numbers");
//   }
//
// That one function writes the JSON, reads it back, and lists the fields for the manual.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>
#include <typeindex>
#include <utility>

#include "assay/core/enum_names.h"
#include "assay/formats/npz.h"
#include "experiments/schema/type_traits.h"

namespace assay {

using Json = nlohmann::ordered_json;

/// A result as it is on disk: FILE.json, and what is too large for that in FILE.npz.
struct StoredResult {
  Json json{};
  NamedTensors arrays{};
  std::string arrays_problem{};  ///< Why they could not be loaded, if so.
};

struct FieldDescription {
  std::string path;  ///< Such as "nodes[].scheme".
  std::string type;  ///< Such as "list of numbers".
  std::string help;
};

/// These may be combined with "|".
enum FieldTraits : unsigned {
  Required = 0,
  MayBeMissing = 1,                   ///< Older results lack it, and then it keeps its default.
  LeftOutIfEmpty = 2 | MayBeMissing,  ///< Not written if it is null, false, 0 or empty.
  NullIsInfinite = 4,                 ///< JSON has no infinity, so one is written as null.
  NullIsUndefined = 8,                ///< Likewise for NaN.
};

/// Refuses a stored result for which `holds` is false. `otherwise` says what is wrong with it.
void require_intact(bool holds, std::string_view otherwise);

/// A place in a result's JSON, which is being written, read or described. While it is written, a
/// fields() function must change nothing.
class Fields {
 public:
  enum class Mode { Write, Read, Describe };

  /// What a whole pass shares.
  struct Pass {
    Mode mode;
    StoredResult& stored;
    std::vector<FieldDescription> described{};
    std::map<std::type_index, std::string> first_paths{};  ///< So that a struct is listed once.
  };

  explicit Fields(Pass& pass) : pass_(pass), json_(&pass.stored.json) {}

  bool writing() const { return pass_.mode == Mode::Write; }
  bool reading() const { return pass_.mode == Mode::Read; }
  bool describing() const { return pass_.mode == Mode::Describe; }
  StoredResult& stored() const { return pass_.stored; }

  /// Whether the object that is being read has this field.
  bool has(std::string_view name) const;

  /// Numbers, text, paths, named enumerations, Json, and structs that have a fields(); and
  /// optionals, vectors, arrays and maps of any of these.
  template <class T>
  void add(std::string_view name, T& value, std::string_view help, unsigned traits = Required) {
    add(name, value, help, traits, OwnFields());
  }

  /// The same, with `each(f, item)` in place of the innermost struct's fields().
  template <class T, class Each>
  void add(std::string_view name, T& value, std::string_view help, unsigned traits,
           const Each& each) {
    std::optional<Fields> member = open(name, help, traits, &type_name<T>);
    if (!member) return;
    member->visit(value, each);
    close(name, traits);
  }

  /// For scripts: `get()` is worked out from other fields, and is never read.
  template <class Get>
  void derived(std::string_view name, const Get& get, std::string_view help,
               unsigned traits = Required) {
    if (reading()) return;
    auto value = writing() ? get() : decltype(get())();
    add(name, value, help, traits);
  }

  /// A value that is stored in another form: `get()` makes that, and `set(form)` takes it back.
  template <class Get, class Set>
  void converted(std::string_view name, const Get& get, const Set& set, std::string_view help,
                 unsigned traits = Required) {
    auto value = writing() ? get() : decltype(get())();
    add(name, value, help, traits);
    if (reading()) located_at("the result is damaged", [&] { set(std::move(value)); });
  }

  /// An object whose fields are those that `list(f)` names.
  void group(std::string_view name, std::string_view help, const std::function<void(Fields&)>& list,
             unsigned traits = Required);

  /// When reading, refuses the result unless `holds()`.
  template <class Holds>
  void require(const Holds& holds, std::string_view otherwise) const {
    if (reading()) require_intact(holds(), otherwise);
  }

 private:
  struct OwnFields {
    template <class T>
    void operator()(Fields& f, T& value) const {
      fields(f, value);
    }
  };

  template <class T>
  static constexpr bool kIsText = std::is_convertible_v<T, std::string> || IsNamed<T>;

  template <class T>
  static std::string type_name() {
    constexpr bool kIsJson = std::is_same_v<T, Json>;  // It passes for text, and for a list.
    if constexpr (IsOptional<T>) {
      return type_name<typename T::value_type>() + " or null";
    } else if constexpr (std::is_arithmetic_v<T>) {
      return std::is_same_v<T, bool> ? "bool" : std::is_integral_v<T> ? "int" : "float";
    } else if constexpr (kIsText<T> && !kIsJson) {
      return "text";
    } else if constexpr (IsMap<T>) {
      return type_name<typename T::mapped_type>() + " by name";
    } else if constexpr (std::ranges::range<T> && !kIsJson) {
      return "list of " + type_name<typename T::value_type>();
    } else {
      return "object";
    }
  }

  template <class T, class Each>
  void visit(T& value, const Each& each) {
    if constexpr (std::is_same_v<T, Json>) {
      exchange(value);
    } else if constexpr (IsOptional<T>) {
      if (reading() ? json_->is_null() : writing() && !value) return;
      visit(value ? *value : value.emplace(), each);
    } else if constexpr (std::is_arithmetic_v<T> || kIsText<T>) {
      visit_scalar(value);
    } else if constexpr (IsMap<T>) {
      visit_map(value, each);
    } else if constexpr (std::ranges::range<T>) {
      const size_t count = open_list(value.size());
      if constexpr (IsVector<T>) {
        if (!writing()) value.resize(count);
      }
      if (reading() && count != value.size()) fail("has the wrong length");
      for (size_t i = 0; i < value.size(); ++i) element(i).visit(value[i], each);
    } else if (open_object(typeid(std::pair<T, const Each*>))) {
      each(*this, value);
    }
  }

  template <class T>
  void visit_scalar(T& value) {
    if constexpr (IsNamed<T>) {
      std::string name(names_of(value).name(value));
      exchange(name);
      if (reading()) value = names_of(value).parse(name);
    } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, uint64_t>) {
      exchange(value);
    } else {
      using Number = std::conditional_t<std::is_integral_v<T>, int64_t, double>;
      std::conditional_t<kIsText<T>, std::string, Number> wide = value;
      exchange(wide);
      if (!reading()) return;
      if constexpr (std::is_integral_v<T>) {
        if (!std::in_range<T>(wide)) fail("is out of range");
      }
      value = static_cast<T>(std::move(wide));
    }
  }

  template <class T, class Each>
  void visit_map(T& map, const Each& each) {
    const std::vector<std::string> keys = open_map();
    if (writing()) {
      for (auto& [key, item] : map) entry(key).visit(item, each);
    }
    for (const std::string& key : keys) entry(key).visit(map[key], each);
  }

  Fields(const Fields& parent, Json* json, std::string step);

  // Empty for a field that is missing and may be.
  std::optional<Fields> open(std::string_view name, std::string_view help, unsigned traits,
                             std::string (*type)());
  void close(std::string_view name, unsigned traits);
  bool open_object(std::type_index type);  // False if it has been described already.
  size_t open_list(size_t written);        // Returns how many elements to visit.
  std::vector<std::string> open_map();     // Returns the keys to read or describe.
  Fields element(size_t index);
  Fields entry(const std::string& key);
  void exchange(bool& value);
  void exchange(int64_t& value);
  void exchange(uint64_t& value);
  void exchange(double& value);
  void exchange(std::string& value);
  void exchange(Json& value);
  std::string path() const;
  [[noreturn]] void fail(std::string_view fault) const;

  Pass& pass_;
  Json* json_;
  const Fields* parent_ = nullptr;
  std::string step_;  // From the parent, as ".name" or "[]".
  unsigned traits_ = Required;
};

// One function serves all three passes, so it cannot take a const. A pass that writes changes
// nothing in the value, and one that reads changes nothing in the JSON.

template <class T>
StoredResult store(const T& value) {
  StoredResult stored;
  Fields::Pass pass{Fields::Mode::Write, stored};
  Fields f(pass);
  fields(f, const_cast<T&>(value));
  return stored;
}

template <class T>
Json to_json(const T& value) {
  return store(value).json;
}

/// Throws InputError for a result that is damaged, or is another study's.
template <class T>
T restore(const StoredResult& stored) {
  Fields::Pass pass{Fields::Mode::Read, const_cast<StoredResult&>(stored)};
  Fields f(pass);
  T value{};
  fields(f, value);
  return value;
}

template <class T>
T from_json(Json json) {
  return restore<T>({std::move(json)});
}

template <class T>
std::vector<FieldDescription> describe_fields() {
  StoredResult nothing;
  Fields::Pass pass{Fields::Mode::Describe, nothing};
  Fields f(pass);
  T value{};
  fields(f, value);
  return std::move(pass.described);
}

}  // namespace assay
