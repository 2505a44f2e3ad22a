#include <fmt/ranges.h>
#include <algorithm>

#include "experiments/cli/command.h"
#include "experiments/studies/study.h"

namespace assay {
namespace {

constexpr std::string_view kReferenceIntroduction = R"(# Reference

<!-- `assay --reference` writes this page from the source. Edit the source, not the page. -->

An option has one name everywhere. The flag `--max-loss` is the key `max-loss` or `max_loss` in an
[experiment file](experiments.md), and the keyword `max_loss` in [Python](python.md). A result's
fields are what `--json` prints and `--save` stores, and are its attributes in Python. A field marked
"if any" is left out where it does not apply.

## Every command

`--details` prints every row and table, and `--json` prints the result as one JSON object.
)";

std::string table_row(Words cells) {
  for (std::string& cell : cells) {
    for (size_t at = 0; (at = cell.find('|', at)) != std::string::npos; at += 2)
      cell.insert(at, "\\");
  }
  return fmt::format("| {} |\n", fmt::join(cells, " | "));
}

std::string options_table(const StudyOptions& options, bool own) {
  std::string table = "\n| option | meaning | default |\n|---|---|---|\n";
  size_t index = 0;
  for (const OptionSpec& option : options.list().options()) {
    if ((index++ < options.own_count()) != own || option.is_hidden) continue;
    std::string meaning = option.help;
    if (!option.choices.empty())
      meaning += fmt::format(" (`{}`)", fmt::join(option.choices, "`, `"));
    if (option.count == OptionSpec::Count::Repeated) meaning += ". May be repeated";
    if (!option.needed.empty()) meaning += fmt::format(". Needs `{}`", option.needed);
    std::string required =
        option.stand_in.empty() ? "required" : "required without `" + option.stand_in + '`';
    while (required.find(',') != std::string::npos)
      required.replace(required.find(','), 1, "` or `");
    table +=
        table_row({option.is_positional ? fmt::format("`{}` (`{}`)", option.form, option.name)
                                        : fmt::format("`--{}{}{}`", option.name,
                                                      option.form.empty() ? "" : " ", option.form),
                   meaning, option.is_required ? required : option.default_text});
  }
  return table;
}

std::string fields_table(const std::vector<FieldDescription>& described, bool own) {
  std::string table = "\n| field | type | meaning |\n|---|---|---|\n";
  for (const auto& [path, type, help] : described) {
    const bool is_common = path == "version" || path == "study" || path.starts_with("provenance");
    if (is_common != own) table += table_row({'`' + path + '`', type, help});
  }
  return table;
}

}  // namespace

std::string reference_page() {
  std::string page(kReferenceIntroduction);
  const Study& first = studies().front();
  page += options_table(StudyOptions(first), false) + fields_table(first.result_fields(), false);
  std::map<std::string, std::string> first_with_fields;
  for (const Study& study : studies()) {
    page += fmt::format("\n## assay {}\n\n{}.\n", study.name, study.summary) +
            options_table(StudyOptions(study), true);
    const auto [known, is_new] =
        first_with_fields.try_emplace(fields_table(study.result_fields(), true), study.name);
    page += is_new ? known->first
                   : fmt::format("\nIts result has the fields of `assay {}`.\n", known->second);
  }
  return page;
}

}  // namespace assay
