// A study's options are described once, by a function that binds each to its place in a struct:
//
//   void fields(OptionList& list, ToyOptions& options) {
//     list.input("table", options.table, "TABLE.csv", "The numbers to add up").positional();
//     list.add("scale", options.scale, "Multiply the sum by this");
//   }
//
// Flags, experiment keys, Python's keywords, the window's forms, a result's record of its options
// and the manual's tables all come from that list.
#pragma once

#include <fmt/format.h>

#include <charconv>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/core/enum_names.h"
#include "assay/tensor/layout.h"
#include "experiments/schema/type_traits.h"

namespace assay {

/// Values as a user writes them, such as "0.02" or "conv*=fp32". A switch takes "true" or "false".
using Words = std::vector<std::string>;

/// What a front end was given, by option name.
using Arguments = std::map<std::string, Words>;

struct OptionSpec {
  enum class Type {
    Switch,
    Integer,
    Number,
    Text,
    Command,  ///< Text for a shell. One that a saved result holds is shown, and never run.
    Input,    ///< A file or folder to read.
    Output,   ///< A file to write.
    Updated,  ///< A file to read and add to.
    Folder,   ///< A folder to make, or to add to.
  };
  enum class Count {
    One,
    List,      ///< Commas separate the values, and it may be repeated.
    Repeated,  ///< It may be repeated. Its values hold users' names, and so perhaps commas.
  };

  std::string name;  ///< The flag without its dashes, as in "max-loss".
  std::string help;
  Type type = Type::Text;
  Count count = Count::One;
  std::string form{};          ///< Stands for the value in --help, as in "MODEL.onnx" or "SECONDS".
  Words choices{};             ///< If it takes only some names.
  Words default_words{};       ///< Empty if it has no value unless it is given one.
  std::string default_text{};  ///< For people. It may be a phrase, as "all cores" is.
  bool is_positional = false;
  bool is_required = false;
  bool is_hidden = false;  ///< Assay's programs use it among themselves.
  std::string needed{};    ///< An option without which it means nothing.
  std::string excluded{};  ///< One that it cannot go with.
  std::string stand_in{};  ///< Any of these, between commas, makes it no longer required.
  /// Whether a result records it. If empty, a result does so unless it has its default.
  std::optional<bool> is_recorded{};

  // These reach into the struct that the list was made for.
  std::function<void(const std::string&)> set{};  ///< For each word in turn. Throws InputError.
  std::function<Words()> get{};

  bool is_path() const { return type >= Type::Input; }

  // Each of these returns the option, so that one line describes it.
  OptionSpec& as(Type kind);
  OptionSpec& shown_as(std::string text) { return with(form, std::move(text)); }
  OptionSpec& by_default(std::string text) { return with(default_text, std::move(text)); }
  OptionSpec& one_of(Words names) { return with(choices, std::move(names)); }
  OptionSpec& listed() { return with(count, Count::List); }
  OptionSpec& repeated() { return with(count, Count::Repeated); }
  OptionSpec& positional() { return with(is_positional, true).required(); }
  OptionSpec& required() { return with(is_required, true).by_default({}); }
  OptionSpec& required(std::string unless) { return with(stand_in, std::move(unless)).required(); }
  OptionSpec& hidden() { return with(is_hidden, true); }
  OptionSpec& needs(std::string other) { return with(needed, std::move(other)); }
  OptionSpec& excludes(std::string other) { return with(excluded, std::move(other)); }
  OptionSpec& recorded(bool always = true) { return with(is_recorded, always); }
  /// For a value that is written as its type is, but has another spelling too, or fewer.
  OptionSpec& set_by(decltype(set) reader) { return with(set, std::move(reader)); }
  /// A default outside the range stands for "not given".
  OptionSpec& within(int64_t least, int64_t most);

 private:
  template <class Member, class Value>
  OptionSpec& with(Member& member, Value&& value) {
    member = std::forward<Value>(value);
    return *this;
  }
};

/// The names of what a list holds, such as the policies.
template <class Items, class Name>
Words names_in(const Items& items, Name name) {
  Words names;
  names.reserve(std::size(items));
  for (const auto& item : items) names.emplace_back(std::invoke(name, item));
  return names;
}

template <class T, size_t Count>
Words names_in(const EnumNames<T, Count>& names) {
  return names_in(names.entries, &std::pair<T, std::string_view>::second);
}

/// Without the spaces around it and any "+" in front.
std::string_view bare_number(std::string_view word);

/// Reads "NAME=VALUE". The name may hold a "=" too.
std::pair<std::string, std::string> parse_assignment(const std::string& word);

/// Reads a size such as "1500", "40MB" or "64MiB".
int64_t parse_bytes(const std::string& word);

/// Reads "1x3x224x224".
Shape parse_shape(const std::string& word);

/// Throws InputError. Numbers are decimal, whatever zeros they start with.
template <class T>
T parse_word(const std::string& word) {
  if constexpr (std::is_same_v<T, bool>) {
    if (word != "true" && word != "false") refuse("write true or false");
    return word == "true";
  } else if constexpr (std::is_arithmetic_v<T>) {
    const std::string_view text = bare_number(word);
    T number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc() && end == text.data() + text.size()) return number;
    if (std::is_floating_point_v<T>) refuse("\"{}\" is not a number", word);
    if (std::is_signed_v<T> && error != std::errc::result_out_of_range) {
      refuse("\"{}\" is not a whole number", word);
    }
    refuse("give a whole number from {} to {}", +std::numeric_limits<T>::min(),
           +std::numeric_limits<T>::max());
  } else if constexpr (IsNamed<T>) {
    return names_of(T()).parse(word);
  } else if constexpr (std::is_same_v<T, Shape>) {
    return parse_shape(word);
  } else {
    return word;
  }
}

