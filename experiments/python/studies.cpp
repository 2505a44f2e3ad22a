#include <pybind11/functional.h>

#include <atomic>
#include <mutex>

#include "engine/core/printable.h"
#include "engine/formats/input_guard.h"
#include "experiments/document/render.h"
#include "experiments/python/module.h"
#include "experiments/studies/precision/precision_study.h"
#include "experiments/studies/report_file.h"
#include "experiments/studies/study.h"

namespace assay::python {
namespace {

constexpr EnumNames<OptionSpec::Type, 9> kOptionTypeNames{"option type",
                                                          {{{OptionSpec::Type::Switch, "switch"},
                                                            {OptionSpec::Type::Integer, "integer"},
                                                            {OptionSpec::Type::Number, "number"},
                                                            {OptionSpec::Type::Text, "text"},
                                                            {OptionSpec::Type::Command, "command"},
                                                            {OptionSpec::Type::Input, "input"},
                                                            {OptionSpec::Type::Output, "output"},
                                                            {OptionSpec::Type::Updated, "updated"},
                                                            {OptionSpec::Type::Folder, "folder"}}}};

Json describe_study(const Study& study) {
  Json options = Json::array();
  for (const StudyOptions all(study); const OptionSpec& option : all.list().options()) {
    if (option.is_hidden) continue;
    options.push_back({{"name", option.name},
                       {"help", option.help},
                       {"type", kOptionTypeNames.name(option.type)},
                       {"form", option.form},
                       {"takes_many", option.count != OptionSpec::Count::One},
                       {"choices", option.choices},
                       {"default", option.default_text},
                       {"is_positional", option.is_positional},
                       {"is_required", option.is_required && option.stand_in.empty()}});
  }
  Json described = Json::array();
  for (const auto& [path, type, help] : study.result_fields()) {
    described.push_back({{"path", path}, {"type", type}, {"help", help}});
  }
  return {{"name", study.name},
          {"summary", study.summary},
          {"options", options},
          {"fields", described}};
}

std::string describe_studies() {
  Json list = Json::array();
  for (const Study& study : studies()) list.push_back(describe_study(study));
  return format_result(list);
}

// The work runs on one thread, and Python watches and stops it from another. So the work never
// waits for the GIL, and Ctrl-C reaches Python as it does anywhere else.
class Job {
 public:
  Monitor monitor() {
    return {[this](const Progress& progress) {
              const std::scoped_lock lock(mutex_);
              progress_ = progress;
            },
            [this] { return is_stopped_.load(); }};
  }

  std::pair<std::string, double> progress() {
    const std::scoped_lock lock(mutex_);
    return {printable(progress_.stage), progress_.fraction};
  }

  void stop() { is_stopped_ = true; }

 private:
  std::mutex mutex_;
  Progress progress_;
  std::atomic<bool> is_stopped_ = false;
};

// What Python holds in memory reaches a study as temporary files. This has the start of all their
// paths, and what to show in place of each.
struct StandIns {
  std::string folder;
  std::map<std::string, std::string> names;

  std::string shown(std::string text) const {
    for (size_t at = 0; !folder.empty() && (at = text.find(folder, at)) != std::string::npos;
         ++at) {
      // Paths are numbered so that none starts with another, but for a folder and its files.
      for (auto entry = names.upper_bound(text.substr(at)); entry != names.begin();) {
        const auto& [path, name] = *--entry;
        if (text.compare(at, path.size(), path) != 0) continue;
        text.replace(at, path.size(), name);
        break;
      }
    }
    return text;
  }

