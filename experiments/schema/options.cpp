#include "experiments/schema/options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "engine/formats/table_words.h"

namespace assay {
namespace {

std::string flag_of(const OptionSpec& option) {
  return option.is_positional ? option.form : "--" + option.name;
}

Words split_at_commas(const Words& lists) {
  Words words;
  for (const std::string& list : lists) {
    for (size_t start = 0, end = 0; start < list.size(); start = end + 1) {
      end = std::min(list.find(',', start), list.size());
      if (end > start) words.push_back(list.substr(start, end - start));
    }
  }
  return words;
}

// A name may hold spaces too, so a value ends only at the first space after its "=".
Words split_assignments(const std::string& text) {
  Words words;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(' ', text.find('=', start)), text.size());
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

}  // namespace

OptionSpec& OptionSpec::as(Type kind) {
  type = kind;
  if (kind == Type::Switch) form.clear();
  if (kind == Type::Integer) form = "N";
  if (kind == Type::Number) form = "X";
  if (kind == Type::Command) form = "COMMAND";
  return *this;
}

OptionSpec& OptionSpec::within(int64_t least, int64_t most) {
  return set_by([least, most, unchecked = set](const std::string& word) {
    const auto number = parse_word<int64_t>(word);
    if (number < least || number > most) refuse("give a whole number from {} to {}", least, most);
    unchecked(word);
  });
}

std::string_view bare_number(std::string_view word) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  word.remove_prefix(std::min(word.find_first_not_of(kSpaces), word.size()));
  word.remove_suffix(word.size() - (word.find_last_not_of(kSpaces) + 1));
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  return word;
}

std::pair<std::string, std::string> parse_assignment(const std::string& word) {
  const size_t equals = word.rfind('=');
  if (equals == std::string::npos) refuse("it has no \"=\"");
  return {word.substr(0, equals), word.substr(equals + 1)};
}

int64_t parse_bytes(const std::string& word) {
  const size_t digits = word.find_last_of("0123456789") + 1;
  auto bytes = parse_word<double>(digits == 0 ? word : word.substr(0, digits));
  std::string unit = lower_case(bare_number(std::string_view(word).substr(digits)));
  if (unit.ends_with('b')) unit.pop_back();
  if (!unit.empty()) {
    const size_t power = std::string_view("kmgt").find(unit.front()) + 1;
    const bool is_binary = unit.substr(1) == "i";
    if (power == 0 || (unit.size() > 1 && !is_binary))
      refuse("unknown unit: choose from B, kB, MB, GB, TB, KiB, MiB, GiB and TiB");
    bytes *= std::pow(is_binary ? 1024 : 1000, power);
  }
  if (std::isnan(bytes) || bytes < 0 || bytes >= 0x1p62) refuse("this is no size in bytes");
  return std::llround(bytes);
}

Shape parse_shape(const std::string& word) {
  Shape shape;
  for (size_t start = 0, end = 0; start <= word.size(); start = end + 1) {
    end = std::min(word.find_first_of("xX,", start), word.size());
    shape.push_back(parse_word<int64_t>(word.substr(start, end - start)));
    if (shape.back() < 0) refuse("a size cannot be negative");
  }
  return shape;
}

OptionSpec& OptionList::add(std::string name, std::string help,
                            std::function<void(const std::string&)> set,
                            std::function<Words()> get) {
  OptionSpec& option = options_.emplace_back(OptionSpec{std::move(name), std::move(help)});
  option.form = "NAME";
  option.default_words = get();
  option.default_text = fmt::to_string(fmt::join(option.default_words, ","));
  option.set = std::move(set);
  option.get = std::move(get);
  return option;
}

OptionSpec& OptionList::input(std::string name, std::filesystem::path& path, std::string form,
                              std::string help) {
  return add(std::move(name), path, std::move(help))
      .as(OptionSpec::Type::Input)
      .shown_as(std::move(form));
}

OptionSpec& OptionList::output(std::string name, std::filesystem::path& path, std::string form,
                               std::string help) {
  return input(std::move(name), path, std::move(form), std::move(help))
      .as(OptionSpec::Type::Output);
}

const OptionSpec* OptionList::find(std::string_view name) const {
  const auto option = std::ranges::find(options_, name, &OptionSpec::name);
  return option == options_.end() ? nullptr : &*option;
}

void OptionList::check(const Arguments& arguments) const {
  const auto is_given = [&](const std::string& name) {
    const auto words = arguments.find(name);
    return words != arguments.end() && !words->second.empty() &&
           (find(name)->type != OptionSpec::Type::Switch || words->second.back() != "false");
  };
  for (const auto& [name, words] : arguments) {
    if (find(name) == nullptr) refuse("there is no option --{}", name);
  }
  for (const OptionSpec& option : options_) {
    const std::string flag = flag_of(option);
    if (is_given(option.name)) {
      if (!option.needed.empty() && !is_given(option.needed))
        refuse("{} requires {}", flag, flag_of(*find(option.needed)));
      if (is_given(option.excluded))
        refuse("give either {} or {}", flag, flag_of(*find(option.excluded)));
    } else if (const Words stand_ins = split_at_commas({option.stand_in});
               option.is_required && std::ranges::none_of(stand_ins, is_given)) {
      refuse("{} is required{}{}", flag,
             option.stand_in.empty() ? ""
                                     : fmt::format(" without --{}", fmt::join(stand_ins, " or --")),
             option.choices.empty()
                 ? ""
                 : fmt::format(": choose from {}", fmt::join(option.choices, ", ")));
    }
  }
}

void OptionList::set(const Arguments& arguments) const {
  for (const OptionSpec& option : options_) {
    const auto given = arguments.find(option.name);
    if (given == arguments.end()) continue;
    const Words words =
        option.count == OptionSpec::Count::List ? split_at_commas(given->second) : given->second;
    // Most likely an unset shell variable, which must not pass for the default.
    if (std::ranges::count(given->second, "") > 0 || words.empty() != given->second.empty())
      refuse("{} is empty", flag_of(option));
    if (option.count == OptionSpec::Count::One && given->second.size() > 1) {
      refuse("{} takes one value, and has {}", flag_of(option), given->second.size());
    }
    for (const std::string& word : words) {
      try {
        option.set(word);
      } catch (const InputError& error) {
        const bool has_parts = option.form.find('=') != std::string::npos;
        refuse("--{} {}: {}{}", option.name, word, error.what(),
               has_parts ? fmt::format(" (write it as {})", option.form) : "");
      }
    }
  }
}

std::map<std::string, std::string> OptionList::record(const OptionList& defaults) const {
  std::map<std::string, std::string> record;
  for (const OptionSpec& option : options_) {
    if (option.is_recorded == false || (option.is_path() && !option.is_recorded)) continue;
    if (!option.needed.empty() && find(option.needed)->get().empty()) continue;
    Words words = option.get();
    if (!option.is_recorded) {
      const Words& usual = defaults.find(option.name)->default_words;
      std::erase_if(words, [&](const auto& word) { return std::ranges::count(usual, word) > 0; });
    }
    if (words.empty()) continue;
    record[option.name] =
        fmt::to_string(fmt::join(words, option.count == OptionSpec::Count::Repeated ? " " : ","));
  }
  return record;
}

Arguments OptionList::recall(const std::map<std::string, std::string>& record) const {
  Arguments arguments;
  for (const auto& [name, text] : record) {
    const OptionSpec* option = find(name);
    if (option == nullptr || text.empty()) continue;
    arguments[name] =
        option->count == OptionSpec::Count::Repeated ? split_assignments(text) : Words{text};
  }
  return arguments;
}

}  // namespace assay