/// The reverse.
template <class T>
std::string format_word(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return fmt::to_string(value);
  } else if constexpr (IsNamed<T>) {
    return std::string(names_of(value).name(value));
  } else if constexpr (std::is_same_v<T, Shape>) {
    return format_shape(value);
  } else {
    return value;
  }
}

/// Options, bound to a struct that must outlive the list. They are set in the order of the list, so
/// a preset goes before what may override it.
class OptionList {
 public:
  /// A bool is a switch, a vector a list, and a map takes NAME=VALUE. An enumeration needs a
  /// names_of().
  template <class T>
  OptionSpec& add(std::string name, T& value, std::string help) {
    OptionSpec& option = add(
        std::move(name), std::move(help), [&value](const std::string& word) { put(word, value); },
        [&value] { return words_of(value); });
    classify<T>(option);
    return option;
  }

  /// For a value that has a spelling of its own, or several places in the struct.
  OptionSpec& add(std::string name, std::string help, std::function<void(const std::string&)> set,
                  std::function<Words()> get);

  OptionSpec& input(std::string name, std::filesystem::path& path, std::string form,
                    std::string help);
  OptionSpec& output(std::string name, std::filesystem::path& path, std::string form,
                     std::string help);

  const std::deque<OptionSpec>& options() const { return options_; }

  /// Null if there is none.
  const OptionSpec* find(std::string_view name) const;

  /// Throws an InputError that names the flag, for one that is unknown, missing or out of place.
  void check(const Arguments& arguments) const;

  /// Sets the options that `arguments` has, and ignores its others. Throws as check() does for a
  /// value that is wrong, empty or given twice.
  void set(const Arguments& arguments) const;

  /// What a result stores of the struct's values, given a list that was made for its defaults.
  /// Files are left out, since inputs have a record of their own.
  std::map<std::string, std::string> record(const OptionList& defaults) const;

  /// The reverse. Names that the list lacks are left out.
  Arguments recall(const std::map<std::string, std::string>& record) const;

  template <class T>
  static Words words_of(const T& value) {
    Words words;
    if constexpr (IsOptional<T>) {
      if (value) words = words_of(*value);
    } else if constexpr (IsMap<T>) {
      for (const auto& [key, item] : value)
        words.push_back(format_word(key) + '=' + format_word(item));
    } else if constexpr (IsVector<T>) {
      for (const auto& item : value) words.push_back(format_word(item));
    } else if constexpr (std::is_same_v<T, bool>) {
      if (value) words.emplace_back("true");
    } else if (std::string word = format_word(value); !word.empty()) {
      words.push_back(std::move(word));
    }
    return words;
  }

 private:
  template <class T>
  static void put(const std::string& word, T& value) {
    if constexpr (IsOptional<T>) {
      put(word, value.emplace());
    } else if constexpr (IsMap<T>) {
      const auto [key, item] = parse_assignment(word);
      value[parse_word<typename T::key_type>(key)] = parse_word<typename T::mapped_type>(item);
    } else if constexpr (IsVector<T>) {
      value.push_back(parse_word<typename T::value_type>(word));
    } else {
      value = parse_word<T>(word);
    }
  }

  template <class T>
  static void classify(OptionSpec& option) {
    if constexpr (IsOptional<T>) {
      classify<typename T::value_type>(option);
    } else if constexpr (IsMap<T>) {
      option.count =
          IsNamed<typename T::key_type> ? OptionSpec::Count::List : OptionSpec::Count::Repeated;
      option.form = "NAME=VALUE";
    } else if constexpr (IsVector<T>) {
      classify<typename T::value_type>(option);
      option.listed().shown_as("LIST");
    } else if constexpr (std::is_same_v<T, bool>) {
      option.as(OptionSpec::Type::Switch);
    } else if constexpr (std::is_arithmetic_v<T>) {
      option.as(std::is_integral_v<T> ? OptionSpec::Type::Integer : OptionSpec::Type::Number);
    } else if constexpr (IsNamed<T>) {
      option.one_of(names_in(names_of(T())));
    }
  }

  std::deque<OptionSpec> options_;  // A deque, so that add() leaves earlier references valid.
};

}  // namespace assay
