#pragma once

#include <sys/types.h>

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/core/timing.h"

namespace assay {

/// A shell adds this to the number of the signal that ended a program, to make its exit status.
inline constexpr int kKilledBySignal = 128;

struct ChildOutcome {
  int status = 0;  ///< As a shell gives it.
  /// The last that are not blank, without the spaces around them.
  std::string last_output_line;
  std::string last_error_line;
};

/// Runs the program at `words[0]` to its end, with `input` as its standard input. If the monitor
/// asks to stop, the program and all that it started are ended, and this throws Cancelled.
ChildOutcome run_child(std::vector<std::string> words, std::string_view input,
                       const Monitor& monitor);

/// Its message goes on from the child's name, as "ended with status 1" does.
class ChildFailed : public Error {
 public:
  using Error::Error;
};

/// How long to wait for a child, from when this was made.
struct Patience {
  double seconds;
  const Monitor& monitor;
  Stopwatch stopwatch{};

  bool has_run_out() const { return stopwatch.elapsed_ms() > 1000 * seconds; }
};

/// A program to talk to over its standard input and output. It and all that it has started end
/// with this object. Reading and writing throw Cancelled, or ChildFailed if it has ended or is
/// silent.
class ChildProcess {
 public:
  /// Throws Error if it cannot be started.
  explicit ChildProcess(std::vector<std::string> words);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  void write(std::string_view bytes, const Patience& patience);
  /// Without its end.
  std::string read_line(const Patience& patience);
  std::string read(size_t size, const Patience& patience);

 private:
  void wait_for(short events, const Patience& patience);
  void receive(const Patience& patience);
  [[noreturn]] void report_end();
  int finish();

  std::shared_ptr<std::FILE> errors_;
  int socket_ = -1;
  std::optional<pid_t> child_;
  std::string received_;
};

/// As one word of a shell command.
std::string shell_quoted(std::string_view word);

}  // namespace assay
