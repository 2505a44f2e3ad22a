#pragma once

#include <string>

#include "assay/core/monitor.h"
#include "assay/core/timing.h"
#include "engine/core/time_left.h"

namespace assay {

/// Watches a job from the terminal: Ctrl-C stops it, and a progress bar with the time left is drawn
/// on standard error if that is a terminal. The bar is wiped on destruction.
class TerminalWatch {
 public:
  TerminalWatch();
  TerminalWatch(const TerminalWatch&) = delete;
  TerminalWatch& operator=(const TerminalWatch&) = delete;
  ~TerminalWatch();

  Monitor monitor();

 private:
  void draw(const Progress& progress);

  std::string stage_;
  Stopwatch since_drawn_;
  Stopwatch clock_;
  TimeLeft time_left_;
};

/// Has a trial's process die if its experiment's does.
void follow_parent(int parent_pid);

}  // namespace assay
