#include "gui/report/result_report.h"

#include <nlohmann/json.hpp>

#include "experiments/studies/command_line.h"
#include "experiments/studies/experiment/digest.h"
#include "gui/figures/figure_text.h"
#include "gui/report/report_parts.h"
#include "gui/report/sample_figures.h"
#include "gui/report/study_sections.h"
#include "gui/views/file_button.h"
#include "gui/views/headline.h"

namespace assay::gui {
namespace {

constexpr size_t kMostKeyFigures = 4;

struct ReportedStudy {
  std::string_view name;
  const char* title;
  void (*addSections)(Report&, const Json&);
  /// Null for the first of its digest's measures.
  std::vector<Report::KeyFigure> (*keyFigures)(const Json&) = nullptr;
};

const ReportedStudy& reportedStudy(const Json& json) {
  static constexpr auto kStudies = std::to_array<ReportedStudy>({
      {"inspect", "Model", addInspectSections},
      {"infer", "Inference", addInferSections},
      {"precision", "Precision plan", addPrecisionSections, precisionKeyFigures},
      {"conv", "Convolution algorithms", addConvSections},
      {"cache", "Eviction policies", addCacheSections},
      {"optimize", "Optimisers", addOptimizeSections},
      {"analyze", "Tensor analysis", addAnalyzeSections},
  });
  const auto name = json.at("study").get<std::string>();
  const auto study = std::ranges::find(kStudies, name, &ReportedStudy::name);
  if (study == kStudies.end()) refuse(R"(there is no report for a result of "{}")", name);
  return *study;
}

QString subjectOf(const Provenance& provenance) {
  if (provenance.options.contains("stream")) return "a generated stream";
  if (provenance.options.contains("generate")) {
    return "a generated " + toText(provenance.options.at("generate")) + " trace";
  }
  const auto subject = std::ranges::find_if(
      provenance.inputs, [](const InputFile& input) { return input.role != "history"; });
  if (subject == provenance.inputs.end()) return "no file";
  const auto files = std::ranges::count(provenance.inputs, subject->role, &InputFile::role);
  return files > 1 ? pluralText(files, "file") : shortPath(toText(subject->path));
}

std::vector<Report::KeyFigure> keyFiguresOf(const Digest& digest) {
  std::vector<Report::KeyFigure> figures;
  for (const auto& [item, name, value] : digest.measures) {
    if (!item.empty() || figures.size() == kMostKeyFigures) continue;
    figures.push_back({toText(measureCell(name, value)), toText(MeasureStyle::of(name).title)});
  }
  return figures;
}

}  // namespace

Report reportOfResult(const Json& json) {
  const Digest digest = digest_of(json);
  const Provenance& provenance = digest.provenance;
  const ReportedStudy& study = reportedStudy(json);
  Report report{study.title + (": " + subjectOf(provenance)),
                "Assay " + toText(provenance.assay_version) + " · " + machineText(provenance)};
  report.blocks.emplace_back(Report::Paragraph{toText(digest.finding)});
  const std::vector<Report::KeyFigure> figures =
      study.keyFigures != nullptr ? study.keyFigures(json) : keyFiguresOf(digest);
  if (!figures.empty()) report.blocks.emplace_back(figures);
  read_result_fields([&] {
    addSampleFigures(report, json);
    study.addSections(report, json);
  });

  addTable(report, "Provenance",
           {{"Assay", "CPU", "vector path", ">threads", ">seed"},
            {{provenance.assay_version, provenance.cpu, provenance.isa,
              std::to_string(provenance.threads), std::to_string(provenance.seed)}}});
  addInputs(report, provenance.inputs);
  report.blocks.emplace_back(Report::Heading{"To run it again", true});
  addCommands(report, {command_line(study.name, provenance)});
  return report;
}

void addStudyFigures(Report& report, const Json& json) {
  Report whole;
  read_result_fields([&] { reportedStudy(json).addSections(whole, json); });
  std::ranges::copy_if(whole.blocks, std::back_inserter(report.blocks), [](const auto& block) {
    return std::holds_alternative<std::vector<Report::Figure>>(block);
  });
}

}  // namespace assay::gui
