#include "gui/workspace/manifest.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <algorithm>

#include "assay/core/error.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

constexpr auto kFormatName = "assay workspace";
constexpr int kWorkspaceVersion = 1;  // Fields may be added without changing it.
constexpr qsizetype kMostViews = 64;  // Far more than any window has.

QJsonArray arrayOf(const Words& words) { return QJsonArray::fromStringList(toTexts(words)); }

QStringList textsIn(const QJsonValue& list) { return list.toVariant().toStringList(); }

Words wordsIn(const QJsonValue& list) {
  return names_in(textsIn(list), [](const QString& text) { return text.toStdString(); });
}

QJsonArray listIn(const QJsonValue& list, const char* name) {
  if (!list.isArray()) refuse("its manifest has no list of {}", name);
  if (list.toArray().size() > kMostViews) refuse("its manifest has over {} {}", kMostViews, name);
  return list.toArray();
}

QJsonObject jsonOf(const ViewRecord& view) {
  QJsonObject json{{"name", view.name}};
  if (!view.files.isEmpty()) json["files"] = QJsonArray::fromStringList(view.files);
  if (view.state.study.empty()) return json;
  QJsonObject options;
  for (const auto& [name, words] : view.state.arguments) options[toText(name)] = arrayOf(words);
  json["study"] = toText(view.state.study);
  json["options"] = options;
  return json;
}

ViewRecord viewIn(const QJsonValue& json) {
  ViewRecord view{.name = json["name"].toString(),
                  .files = textsIn(json["files"]).mid(0, kMostViews)};
  view.state.study = json["study"].toString().toStdString();
  const QJsonObject options = json["options"].toObject();
  for (const QString& name : options.keys())
    view.state.arguments[name.toStdString()] = wordsIn(options[name]);
  return view;
}

QJsonObject jsonOf(const ReportPlan& plan) {
  QJsonArray sections;
  for (const auto& [view, included, title, note] : plan.sections)
    sections << QJsonObject{
        {"view", view}, {"included", included}, {"title", title}, {"note", note}};
  return {{"title", plan.title}, {"note", plan.note}, {"sections", sections}};
}

ReportPlan reportIn(const QJsonValue& json) {
  ReportPlan plan{json["title"].toString(), json["note"].toString()};
  if (json["sections"].isUndefined()) return plan;
  for (const auto& entry : listIn(json["sections"], "report sections")) {
    const QJsonValue section = entry;
    const QString view = section["view"].toString();
    if (std::ranges::count(plan.sections, view, &ReportSection::view) > 0) continue;
    plan.sections.push_back({view, section["included"].toBool(), section["title"].toString(),
                             section["note"].toString()});
  }
  return plan;
}

}  // namespace

std::string textOf(const Manifest& manifest) {
  const Workspace& workspace = manifest.workspace;
  QJsonArray views;
  for (const ViewRecord& view : workspace.work.views) {
    QJsonObject json = jsonOf(view);
    if (manifest.results.contains(view.name)) json["result"] = manifest.results.at(view.name);
    views << json;
  }
  const OpenModel& model = workspace.work.model;
  QJsonObject json{{"format", kFormatName},
                   {"version", kWorkspaceVersion},
                   {"views", views},
                   {"model", QJsonObject{{"path", model.model},
                                         {"samples", model.samples},
                                         {"shapes", arrayOf(model.shapes)}}},
                   {"report", jsonOf(workspace.work.report)},
                   {"front", workspace.front},
                   {"layout", workspace.layout},
                   {"relative_paths", manifest.relativePaths}};
  if (!workspace.origin.isEmpty()) json["origin"] = workspace.origin;
  if (!workspace.unsaved.isEmpty()) json["unsaved"] = QJsonArray::fromStringList(workspace.unsaved);
  return QJsonDocument(json).toJson().toStdString();
}

Manifest parseManifest(const std::string& text) {
  QJsonParseError error;  // Qt's parser also refuses deep nesting.
  const QJsonValue json = QJsonDocument::fromJson(QByteArray::fromStdString(text), &error).object();
  if (error.error != QJsonParseError::NoError)
    refuse("its manifest is damaged: {}", error.errorString().toStdString());
  const double version = json["version"].toDouble();
  if (json["format"].toString() != kFormatName || version < 1)
    refuse("this is not a workspace that Assay saved");
  if (version > kWorkspaceVersion) {
    refuse("the workspace has format version {}, and this Assay reads up to {}: use a newer one",
           version, kWorkspaceVersion);
  }

  Manifest manifest{.relativePaths = json["relative_paths"].toObject()};
  Workspace& workspace = manifest.workspace;
  for (const auto& entry : listIn(json["views"], "views")) {
    const QJsonValue listed = entry;
    ViewRecord view = viewIn(listed);
    if (std::ranges::count(workspace.work.views, view.name, &ViewRecord::name) > 0)
      refuse("its manifest has the view \"{}\" twice", view.name.toStdString());
    if (listed["result"].isString()) manifest.results[view.name] = listed["result"].toString();
    workspace.work.views.push_back(std::move(view));
  }
  const QJsonValue model = json["model"];
  workspace.work.model = {model["path"].toString(), model["samples"].toString(),
                          wordsIn(model["shapes"])};
  workspace.work.report = reportIn(json["report"]);
  workspace.front = json["front"].toString();
  workspace.layout = json["layout"].toObject();
  workspace.origin = json["origin"].toString();
  workspace.unsaved = textsIn(json["unsaved"]);
  return manifest;
}

}  // namespace assay::gui
