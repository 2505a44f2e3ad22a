#include "experiments/studies/experiment/comparison_file.h"

#include <algorithm>

#include "experiments/studies/experiment/comparison_text.h"
#include "experiments/studies/experiment/digest.h"
#include "experiments/studies/json_fields.h"
#include "experiments/studies/result_paths.h"

namespace assay {
namespace {

Json settings_to_json(const Settings& settings) {
  Json fields = Json::object();
  for (const auto& [key, value] : settings) fields[key] = value;
  return fields;
}

Json record_to_json(const TrialRecord& record) {
  Json fields = to_json(record.trial);
  fields["status"] = kTrialStatusNames.name(record.status);
  fields["file"] = record.file.string();
  fields["message"] = record.message;
  fields["provenance"] =
      record.provenance.cpu.empty() ? Json() : result_header("", record.provenance)["provenance"];
  Json& measures = fields["measures"] = Json::array();
  for (const auto& [item, name, value] : record.measures) {
    measures.push_back({{"item", item}, {"name", name}, {"value", value}});
  }
  return fields;
}

TrialRecord read_record(const Json& fields) {
  TrialRecord record{read_trial_fields(fields),
                     kTrialStatusNames.parse(fields.at("status").get<std::string>()),
                     fields.at("file").get<std::string>(), fields.at("message")};
  if (!fields.at("provenance").is_null()) {
    record.provenance =
        read_result_header({{"study", "trial"}, {"provenance", fields["provenance"]}}, "trial");
  }
  for (const Json& measure : fields.at("measures")) {
    record.measures.push_back(
        {measure.at("item"), measure.at("name"), read_number(measure.at("value"))});
  }
  return record;
}

Json group_to_json(const StudySummary& study, const TrialGroup& group) {
  Json measures = Json::array();
  for (const Spread& spread : group.spreads) {
    const auto [least, most] = std::ranges::minmax(spread.values);
    measures.push_back({{"item", spread.item},
                        {"name", spread.name},
                        {"count", spread.values.size()},
                        {"mean", spread.mean()},
                        {"deviation", spread.deviation()},
                        {"least", least},
                        {"most", most}});
  }
  return {{"name", study.name},
          {"command", study.command},
          {"settings", settings_to_json(group.settings)},
          {"machine", study.machines[group.machine]},
          {"trials", group.trials.size()},
          {"measures", measures}};
}

}  // namespace

Json to_json(const Trial& trial) {
  return {{"id", trial.id},           {"name", trial.study},
          {"command", trial.command}, {"settings", settings_to_json(trial.settings)},
          {"seed", trial.seed},       {"repeat", trial.repeat}};
}

Trial read_trial_fields(const Json& fields) {
  Trial trial{fields.at("id"),   fields.at("name"),  fields.at("command"), {},
              fields.at("seed"), fields.at("repeat")};
  for (const auto& setting : fields.at("settings").items()) {
    trial.settings.emplace_back(setting.key(), setting.value().get<std::string>());
  }
  return trial;
}

Json to_json(const Comparison& comparison) {
  Json json = result_header(comparison.study, comparison.provenance);
  json["title"] = comparison.title;
  json["finding"] = comparison_finding(comparison);
  json["source"] = comparison.source;
  json["commands"] = comparison.commands;
  json["notes"] = comparison.notes;
  for (const auto& [status, name] : kTrialStatusNames.entries) {
    json["counts"][std::string(name)] = comparison.count(status);
  }
  json["summary"] = Json::array();
  for (const StudySummary& study : summarize(comparison)) {
    for (const TrialGroup& group : study.groups) {
      json["summary"].push_back(group_to_json(study, group));
    }
  }
  json["trials"] = Json::array();
  for (const TrialRecord& record : comparison.trials) {
    json["trials"].push_back(record_to_json(record));
  }
  return json;
}

bool is_comparison(const Json& json) { return names_trial_files(json); }

Comparison comparison_from_json(const Json& json) {
  Comparison comparison{json.at("study") == "run" ? "run" : "report"};
  comparison.provenance = read_result_header(json, comparison.study);
  read_result_fields([&] {
    json.at("title").get_to(comparison.title);
    json.at("source").get_to(comparison.source);
    json.at("commands").get_to(comparison.commands);
    json.at("notes").get_to(comparison.notes);
    for (const Json& fields : json.at("trials")) comparison.trials.push_back(read_record(fields));
  });
  return comparison;
}

bool is_lone_result(const Comparison& comparison) {
  return comparison.trials.size() == 1 && comparison.source.empty() &&
         comparison.trials.front().status == TrialStatus::Done;
}

Table to_table(const Comparison& comparison) {
  if (is_lone_result(comparison))
    return digest_of(load_result_to_show(comparison.trials[0].file)).table;
  std::vector<std::string> keys;
  for (const TrialRecord& record : comparison.trials) {
    for (const auto& [key, value] : record.trial.settings) {
      const bool has_column = key == "isa" || key == "threads";
      if (!has_column && std::ranges::count(keys, key) == 0) keys.push_back(key);
    }
  }
  Table table{{"trial", "study", "command"}, {}};
  table.columns.insert(table.columns.end(), keys.begin(), keys.end());
  table.columns.insert(table.columns.end(), {"seed", "trial_repeat", "cpu", "isa", "threads",
                                             "status", "item", "measure", "value", "problem"});
  for (const TrialRecord& record : comparison.trials) {
    const Trial& trial = record.trial;
    const Provenance& origin = record.provenance;
    std::map<std::string, std::string> settings(trial.settings.begin(), trial.settings.end());
    std::vector<Table::Cell> start{trial.id, trial.study, trial.command};
    for (const std::string& key : keys) start.emplace_back(settings[key]);
    start.insert(start.end(), {std::to_string(trial.seed), std::to_string(trial.repeat), origin.cpu,
                               origin.isa, origin.cpu.empty() ? "" : std::to_string(origin.threads),
                               std::string(kTrialStatusNames.name(record.status))});
    const auto add_row = [&](std::initializer_list<Table::Cell> rest) {
      std::vector<Table::Cell>& row = table.rows.emplace_back(start);
      row.insert(row.end(), rest);
    };
    if (record.status != TrialStatus::Done) add_row({{}, {}, {}, record.message});
    for (const auto& [item, name, value] : record.measures) add_row({item, name, value, {}});
  }
  return table;
}

}  // namespace assay
