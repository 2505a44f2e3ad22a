#include "experiments/cli/terminal.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>

#include "engine/core/child_process.h"
#include "engine/core/printable.h"

namespace assay {
namespace {

constexpr int kBarWidth = 10;
constexpr size_t kLongestLine = 78;  // One that wraps cannot be wiped.
constexpr double kRedrawMs = 100;
constexpr const char* kWipeLine = "\r\x1b[K";

// A signal handler can reach nothing but a global.
std::atomic<bool> interrupted = false;

// A second Ctrl-C does not wait for the job to notice the first.
void on_interrupt(int signal) {
  if (interrupted.exchange(true) && signal == SIGINT) _exit(kKilledBySignal + signal);
}

void handle_endings(void (*handler)(int)) {
  for (const int signal : {SIGTERM, SIGHUP}) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

TerminalWatch::TerminalWatch() {
  handle_endings(on_interrupt);
  std::signal(SIGINT, on_interrupt);
}

void follow_parent(int parent_pid) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent_pid) throw Cancelled();  // It died before that.
}

TerminalWatch::~TerminalWatch() {
  handle_endings(SIG_DFL);
  if (!stage_.empty()) std::fputs(kWipeLine, stderr);
}

Monitor TerminalWatch::monitor() {
  Monitor monitor{.should_stop = [] { return interrupted.load(); }};
  if (isatty(STDERR_FILENO) != 0) {
    monitor.on_progress = [this](const Progress& progress) { draw(progress); };
  }
  return monitor;
}

void TerminalWatch::draw(const Progress& progress) {
  if (progress.stage == stage_ && since_drawn_.elapsed_ms() < kRedrawMs) return;
  stage_ = progress.stage;
  since_drawn_ = {};
  const double fraction = std::clamp(progress.fraction, 0.0, 1.0);
  time_left_.observe(fraction, clock_.elapsed_ms());
  std::string line =
      fmt::format("[{:<{}}] {:3.0f}%", std::string(static_cast<size_t>(fraction * kBarWidth), '#'),
                  kBarWidth, 100 * fraction);
  if (const std::string left = time_left_.text(); !left.empty()) line += ", " + left + ":";
  line = fmt::format("{}{} {}", kWipeLine, line,
                     printable(stage_.substr(0, kLongestLine - line.size() - 1)));
  // Unlike fmt::print, this does not throw once the terminal has gone.
  std::fputs(line.c_str(), stderr);
}

}  // namespace assay
