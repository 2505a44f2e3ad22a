#pragma once

#include <QDialog>
#include <QLineEdit>
#include <QListWidget>
#include <QPlainTextEdit>
#include <QPushButton>

#include "gui/workspace/workspace.h"

namespace assay::gui {

/// Ticks and orders the views of a report, and takes the user's titles and notes. Each edit counts
/// at once, so that closing it, or a crash, loses no typing.
class ReportDialog : public QDialog {
  Q_OBJECT

 public:
  /// It lists `viewsWithResults`, which must not be empty. The sections of other views are kept as
  /// they are.
  ReportDialog(const ReportPlan& plan, const QStringList& viewsWithResults, QWidget* parent);

 signals:
  void edited(const assay::gui::ReportPlan& plan);
  void exportRequested(const QString& path);

 private:
  QWidget* newSectionEditor();
  QPushButton* newExportButton(const QString& format);
  /// That of the list's row.
  ReportSection& sectionAt(int row);
  void showSection();
  void followTicks();
  void moveSection(int rows);
  /// Takes the plan from the fields.
  void collect();

  ReportPlan plan_;
  bool showing_ = false;  ///< The program is filling the fields, and not the user.
  QLineEdit* title_ = new QLineEdit;
  QPlainTextEdit* note_ = new QPlainTextEdit;
  QListWidget* views_ = new QListWidget;
  QLineEdit* sectionTitle_ = new QLineEdit;
  QPlainTextEdit* sectionNote_ = new QPlainTextEdit;
  QPushButton* up_ = nullptr;
  QPushButton* down_ = nullptr;
  std::vector<QPushButton*> exports_;
};

}  // namespace assay::gui
