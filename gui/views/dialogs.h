#pragma once

#include <QStringList>
#include <functional>

class QWidget;

// These dialogs return at once, and call back only if the user accepts. With no nested event
// loop, jobs keep reporting behind them, and a job's callback may open one.

namespace assay::gui {

/// `cause` is shown as plain text, whatever it holds.
void showFailure(QWidget* parent, const QString& what, const QString& cause);

using PathsCallback = std::function<void(const QStringList&)>;

void askForFiles(QWidget* parent, const QString& title, const QString& filter,
                 const PathsCallback& onChosen);
void askForFolder(QWidget* parent, const QString& title, const PathsCallback& onChosen);
/// A name typed with no extension gets that of `suggestedName`.
void askWhereToSave(QWidget* parent, const QString& title, const QString& filter,
                    const QString& suggestedName,
                    const std::function<void(const QString&)>& onChosen);

}  // namespace assay::gui