  void show_in(Json& json) const {
    if (json.is_string()) json = shown(json);
    if (!json.is_structured()) return;
    for (Json& member : json) show_in(member);
  }
};

// `run` takes the place of the study's own, so that "save" and "report" get what it gives.
Outcome run_as(Study study, const decltype(Study::run)& run, const Arguments& arguments,
               const StandIns& stand_ins, Job& job) {
  study.run = [&](const Arguments& checked, const Monitor& monitor) {
    Outcome outcome = run(checked, monitor);
    if (stand_ins.names.empty()) return outcome;
    StoredResult stored = outcome.stored();
    stand_ins.show_in(stored.json);
    return study.open(stored);
  };
  try {
    return run_study(study, arguments, job.monitor());
  } catch (const InputError& error) {
    throw InputError(stand_ins.shown(error.what()));
  } catch (const Error& error) {
    if (stand_ins.shown(error.what()) == error.what()) throw;
    throw Error(stand_ins.shown(error.what()));
  }
}

Outcome run(const std::string& name, const Arguments& arguments, const StandIns& stand_ins,
            Job& job) {
  const InputGuard guard;
  const Study& study = find_study(name);
  return run_as(study, study.run, arguments, stand_ins, job);
}

// Takes a plan's outputs, the original's, and the sample's origin and labels.
using PythonLoss = std::function<std::pair<double, double>(std::vector<Tensor>, std::vector<Tensor>,
                                                           std::string, std::vector<int64_t>)>;

Outcome run_with_loss(const Arguments& arguments, const std::string& loss_name,
                      const PythonLoss& loss, const StandIns& stand_ins, Job& job) {
  const auto term = [&](std::span<const Tensor> actual, std::span<const Tensor> original,
                        const Sample& sample) {
    const auto [error, weight] =
        loss({actual.begin(), actual.end()}, {original.begin(), original.end()},
             printable(stand_ins.shown(sample.origin)), sample.labels);
    return LossTerm{error, weight};
  };
  const auto judged = [&](const Arguments& checked, const Monitor& monitor) {
    auto options = options_from<PrecisionOptions>(checked);
    options.custom_loss = std::make_shared<const CustomLoss>(CustomLoss{loss_name, term});
    return Outcome("precision",
                   std::make_shared<const PrecisionResult>(run_precision(options, monitor)));
  };
  const InputGuard guard;
  return run_as(find_study("precision"), judged, arguments, stand_ins, job);
}

// Keeps files that an earlier call read from being overwritten by this one.
void list_inputs(const Words& paths) {
  for (const std::string& path : paths) {
    list_input(path);
    std::error_code not_a_folder;
    for (const auto& entry : std::filesystem::directory_iterator(path, not_a_folder)) {
      list_input(entry.path());
    }
  }
}

// Gives the result again, with the record of its export.
Outcome export_plan(const Outcome& outcome, Arguments arguments, const Words& inputs,
                    const StandIns& stand_ins, Job& job) {
  const auto exporting = [&](const Arguments& checked, const Monitor& monitor) {
    auto result = std::make_shared<PrecisionResult>(outcome.as<PrecisionResult>());
    result->exported = export_result(*result, options_from<PrecisionOptions>(checked), monitor);
    return Outcome(outcome.study(), std::shared_ptr<const PrecisionResult>(std::move(result)));
  };
  const InputGuard guard;
  list_inputs(inputs);
  arguments.merge(resumed_arguments(outcome.study(), outcome.provenance()));
  return run_as(find_study(outcome.study()), exporting, arguments, stand_ins, job);
}

void save(const Outcome& outcome, const std::string& path, const Words& inputs) {
  const InputGuard guard;
  list_inputs(inputs);
  const StoredResult stored = outcome.stored();
  if (!stored.arrays.empty()) require_place_for_arrays(path);
  save_result(path, stored);
}

void report(const Outcome& outcome, const std::string& path, const Words& inputs, Job& job) {
  const InputGuard guard;
  list_inputs(inputs);
  write_report(path, outcome, job.monitor());
}

std::string text(const Outcome& outcome, bool has_details) {
  return text_of(outcome.document(has_details ? Detail::Listing : Detail::Brief));
}

std::string html(const Outcome& outcome) {
  return fmt::format("<style>{}</style><div class=\"assay\">{}</div>", html_style(),
                     html_body_of(shortened(outcome.document(Detail::Full))));
}

}  // namespace

void bind_studies(py::module_& module) {
  const py::call_guard<py::gil_scoped_release> without_gil;
  py::class_<Job>(module, "Job")
      .def(py::init())
      .def("progress", &Job::progress)
      .def("stop", &Job::stop);
  py::class_<StandIns>(module, "StandIns")
      .def(py::init<std::string, std::map<std::string, std::string>>());
  py::class_<Outcome>(module, "Outcome")
      .def("study", &Outcome::study)
      .def("json", [](const Outcome& outcome) { return format_result(outcome.stored().json); })
      .def(
          "failure",
          [](const Outcome& outcome) { return printable(outcome.document(Detail::Brief).failure); })
      .def("text", text, without_gil)
      .def("html", html, without_gil)
      .def("save", save, without_gil)
      .def("report", report, without_gil)
      .def("export", export_plan, without_gil);
  module.def("describe_studies", describe_studies);
  module.def("run", run, without_gil);
  module.def("run_with_loss", run_with_loss, without_gil);
  module.def(
      "load", [](const std::string& path) { return open_result(std::filesystem::path(path)); },
      without_gil);
}

}  // namespace assay::python
