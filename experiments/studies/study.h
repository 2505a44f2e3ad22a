// Start here. A Study is a name, a list of options (schema/options.h), a list of result fields
// (schema/fields.h), a function that runs it, and one that turns its result into a Document. The
// command, experiments, Python and the window are thin front ends over studies(), so a new study is
// a folder here and a line in list.cpp.
//
// For its Options, which have a RunOptions named `run`, and its Result, which has a Provenance
// named `provenance`, a study defines:
//
//   void fields(OptionList&, Options&);
//   void fields(Fields&, Result&);
//   void describe(Document&, const Result&);
#pragma once

#include <memory>
#include <span>

#include "assay/core/monitor.h"
#include "experiments/document/document.h"
#include "experiments/studies/provenance.h"
#include "experiments/studies/result_file.h"

namespace assay {

/// Any study's result. It is cheap to copy, and several threads may use it.
class Outcome {
 public:
  template <class Result>
  Outcome(std::string study, const std::shared_ptr<const Result>& result)
      : study_(std::move(study)),
        provenance_(&result->provenance),
        result_(result),
        store_([result] { return store(*result); }),
        describe_([result](Document& document) { describe(document, *result); }) {}

  const std::string& study() const { return study_; }
  const Provenance& provenance() const { return *provenance_; }

  /// Throws std::bad_any_cast if it is another study's.
  template <class Result>
  const Result& as() const {
    return *std::any_cast<const std::shared_ptr<const Result>&>(result_);
  }

  StoredResult stored() const { return store_(); }

  /// What the study says, with a subtitle, key figures and, in full, where it came from.
  Document document(Detail detail) const;

  /// The shell command that gives it again.
  std::string command() const;

 private:
  std::string study_;
  const Provenance* provenance_;
  std::any result_;
  std::function<StoredResult()> store_;
  std::function<void(Document&)> describe_;
};

struct Study {
  std::string name;     ///< Of its command.
  std::string summary;  ///< What it does, for --help.
  std::string example;  ///< Its arguments, for --help.
  /// False for one that is made of other studies' results. An experiment cannot run it.
  bool is_trial = true;

  /// Adds its own options and RunOptions' to a list, and returns the struct that they are bound to.
  std::function<std::shared_ptr<void>(OptionList&)> bind{};
  std::function<std::vector<FieldDescription>()> result_fields{};
  /// Takes arguments that have been checked. Front ends call run_study().
  std::function<Outcome(const Arguments&, const Monitor&)> run{};
  /// Throws InputError for a result that is damaged.
  std::function<Outcome(const StoredResult&)> open{};
};

/// In the order that --help lists them.
std::span<const Study> studies();

/// Throws InputError if there is none.
const Study& find_study(std::string_view name);

/// All the options that a front end offers for a study: its own, RunOptions', "save" and "report".
class StudyOptions {
 public:
  explicit StudyOptions(const Study& study);
  StudyOptions(const StudyOptions&) = delete;
  StudyOptions& operator=(const StudyOptions&) = delete;

  const OptionList& list() const { return list_; }
  /// Those before the ones that every study has.
  size_t own_count() const { return own_count_; }

  /// Checks and sets them, and touches no file. Throws InputError.
  void parse(const Arguments& arguments);

  std::filesystem::path save;
  std::filesystem::path report;
  std::filesystem::path experiment_folder;  ///< Where a trial's inputs start from.

 private:
  OptionList list_;
  std::shared_ptr<void> values_;
  size_t own_count_;
};

/// Checks the arguments and every file to be written, runs the study, and writes any "save" and
/// "report". Outputs are kept from overwriting inputs only while an InputGuard lives. Throws
/// InputError and Cancelled.
Outcome run_study(const Study& study, const Arguments& arguments, const Monitor& monitor = {});

/// Any study's result, from what load_result() returned. Throws InputError.
Outcome open_result(const StoredResult& stored);

/// The same from a file, which any error names.
Outcome open_result(const std::filesystem::path& path);

/// The same from load_printable_result(), for showing only.
Outcome open_result_to_show(const std::filesystem::path& path);

/// What gives a result of `study` with this provenance again, with its seed, threads and vector
/// path.
Arguments recorded_arguments(std::string_view study, const Provenance& provenance);

/// Adds a table of the distinct inputs, with their hashes.
void add_inputs(Document& document, std::span<const InputFile> inputs);

/// recorded_arguments() as a shell command.
std::string command_line(std::string_view study, const Provenance& provenance);

/// Arguments that the options lack are ignored. Throws InputError for a value that is wrong.
template <class Options>
Options options_from(const Arguments& arguments) {
  Options options{};
  OptionList list;
  fields(list, options);
  fields(list, options.run);
  list.set(arguments);
  return options;
}

/// The options that a result was made with, for going on from it here. A result may come from
/// anyone, so no shell command or file to write is taken from it; nor are its machine's threads and
/// vector path.
Arguments resumed_arguments(std::string_view study, const Provenance& provenance);

/// Describes this build and machine, and records the options. The study adds its inputs.
template <class Options>
Provenance provenance_with(Options options) {
  Options usual{};
  OptionList given;
  OptionList defaults;
  fields(given, options);
  fields(defaults, usual);
  Provenance provenance = provenance_of(options.run);
  provenance.options = given.record(defaults);
  return provenance;
}

/// Fills in a Study whose name, summary and example are given. `run(options, monitor)` returns its
/// result.
template <class Options, class Run>
Study make_study(Study study, Run run) {
  using Result = std::invoke_result_t<Run, const Options&, const Monitor&>;
  study.bind = [](OptionList& list) {
    auto options = std::make_shared<Options>();
    fields(list, *options);
    fields(list, options->run);
    return options;
  };
  study.result_fields = describe_fields<Result>;
  study.run = [name = study.name, run](const Arguments& arguments, const Monitor& monitor) {
    return Outcome(name,
                   std::make_shared<const Result>(run(options_from<Options>(arguments), monitor)));
  };
  study.open = [name = study.name](const StoredResult& stored) {
    return Outcome(name, std::make_shared<const Result>(restore<Result>(stored)));
  };
  return study;
}

}  // namespace assay
