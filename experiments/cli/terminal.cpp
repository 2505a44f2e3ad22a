#include "experiments/cli/terminal.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "experiments/cli/text_table.h"

namespace assay {
namespace {

constexpr int kBarWidth = 20;
constexpr size_t kLongestStage = 50;  // A line that wraps cannot be wiped.
constexpr double kRedrawMs = 100;
constexpr const char* kWipeLine = "\r\x1b[K";

// A signal handler can reach nothing but a global.
std::atomic<bool> interrupted = false;

// A second Ctrl-C does not wait for the job to notice the first.
void on_interrupt(int signal) {
  constexpr int kKilledBySignal = 128;
  if (interrupted.exchange(true) && signal == SIGINT) _exit(kKilledBySignal + signal);
}

}  // namespace

TerminalWatch::TerminalWatch() {
  std::signal(SIGTERM, on_interrupt);
  // Under nohup, a hang-up must stay ignored.
  if (std::signal(SIGHUP, on_interrupt) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGINT, on_interrupt);
}

void follow_parent(int parent_pid) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent_pid) throw Cancelled();  // It died before that.
}

TerminalWatch::~TerminalWatch() {
  if (!stage_.empty()) fmt::print(stderr, "{}", kWipeLine);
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
  fmt::print(stderr, "{}[{:<{}}] {:3.0f}% {}", kWipeLine,
             std::string(static_cast<size_t>(fraction * kBarWidth), '#'), kBarWidth, 100 * fraction,
             printable(stage_).substr(0, kLongestStage));
}

}  // namespace assay
