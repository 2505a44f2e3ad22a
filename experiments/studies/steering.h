// A live study is a stepper. Before each step it asks its Steering what has changed, which is also
// where it waits while it is paused. The window's changes come from another thread as the user
// makes them, and the command's from --change. A result lists those that took effect, so the
// command repeats any run exactly.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "assay/core/monitor.h"
#include "experiments/studies/provenance.h"

namespace assay {

/// A setting that takes a new value, or something that happens, in the middle of a run.
struct Change {
  int64_t at = 0;  ///< How many requests or problems came before it.
  std::string name;
  std::string value;

  /// Such as "capacity=64".
  std::string label() const { return name + '=' + value; }
  bool operator==(const Change&) const = default;
};

/// Adds --change AT:NAME=VALUE. `help` names the settings.
void add_change_option(OptionList& list, std::vector<Change>& changes, std::string help);

/// Adds `changes` to a result.
void change_fields(Fields& f, std::vector<Change>& changes);

/// Makes the result's command repeat these changes, in place of any that it was given.
void record_changes(Provenance& provenance, const std::vector<Change>& changes);

/// Any thread may steer, while one runs the study.
class Steering {
 public:
  /// It takes effect before the next step, or at once if the study is paused.
  void change(std::string name, std::string value);
  void set_paused(bool paused);
  /// Pauses after one more step.
  void step();
  /// The least time from one step to the next, so that a person can follow.
  void set_pace(std::chrono::milliseconds pace);
  /// Ends the run before its next step. Unlike cancelling, it gives the result so far.
  void finish();

  /// For the study, with `at` requests or problems behind it. Calls `apply` with each change as it
  /// comes, and returns whether to take another step once that is due. Throws Cancelled.
  bool wait_for_step(int64_t at, const Monitor& monitor,
                     const std::function<void(const Change&)>& apply);

 private:
  template <class Edit>
  void update(const Edit& edit);

  std::mutex mutex_;  // Guards all below.
  std::condition_variable updated_;
  std::deque<Change> changes_;
  bool is_paused_ = false;
  bool is_finished_ = false;
  int64_t steps_allowed_ = 0;  // While paused.
  std::chrono::milliseconds pace_{};
  std::chrono::steady_clock::time_point last_step_;
};

/// A study's side of that: the changes of its options, and those of any Steering, in one sequence.
class ChangeFeed {
 public:
  /// `apply` throws InputError, having changed nothing, for a change that is wrong. One of
  /// `scripted` then ends the run. A steered one is only refused, as a slip must not cost the run.
  ChangeFeed(std::vector<Change> scripted, Steering* steering,
             std::function<void(const Change&)> apply);

  /// Applies what is due after `at` requests or problems, and returns whether to go on.
  /// `on_steered` is called after each steered change, so that a paused view can show its effect.
  bool prepare_step(int64_t at, const Monitor& monitor, const std::function<void()>& on_steered);

  /// When the next scripted change is due. A step of many requests must not go past it.
  int64_t next_due() const;

  const std::vector<Change>& applied() const { return applied_; }
  /// Why steered changes were refused, in order.
  const std::vector<std::string>& refusals() const { return refusals_; }

 private:
  std::deque<Change> scripted_;
  Steering* steering_;
  std::function<void(const Change&)> apply_;
  std::vector<Change> applied_;
  std::vector<std::string> refusals_;
};

}  // namespace assay
