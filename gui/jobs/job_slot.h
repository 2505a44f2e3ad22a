#pragma once

#include <QObject>
#include <QString>
#include <memory>
#include <type_traits>

#include "gui/jobs/job_runner.h"

namespace assay::gui {

/// One line of work, such as a view's analysis. It holds one job at a time: starting another, or
/// destroying the slot, cancels the last one, and nothing stale is ever delivered.
class JobSlot : public QObject {
  Q_OBJECT

 public:
  /// `runner` must outlive the slot.
  explicit JobSlot(JobRunner& runner, QObject* parent = nullptr);
  ~JobSlot() override;

  /// Calls `work(JobLink&)` on another thread, then `done` with its result on this one. `work`
  /// may outlive the view, so it must own what it reads. If it throws, failed() is signalled.
  template <class Work, class Done>
  void start(JobKind kind, Work work, Done done) {
    launch(kind, [work = std::move(work), done = std::move(done)](JobLink& link) {
      auto result = std::make_shared<std::invoke_result_t<Work, JobLink&>>(work(link));
      return JobLink::Action([done, result] { done(std::move(*result)); });
    });
  }

  void cancel();
  bool busy() const { return number_.has_value(); }

 signals:
  void busyChanged(bool busy);
  void progressed(const QString& stage, double fraction);
  void failed(const QString& message);
  void cancelled();

 private:
  void launch(JobKind kind, std::function<JobLink::Action(JobLink&)> work);
  void release();

  JobRunner& runner_;
  std::optional<JobRunner::Number> number_;
};

}  // namespace assay::gui
